package ui_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// ofMap evaluates an expression in which map is the page's MapCanvas.
func (b tab) ofMap(expression string) (text string) {
	b.tb.Helper()
	b.text("window.told = '', import('./stage.js').then(({stage: {map}}) => { window.told = String(" + expression + ") }), ''")
	teststack.Eventually(b.tb, expression, func() bool {
		text = b.text("window.told")
		return text != ""
	})
	return text
}

// clickHottest clicks on the canvas, a little way along the line that is drawn hottest.
func (b tab) clickHottest() {
	b.tb.Helper()
	var x1, y1, x2, y2, top float64
	_, err := fmt.Sscanf(b.ofMap("[...map.endsOf(map.layout.segments[d3.maxIndex(map.lines, (l) => l.dashed ? 0 : l.rank)]).map((s) => map.pointOf(s)), map.canvas.getBoundingClientRect().top]"),
		"%f,%f,%f,%f,%f", &x1, &y1, &x2, &y2, &top)
	require.NoError(b.tb, err)
	b.do(chromedp.MouseClickXY(0.3*x1+0.7*x2, top+0.3*y1+0.7*y2))
}

func TestOtherShapes(t *testing.T) {
	for name, c := range map[string]struct {
		dump, tiered string
	}{
		"torus": {testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/torus-lmc2/ibnetdiscover.txt")), "false"},
		"tree":  {testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-3/ibnetdiscover.txt")), "true"},
		"two":   {twoSwitches(), "false"},
	} {
		p := teststack.New(t)
		p.StartWorker()
		s := teststack.NewScenario(t, 8*time.Minute, func(config *simulator.Config) {
			config.Fabric, config.TrafficUntil = teststack.Fabric(t, c.dump), time.Time{}
		})
		s.Dump = c.dump
		p.Play("default", s)
		b := open(t, p.Store)
		b.await("Busiest segments")
		assert.Equal(t, c.tiered, b.ofMap("map.layout.tiered"), name)
		assert.Equal(t, "true", b.ofMap("map.layout.switches.every((s) => map.targetAt(map.pointOf(s).map((v) => v + 5)).near === s)"), "%s: no switch hides another", name)
		b.picture(name)
	}
}

func twoSwitches() string {
	return `Switch 3 "S-0000000000000001" # "left" base port 0 lid 1 lmc 0
[1] "S-0000000000000002"[1] # "right" lid 2 4xHDR
[2] "H-0000000000000003"[1](3) # "a mlx5_0" lid 3 4xHDR

Switch 3 "S-0000000000000002" # "right" base port 0 lid 2 lmc 0
[1] "S-0000000000000001"[1] # "left" lid 1 4xHDR
[2] "H-0000000000000004"[1](4) # "b mlx5_0" lid 4 4xHDR

Ca 1 "H-0000000000000003" # "a mlx5_0"
[1](3) "S-0000000000000001"[2] # lid 3 lmc 0 "left" lid 1 4xHDR

Ca 1 "H-0000000000000004" # "b mlx5_0"
[1](4) "S-0000000000000002"[2] # lid 4 lmc 0 "right" lid 2 4xHDR
`
}

// BenchmarkSelene is the time from asking for the page to a drawn map.
func BenchmarkSelene(b *testing.B) {
	dump, err := textfile.ReadOptional(testfiles.Reference(b, "dumps/selene-compute-hdr.txt"), topology.ReadDump)
	require.NoError(b, err)
	p := teststack.New(b)
	p.StoreDemo(dump)
	page := open(b, p.Store)
	for b.Loop() {
		page.do(chromedp.Navigate(page.url))
		page.await("Busiest segments")
		b.StopTimer()
		page.await("switch down")
		b.StartTimer()
	}
	page.picture("selene")
	page.clickHottest()
	page.await("The hour before")
	page.picture("selene-segment")
	page.do(chromedp.Navigate("about:blank"), chromedp.Navigate(page.url+"#zoom=6_-1500_0"))
	page.await("Busiest segments")
	page.picture("selene-zoomed")
}
