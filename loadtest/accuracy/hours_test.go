package accuracy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// endsTakeTurns is a run over one whole hour, in which the hosts report for the first half and the switches for the second.
func endsTakeTurns(t *testing.T) (s *teststack.Scenario, hour time.Time) {
	t.Helper()
	hour = teststack.HoursAgo(4)
	return teststack.NewScenarioFrom(t, hour.Add(-5*time.Minute), 70*time.Minute, func(c *simulator.Config) {
		c.SteadyUtilization = 0.25
		for _, node := range c.Fabric.Nodes {
			silence := simulator.Silence{Node: node.GUID, From: hour.Add(31 * time.Minute), Until: hour.Add(2 * time.Hour)}
			if node.Kind == topology.Switch {
				silence.From, silence.Until = c.Start, hour.Add(29*time.Minute)
			}
			c.Faults.Silences = append(c.Faults.Silences, silence)
		}
	}), hour
}

// requireWholeHour allows for one second: where the ends change, a minute takes the better-ranked one if it lacks no more than that.
func requireWholeHour(t *testing.T, p *teststack.Pipeline, s *teststack.Scenario, hour time.Time) {
	t.Helper()
	truth := teststack.Truth(s.Simulator, s.Config.Fabric, hour, hour.Add(time.Hour))
	hostLinks := fmt.Sprintf("FROM link_usage_hourly WHERE time = %d AND kind = 'host'", hour.Unix())
	stored := teststack.Numbers[uint64](t, p.Query("SELECT src_guid, src_port, bytes "+hostLinks))
	require.Len(t, stored, 32)
	for port, bytes := range stored {
		require.InDelta(t, truth[port], bytes, float64(truth[port])/3600, "%s has %.0f%%", port, 100*float64(bytes)/float64(truth[port]))
	}
	assert.Equal(t, "1\t200000000000\t0.25", p.Query("SELECT DISTINCT seconds BETWEEN 3599 AND 3600, capacity_bps, round(utilization, 6) "+hostLinks))
}

func TestAnHourIsWholeWhenEachEndReportsHalfOfIt(t *testing.T) {
	s, hour := endsTakeTurns(t)
	p := running(t)
	p.Play("f", s)
	requireWholeHour(t, p, s, hour)
	p.Settle()
	requireWholeHour(t, p, s, hour)
}
