package ui_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/loops/findings"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// The findings loop runs from minute 4 to minute 16. leaf04 has no power from minute 7 to minute 11.
func TestHealthFollowsTheChosenTime(t *testing.T) {
	const step = 3 * time.Minute
	p, s := teststack.New(t), teststack.NewScenario(t, 17*time.Minute, func(c *simulator.Config) {
		leaf, err := c.Fabric.FindPlace("leaf04")
		require.NoError(t, err)
		c.Faults.PowerOffs = []simulator.PowerOff{{Node: leaf.Nodes[0], From: c.Start.Add(7*time.Minute + 30*time.Second), Until: c.Start.Add(11 * time.Minute)}}
		c.Poller, c.TrafficUntil = &simulator.Poller{Fabric: "default"}, time.Time{}
	})
	p.StartWorker()
	p.Load("default", s.Dump, s.AgentMap(), s.Config.Start)
	config := findings.DefaultConfig()
	config.Every = step
	loop, err := findings.New(config, p.Store, zap.NewNop(), nil)
	require.NoError(t, err)
	for now := s.At(4 * time.Minute); now.Before(s.End); now = now.Add(step) {
		p.Send("default", s.Simulator, now)
		p.AwaitStored()
		p.StopClock(now)
		require.NoError(t, loop.Round(t.Context(), now))
	}
	unrecorded, before, during := at(s.At(2*time.Minute)), at(s.At(5*time.Minute)), at(s.At(10*time.Minute))
	b := open(t, p.Store)

	b.visit("Findings in that minute", "findings=open&colour=health&"+during)
	want := answerOf[health.History](t, p, b.command()...)
	require.Equal(t, "switch_down", want.Episodes[0].Kind)
	assertFindings(t, b.rows("Findings in that minute"), want.Findings())
	b.picture("past")
	assert.Equal(t, "true", b.text(`String(document.querySelectorAll("#episodes [data-severity=critical]").length > 0)`))
	assert.Contains(t, b.follow("Findings in that minute", "leaf04", "Switch leaf04"), "switch down")
	assert.Contains(t, b.move("Host cn0016", "show=cn0016&"+during), "switch down")
	assert.NotContains(t, b.move("Link at leaf01", "show=leaf01:1&"+during), "ibportstate", "a past minute's LIDs may be others' now")
	assert.Contains(t, b.move("Path from", "src=cn0001&dst=cn0016&"+during), "The path is broken")
	assert.Equal(t, "critical", b.rows("Its links, the worst first")[0][4])

	assert.Contains(t, b.move("Findings in that minute", "findings=open&"+before), "None in what was measured.")
	page := b.move("Switch leaf04", "show=leaf04&"+before)
	assert.NotContains(t, page, "switch down")
	assert.Equal(t, "Active", b.rows("Ports")[0][1])
	assert.Regexp(t, `Bottleneck: (?s:.*)MTU: 4096`, b.move("Path from", "src=cn0001&dst=cn0016&"+before))
	assert.Equal(t, "ok", b.rows("Its links, the worst first")[0][4])

	page = b.move("Findings were not recorded", "findings=open&"+unrecorded)
	assert.Regexp(t, `unknown health was not recorded\s+Findings in that minute\s+Unknown\.`, page)
	b.move("Unknown: that minute was not recorded.", "show=leaf04&"+unrecorded)
	b.move("Findings were not recorded at that time", "src=cn0001&dst=cn0016&"+unrecorded)
	assert.Equal(t, "unknown", b.rows("Its links, the worst first")[0][4])

	b.move("Recorded findings", "findings=24h")
	assertFindings(t, b.rows("Recorded findings"), answerOf[health.History](t, p, b.command()...).Findings())
	b.move("Past findings", "show=leaf04")
	b.follow("Past findings", minuteOf(want.Episodes[0].Opened), "Findings in that minute")
	assert.Equal(t, "critical switch down", b.rows("Findings in that minute")[0][0])
}
