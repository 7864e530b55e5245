package ui_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// railedPods has two pods with two rails each. A rail has three leaves and two spines, with four cables between each two.
func railedPods() string {
	var cables []string
	for pod := 1; pod <= 2; pod++ {
		for rail := range 2 {
			for spine := 1; spine <= 2; spine++ {
				above := fmt.Sprintf("p%d-r%d-spine%d", pod, rail, spine)
				for core := 1; core <= 2; core++ {
					cables = append(cables, fmt.Sprintf("%s:%d - core%d%d:%d", above, 30+core, spine, core, 2*pod+rail))
				}
				for i := range 3 * 4 {
					cables = append(cables, fmt.Sprintf("p%d-r%d-leaf%d:%d - %s:%d", pod, rail, 1+i/4, 10*spine+i%4, above, 1+i))
				}
			}
			for host := range 3 * 2 {
				cables = append(cables, fmt.Sprintf("cn%d%d mlx5_%d:1 - p%d-r%d-leaf%d:%d", pod, host, rail, pod, rail, 1+host/2, 1+host%2))
			}
		}
	}
	return testfiles.DumpOf(cables...)
}

// director is named as avakas is: its switches differ only at the end of a long name.
func director() string {
	const name = "QLogic 12800-180 GUID=0x00066a00e8001310 "
	return strings.NewReplacer("MF0;leaf", name+"L1", "MF0;spine", name+"S2", ":MQM8700/U1", "").
		Replace(simulator.FatTree{Leaves: 16, Spines: 9, HostsPerLeaf: 2, Cables: 1, Rate: "4xQDR"}.Dump())
}

func portOf(name string, number uint8) topology.Port {
	return topology.Port{Node: topology.GUID(testfiles.GUIDOf(name)), Number: number}
}

// drawings is one database with a fabric of each shape, and a browser. All links of the fabric "pods" idle, but for
// one that is full, one that waits and one that is down.
type drawings struct {
	*teststack.Pipeline
	browser tab
	minute  time.Time
}

func (d drawings) of(fabric string) string {
	return fmt.Sprint("fabric=", fabric, "&at=", d.minute.Unix())
}

const (
	fullLine, waitingLine, downLine = "lineOf('p1-r0-leaf2', 'p1-r0-spine1')", "lineOf('p2-r1-leaf3', 'p2-r1-spine2')", "lineOf('p2-r0-leaf1', 'p2-r0-spine1')"
	idleLine                        = "lineOf('p1-r1-leaf3', 'p1-r1-spine2')"
)

func TestTheDrawing(t *testing.T) {
	now := time.Now().Truncate(time.Minute)
	d := drawings{Pipeline: teststack.New(t), minute: now.Add(-2 * time.Minute)}
	s := teststack.NewScenarioFrom(t, now.Add(-6*time.Minute), 6*time.Minute, func(c *simulator.Config) {
		c.Fabric, c.Poller = teststack.Fabric(t, railedPods()), &simulator.Poller{Fabric: "pods"}
		c.SteadyUtilization, c.TrafficFrom, c.TrafficUntil = 0.01, time.Time{}, time.Time{}
		c.Faults.Loads = map[topology.Port]float64{portOf("p1-r0-leaf2", 11): 0.99}
		const hdrTickSeconds = 0.32e-9
		c.Faults.Waits = map[topology.Port]float64{portOf("p2-r1-leaf3", 22): 0.6 / hdrTickSeconds}
		c.Faults.Outages = []simulator.Outage{{Port: portOf("p2-r0-leaf1", 10), From: c.Start.Add(time.Minute)}}
	})
	s.Dump = railedPods()
	d.StartWorker()
	d.Play("pods", s)
	for name, dump := range map[string]string{
		"director": director(),
		"large":    simulator.FatTree{Leaves: 26, Spines: 20, HostsPerLeaf: 2, Cables: 1, Rate: "4xHDR", MorePods: 1}.Dump(),
		"torus":    testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/torus-lmc2/ibnetdiscover.txt")),
		"two":      testfiles.DumpOf("left:1 - right:1", "a mlx5_0:1 - left:2", "b mlx5_0:1 - right:2"),
	} {
		d.Load(name, dump, "", s.Config.Start)
	}
	racks, err := topology.ReadLabels("labels", strings.NewReader("node,rack\nsw-x0y0,r10\nsw-x0y1,r10\nsw-x1y0,<b>*2\nsw-x1y1,<b>*2\n"))
	require.NoError(t, err)
	_, err = d.Store.LoadTopology(t.Context(), topology.Update{FabricName: "torus", ValidFrom: s.At(time.Second), Labels: racks})
	require.NoError(t, err)
	d.StopClock(now)
	d.browser = open(t, d.Store)

	for name, test := range map[string]func(*testing.T, tab){
		"one link stands out in its segment":     d.oneLinkStandsOut,
		"a closed group hides nothing":           d.groupsHideNothing,
		"groups open and close":                  d.groupsOpenAndClose,
		"the zoom follows the address":           d.zoomFollowsTheAddress,
		"every shape can be read, on any screen": d.shapesCanBeRead,
	} {
		t.Run(name, func(t *testing.T) {
			b := d.browser
			b.tb = t
			b.resize(1280, 800)
			test(t, b)
		})
	}
}

// isBright tells the top of a colour scale from the rest, by what is on the canvas.
func isBright(b tab, point string) bool {
	b.tb.Helper()
	rgba := ofStage[[4]int](b, "pixel("+point+")")
	return rgba[0] > 220 && rgba[3] > 220
}

func (d drawings) oneLinkStandsOut(t *testing.T, b tab) {
	b.draw(d.of("pods"))
	type row struct {
		Utilization float64
		Busiest     float64 `json:"busiest_link_utilization"`
		WaitShare   float64 `json:"wait_share"`
		Measured    int     `json:"directions_with_utilization"`
	}
	rowOf := func(near, far string) row {
		return ofStage[row](b, fmt.Sprintf("looks.rowOf(named(%q), named(%q))", near, far))
	}
	links, err := top.Query{Range: timerange.Range{From: d.minute, Until: d.minute.Add(time.Minute)}, Fabric: "pods", Limit: 1}.Rows(t.Context(), d.Store)
	require.NoError(t, err)
	full := rowOf(links[0].SrcName, links[0].DstName)
	assert.InDelta(t, *links[0].Utilization, full.Busiest, 1e-9)
	assert.InDelta(t, (0.99+3*0.01)/4, full.Utilization, 0.005)
	assert.InDelta(t, 0.6, rowOf("p2-r1-leaf3", "p2-r1-spine2").WaitShare, 0.005)
	assert.Equal(t, [2]int{4, 3}, [2]int{full.Measured, rowOf("p2-r0-leaf1", "p2-r0-spine1").Measured})

	assert.True(t, isBright(b, "along("+fullLine+", 0.5)"))
	assert.False(t, isBright(b, "along("+waitingLine+", 0.5)"))
	assert.Regexp(t, `^p1-r0-leaf2 → p1-r0-spine1: busiest link 99\.0%\n4 links, together at 25\.5%$`, b.tipAt("along("+fullLine+", 0.5)"))
	assert.Contains(t, b.tipAt("along("+downLine+", 0.5)"), "Some links are down or not measured")

	b.draw(d.of("pods") + "&colour=waits")
	assert.True(t, isBright(b, "along("+waitingLine+", 0.5)"))
	assert.False(t, isBright(b, "along("+fullLine+", 0.5)"))
	assert.Contains(t, b.tipAt("along("+waitingLine+", 0.5)"), "p2-r1-leaf3 → p2-r1-spine2: worst link waits 60.0%")
}

func (d drawings) groupsHideNothing(t *testing.T, b tab) {
	b.draw(d.of("pods") + "&group=pod")
	assert.Equal(t, 12, ofStage[int](b, fullLine+".segments.length"))
	assert.True(t, isBright(b, "along("+fullLine+", 0.5)"), "one full link of a bundle's 48")
	assert.False(t, isBright(b, "along("+downLine+", 0.5)"))
	assert.Equal(t, []string{"p1-r0-leaf2", "p1-r0-spine1"},
		ofStage[[]string](b, "looks.layout.switches.filter((node) => pixel(plan.pointOf(node))[0] > 220).map((node) => node.name)"))
	dashes := "(await import('./paint.js')).stripesOf(%s, looks).some((stripe) => stripe.dashed)"
	assert.True(t, ofStage[bool](b, fmt.Sprintf(dashes, downLine)))
	assert.False(t, ofStage[bool](b, fmt.Sprintf(dashes, idleLine)))

	b.clickHottest()
	b.awaitStage("looks.lit.size === 3 && " + isSettled)
	assert.Equal(t, ofStage[[]string](b, "[named('p1-r0-leaf2').guid, named('p1-r0-spine1').guid]"), ofStage[[]string](b, "[address.get('near'), address.get('far')]"))
	assert.ElementsMatch(t, []string{"p1-r0-leaf2", "p1-r0-spine1"}, ofStage[[]string](b, "picture.labels.map((label) => label.text)"), "named in their closed boxes")

	// The arrow of a marked link is white, and nearer to the end that it leads to.
	const arrow = "d3.min(pixel(d3.interpolateArray(at(%q), at(%q))(0.6)))"
	ofStage[bool](b, "stage.show({...looks.sight, marked: [{src_guid: named('core11').guid, dst_guid: named('p2-r0-spine1').guid}]})")
	assert.Equal(t, 255, ofStage[int](b, fmt.Sprintf(arrow, "core11", "p2-r0-spine1")))
	assert.Less(t, ofStage[int](b, fmt.Sprintf(arrow, "p2-r0-spine1", "core11")), 200)

	b.draw(d.of("pods") + "&group=rail&show=cn23")
	assert.ElementsMatch(t, []string{"p2-r0-leaf2", "p2-r1-leaf2"}, ofStage[[]string](b, "picture.labels.map((label) => label.text)"), "a host on two rails")

	b.draw("fabric=pods&group=pod&colour=health")
	assert.Equal(t, [4]int{0xff, 0x6b, 0x3d, 0xff}, ofStage[[4]int](b, "pixel(along("+downLine+", 0.5))"), "a link that is down is critical")
	assert.Equal(t, [4]int{0xff, 0x6b, 0x3d, 0xff}, ofStage[[4]int](b, "pixel(at('p2-r0-leaf1'))"))
}

const closedGroups = "[...new Set(plan.boxes.filter((box) => box.closed).map((box) => box.group.name))].sort().join()"

func (d drawings) groupsOpenAndClose(t *testing.T, b tab) {
	awaitClosed := func(groups string) { b.awaitStage(fmt.Sprintf("%s === %q", closedGroups, groups)) }
	choose := func(by string) { b.do(chromedp.SendKeys("#group", by)) }
	b.draw(d.of("pods") + "&colour=utilization")
	assert.Equal(t, "none,pod,rail", b.stageText("[...stage.grouping.options].map((option) => option.value)"))
	assert.Empty(t, b.stageText(closedGroups), "a small fabric starts with no groups")
	choose(kb.End)
	awaitClosed("cores 1,cores 2,rail mlx5_0,rail mlx5_1")
	choose(kb.ArrowUp)
	awaitClosed("cores 1,cores 2,pod 1,pod 2")

	b.do(chromedp.MouseClickXY(b.pointAt("at('p2-r0-leaf1')")))
	awaitClosed("cores 1,cores 2,pod 1")
	assert.Equal(t, 10, ofStage[int](b, "picture.labels.filter((label) => label.node.name.startsWith('p2')).length"))
	b.do(chromedp.SendKeys(`button[aria-label^="cores 2"]`, kb.Enter))
	awaitClosed("cores 1,pod 1")
	b.do(chromedp.KeyEvent(kb.Enter))
	awaitClosed("cores 1,cores 2,pod 1")
	b.text("history.back(), ''")
	awaitClosed("cores 1,pod 1")
	b.do(chromedp.Click("#close-groups"))
	awaitClosed("cores 1,cores 2,pod 1,pod 2")

	b.draw(d.of("large"))
	awaitClosed("pod 1,pod 2")
	choose(kb.Home)
	awaitClosed("")

	b.draw(d.of("torus") + "&group=rack")
	b.resize(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch)
	awaitClosed("other,rack <b>*2,rack r10")
	b.do(chromedp.TapXY(b.pointAt("at('sw-x1y1')")))
	awaitClosed("other,rack r10")
}

func (d drawings) zoomFollowsTheAddress(t *testing.T, b tab) {
	b.draw(d.of("pods") + "&group=none")
	inView, steps := func() []string { return ofStage[[]string](b, "inView()") }, b.stageText("history.length")
	b.do(chromedp.SendKeys("#map", "++"+strings.Repeat(kb.ArrowLeft, 8)))
	left := inView()
	assert.Contains(t, left, "p1-r0-leaf1")
	assert.NotContains(t, left, "p2-r1-leaf3")
	assert.Equal(t, steps, b.stageText("history.length"), "zooming adds no steps")

	b.search("cn24 cn25")
	b.awaitStage("looks.lit.size > 0 && " + isSettled)
	assert.Subset(t, inView(), ofStage[[]string](b, "[...looks.lit].flatMap((thing) => thing.name ?? [])"))
	b.do(chromedp.SendKeys("#map", strings.Repeat(kb.ArrowLeft, 4)))
	moved, copied := inView(), b.stageText("address")
	require.NotContains(t, moved, "p2-r1-leaf3")
	ofStage[bool](b, "stage.show({...looks.sight, lit: looks.sight.lit.slice(1)})")
	assert.Equal(t, moved, inView(), "a refresh does not move the view")

	b.text("history.back(), ''")
	b.awaitStage("looks.lit.size === 0")
	assert.Equal(t, left, inView())
	b.text("history.forward(), ''")
	b.awaitStage("looks.lit.size > 0")
	assert.Equal(t, moved, inView(), "a step keeps its zoom, also with its path out of view")

	const middle = "d3.least(plan.rows.at(-1).all, (node) => Math.abs(plan.pointOf(node)[0] - plan.frame.left - plan.frame.width / 2)).name"
	want := b.stageText(middle)
	b.do(chromedp.Navigate("about:blank"), chromedp.EmulateViewport(1700, 700), chromedp.Navigate(b.url+"#"+copied))
	b.awaitStage("looks.lit.size > 0")
	assert.Equal(t, want, b.stageText(middle))
	assert.Equal(t, "4", b.stageText("plan.k"))
}

func (d drawings) shapesCanBeRead(t *testing.T, b tab) {
	for _, c := range []struct {
		fabric, tiered string
		width, height  int64
	}{{"director", "true", 1280, 800}, {"director", "true", 390, 844}, {"director", "true", 844, 390}, {"director", "true", 740, 360}, {"torus", "false", 390, 844}, {"two", "false", 1280, 800}} {
		name := fmt.Sprintf("%s-%dx%d", c.fabric, c.width, c.height)
		if c.fabric != b.stageText("address.get('fabric')") {
			b.draw(d.of(c.fabric))
		}
		b.resize(c.width, c.height)
		b.picture(name)
		assert.Equal(t, c.tiered, b.stageText("looks.layout.tiered"), name)
		for claim, holds := range map[string]string{
			"no switch hides another":    "looks.layout.switches.every((node) => picture.hitAt(plan.pointOf(node)).near === node)",
			"every switch has its label": "new Set(picture.labels.map((label) => label.text)).size === looks.layout.counts.switches",
			"labels are on the canvas":   "picture.labels.every((l) => l.left >= 0 && l.top >= 0 && l.left + l.width <= edges.width && l.top + l.height <= edges.height)",
			"the legend is beside it":    "stage.legend.getBoundingClientRect().top >= edges.bottom && stage.legend.getBoundingClientRect().bottom <= innerHeight",
			"the tree is upright":        "d3.pairs(plan.rows).every(([upper, lower]) => upper.tier > lower.tier && upper.y + 50 < lower.y)",
		} {
			assert.True(t, ofStage[bool](b, holds), "%s: %s", name, claim)
		}
		if c.fabric == "director" {
			assert.Subset(t, ofStage[[]string](b, "picture.labels.map((label) => label.text)"), []string{"S201", "S209", "L116"}, name)
		}
	}
}

// BenchmarkSelene is the time from asking for the page to a drawn map.
func BenchmarkSelene(b *testing.B) {
	dump, err := textfile.ReadOptional(testfiles.Reference(b, "dumps/selene-compute-hdr.txt"), topology.ReadDump)
	require.NoError(b, err)
	p := teststack.New(b)
	p.StoreDemo(dump)
	page := open(b, p.Store)
	// The panel comes after the drawing, and its queries would slow the next round.
	page.awaitStage(isSettled)
	for b.Loop() {
		page.do(chromedp.Navigate("about:blank"), chromedp.Navigate(page.url))
		page.awaitStage("looks.usage.size > 0")
		b.StopTimer()
		page.awaitStage(isSettled)
		b.StartTimer()
	}
	page.picture("selene")
}
