package accuracy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/sink"
)

// withWrongReadings has only switches report, so that a link between switches has two sources and a host's link has one.
// Ports 1 to 4 of a leaf go to hosts, and the rest to spines.
func withWrongReadings(c *simulator.Config) {
	c.SwitchesOnly = true
	for _, link := range c.Fabric.Links {
		for _, port := range link.Directions()[0] {
			if c.Fabric.Node(port.Node).Name == "leaf01" && port.Number%4 >= 2 {
				c.Misreadings = append(c.Misreadings, simulator.Misreading{Port: port, At: c.Start.Add(5 * time.Minute), Value: uint64(port.Number%2) << 63})
			}
		}
	}
}

func TestAWrongReadingCostsAtMostTwoIntervals(t *testing.T) {
	s, p := teststack.NewScenario(t, 12*time.Minute, withWrongReadings, func(c *simulator.Config) { c.SteadyUtilization = 0.5 }), running(t)
	require.Len(t, s.Config.Misreadings, 4)
	p.Play("f", s)
	twoIntervals := 2 * s.Config.Poll.Seconds() * 0.5 * 200e9 / 8
	for _, view := range []string{"link_usage", "link_usage_hourly"} {
		got := teststack.Numbers[uint64](t, p.Query(teststack.TotalsSQL[view]))
		for key, truth := range s.Truth() {
			assert.InDelta(t, truth, got[key], twoIntervals+8, "%s %s", view, key)
		}
	}
	assert.Equal(t, "0", p.Query("SELECT countIf(over_capacity) FROM port_samples"))
}

func TestTheManualRemovesTheFirstReleasesWrongRows(t *testing.T) {
	s, p := teststack.NewScenario(t, 12*time.Minute, withWrongReadings), teststack.New(t)
	p.StartWorker(func(c *sink.Config) { c.Counters.FirstRelease = true })
	p.Play("f", s)
	p.Settle()
	p.LoadJobs(s.Sacct())
	p.Attribute("f", s.Config.Start, s.End)
	var truth uint64
	for _, bytes := range s.Truth() {
		truth += bytes
	}
	total := func(view string) float64 {
		return teststack.Numbers[float64](t, p.Query("SELECT sum(toFloat64(bytes)) FROM "+view))[""] / float64(truth)
	}
	views := []string{"link_usage", "link_usage_hourly", "link_users", "tier_usage", "(SELECT tx_bytes AS bytes FROM port_samples)", "(SELECT rx_bytes AS bytes FROM job_usage)"}
	for _, view := range views {
		require.Greater(t, total(view), 100.0, view)
	}

	blocks := testfiles.ManualBlocks(t, "upgrading.md", "Removing rows from wrong readings", "sql")
	require.Len(t, blocks, 2)
	listing := teststack.Statements(blocks[0])[0]
	assert.NotEmpty(t, p.Query(listing))
	for _, statement := range teststack.Statements(blocks[1]) {
		p.Query(statement)
	}
	p.Settle()
	p.Attribute("f", s.Config.Start, s.End)

	assert.Empty(t, p.Query(listing))
	for _, view := range views {
		assert.Less(t, total(view), 1.001, view)
	}
	for _, view := range []string{"link_usage", "link_usage_hourly", "link_users", "tier_usage"} {
		assert.Greater(t, total(view), 0.97, view)
	}
}
