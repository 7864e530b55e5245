package ui_test

import (
	"encoding/json"
	"fmt"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// stageTerms are the names that a test's expression about the drawing can use.
const stageTerms = `
	const {stage} = await import('./stage.js'), {looks, picture} = stage, plan = picture?.plan, edges = stage.canvas.getBoundingClientRect()
	const named = (name) => looks.layout.switches.find((node) => node.name === name)
	const at = (name) => plan.pointOf(named(name))
	const lineOf = (...names) => picture.lines.find((line) => line.segments.some((s) => looks.endsOf(s).every((end) => names.includes(end.name))))
	const along = (line, part) => [...d3.piecewise(d3.interpolateArray, line.points)(part)]
	const onPage = ([x, y]) => [x + edges.left, y + edges.top]
	const pixel = ([x, y]) => [...stage.canvas.getContext('2d').getImageData(x * devicePixelRatio, y * devicePixelRatio, 1, 1).data]
	const inView = () => looks.layout.switches.filter((node) => plan.pointOf(node)[0] >= 0 && plan.pointOf(node)[0] <= edges.width).map((node) => node.name)
	const address = new URLSearchParams(location.hash.slice(1))
`

// ofStage evaluates an expression that may use stageTerms.
func ofStage[T any](b tab, expression string) (value T) {
	b.tb.Helper()
	script := fmt.Sprintf("(async () => {%s; return JSON.stringify((%s) ?? null)})()", stageTerms, expression)
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	require.NoError(b.tb, err, expression)
	require.NoError(b.tb, json.Unmarshal([]byte(text), &value), expression)
	return value
}

// stageText is ofStage as text, once there is a drawing.
func (b tab) stageText(expression string) string {
	b.tb.Helper()
	b.awaitStage("true")
	return ofStage[string](b, "String("+expression+")")
}

// awaitStage waits until there is a drawing of which a condition holds.
func (b tab) awaitStage(condition string) {
	b.tb.Helper()
	teststack.Eventually(b.tb, condition, func() bool { return ofStage[bool](b, "Boolean(picture && ("+condition+"))") })
}

// draw goes to an address, which must be another than the present one, and waits until all its answers are drawn.
func (b tab) draw(address string) {
	b.tb.Helper()
	ofStage[bool](b, fmt.Sprintf("stage.clear(), location.assign(%q)", "#"+address))
	b.awaitStage(isSettled)
}

const isSettled = "document.body.ariaBusy === 'false'"

func (b tab) resize(width, height int64, options ...chromedp.EmulateViewportOption) {
	b.tb.Helper()
	b.do(chromedp.EmulateViewport(width, height, options...))
	b.awaitStage(fmt.Sprintf("innerWidth === %d && plan.frame.size.width === stage.surface.clientWidth && plan.frame.size.height === stage.surface.clientHeight", width))
}

// pointAt turns an expression for a point of the canvas into one of the page.
func (b tab) pointAt(point string) (x, y float64) {
	b.tb.Helper()
	onPage := ofStage[[2]float64](b, "onPage("+point+")")
	return onPage[0], onPage[1]
}

func (b tab) tipAt(point string) string {
	b.tb.Helper()
	x, y := b.pointAt(point)
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	b.awaitStage("!stage.tip.hidden")
	return ofStage[string](b, "stage.tip.innerText")
}

// clickHottest clicks on the canvas, a little way along the line that is drawn hottest.
func (b tab) clickHottest() {
	b.tb.Helper()
	b.awaitStage("true")
	b.do(chromedp.MouseClickXY(b.pointAt(`along(d3.greatest(picture.lines, (line) => d3.max(line.segments, (s) => d3.max(
		[looks.figureOf(...looks.endsOf(s)), looks.figureOf(...looks.endsOf(s).reverse()), 0]))), 0.7)`)))
}
