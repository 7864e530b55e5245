package accuracy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// steadilyPolled has a poller read a fabric whose links all run at one utilization.
func steadilyPolled(utilization float64) func(*simulator.Config) {
	return func(c *simulator.Config) {
		c.Poller, c.Poll = &simulator.Poller{Fabric: "f"}, 10*time.Second
		c.SteadyUtilization, c.TrafficFrom, c.TrafficUntil = utilization, c.Start, time.Time{}
	}
}

func sentBy(port topology.Port) string {
	return fmt.Sprintf("src_guid = '%s' AND src_port = %d", port.Node, port.Number)
}

func TestCapacityIsTheRateThatTheLinkRanAt(t *testing.T) {
	var port topology.Port
	retrains := func(c *simulator.Config) {
		port = c.Fabric.Links[0].A.Port
		c.Retrainings = []simulator.Retraining{
			{Port: port, At: c.Start.Add(3*time.Minute + 25*time.Second), Rate: topology.Rate{Lanes: 1, Speed: "HDR"}},
			{Port: port, At: c.Start.Add(9*time.Minute + 25*time.Second), Rate: topology.Rate{Lanes: 4, Speed: "HDR"}},
		}
	}
	polled := teststack.NewScenario(t, 12*time.Minute, steadilyPolled(0.8), retrains, func(c *simulator.Config) {
		for _, node := range c.Fabric.Nodes {
			c.Faults.Silences = append(c.Faults.Silences, simulator.Silence{Node: node.GUID, From: c.Start, Until: c.Start.Add(5 * time.Minute)})
		}
	})
	agents := teststack.NewScenario(t, 12*time.Minute, steadilyPolled(0.8), retrains, func(c *simulator.Config) { c.Poller = nil })
	p := running(t)
	p.Play("f", polled)
	p.Send("f", agents.Simulator, agents.End)
	p.AwaitStored()

	minute := func(n time.Duration) string {
		return p.Query(fmt.Sprintf("SELECT measured_by, capacity_bps, round(utilization, 3), round(peak_utilization, 3) FROM link_usage WHERE %s AND time = %d",
			sentBy(port), polled.At(n*time.Minute).Unix()))
	}
	assert.Equal(t, "agent_tx\t200000000000\t0.8\t0.8", minute(2))
	assert.Equal(t, "agent_tx\t50000000000\t0.8\t0.8", minute(5), "the poller joins within this minute, and its reading holds for the agent's bytes")
	assert.Equal(t, "poller_tx\t50000000000\t0.8\t0.8", minute(7))
	assert.Equal(t, "poller_tx\t200000000000\t0.8\t0.8", minute(10))
	assert.Equal(t, "false", p.Query("SELECT max(over_capacity) FROM link_usage"), "an interval with two rates is not above capacity")

	rows, err := top.Query{Range: timerange.Range{From: polled.At(6 * time.Minute), Until: polled.At(11 * time.Minute)}, Ports: []topology.Port{port}}.Rows(t.Context(), p.Store)
	require.NoError(t, err)
	require.Len(t, rows, 1)
	assert.True(t, rows[0].Retrained)
}

func TestASegmentsRateSurvivesAPulledCable(t *testing.T) {
	var pulled topology.Port
	s := teststack.NewScenario(t, 12*time.Minute, steadilyPolled(0.35), func(c *simulator.Config) {
		pulled = c.Fabric.Links[0].A.Port
		c.Pulls = []simulator.Pull{{Port: pulled, At: c.Start.Add(5*time.Minute + 15*time.Second), Sibling: pulled.Number + 1}}
	})
	p := running(t)
	p.Play("f", s)
	for _, minutes := range [][2]time.Duration{{1, 11}, {5, 6}, {4, 7}, {7, 9}} {
		span := timerange.Range{From: s.At(minutes[0] * time.Minute), Until: s.At(minutes[1] * time.Minute)}
		ranking, err := top.Query{Range: span, Segments: true, Limit: 1}.Run(t.Context(), p.Store)
		require.NoError(t, err)
		row := ranking.Rows[0]
		assert.InEpsilon(t, 140e9, float64(*row.Bytes)*8/row.Seconds, 1e-6, span)
		assert.InEpsilon(t, 140e9, *row.Utilization*float64(*row.CapacityBps), 1e-6, span)
		var text strings.Builder
		require.NoError(t, ranking.Write(&text))
		assert.Contains(t, text.String(), " 140 Gb/s ")
		if minutes[0] > 5 {
			assert.Contains(t, text.String(), "Not measured in this range: 2 of the topology's 32 link directions")
		} else {
			assert.Contains(t, text.String(), "a link was down or unmeasured for part of the time")
		}
	}
}

func TestWaitShareTakesTheTickFromTheLinksRate(t *testing.T) {
	// The lengths are those of ibdiagnet's manual. 4xEDR and 2xHDR have one capacity and different ticks.
	tickNs := map[string]float64{"4x EDR": 10.24, "1x EDR": 10.24, "4x QDR": 32, "2x HDR": 0.64, "4x HDR": 0.32, "4x NDR": 0.16}
	const share = 0.25
	var dump strings.Builder
	ports, waits := map[string]topology.Port{}, map[topology.Port]float64{}
	for rate, tick := range tickNs {
		ports[rate] = topology.Port{Node: 0xa, Number: uint8(len(ports) + 1)}
		waits[ports[rate]] = share * 1e9 / tick
		fmt.Fprintf(&dump, "SW 1 %[1]d 0xa %[2]s - SW 2 %[1]d 0xb ( 'a' - 'b' )\nSW 2 %[1]d 0xb %[2]s - SW 1 %[1]d 0xa ( 'b' - 'a' )\n", ports[rate].Number, rate)
	}
	s := teststack.NewScenario(t, 12*time.Minute, steadilyPolled(0.3), func(c *simulator.Config) { c.Fabric, c.Faults.Waits = teststack.Fabric(t, dump.String()), waits })
	s.Dump = dump.String()
	p := running(t)
	p.Play("f", s)
	p.Settle()
	p.StopClock(s.End)
	shares := func(view, where string) string {
		return p.Query("SELECT DISTINCT round(wait_share, 3) FROM " + view + " WHERE " + where)
	}
	congested := "SELECT count() FROM link_health WHERE finding = 'congestion'"

	for _, view := range []string{"link_usage", "link_usage_hourly", "segment_usage", "segment_usage_hourly"} {
		assert.Equal(t, "0.25", shares(view, "src_name = 'a'"), view)
		assert.Equal(t, "0", shares(view, "src_name = 'b'"), view)
	}
	assert.Equal(t, "6", p.Query(congested))

	_, err := health.SetThresholds(t.Context(), p.Store, []string{"xmit_wait_tick_ns=0.16"})
	require.NoError(t, err)
	assert.Equal(t, "0.125", shares("link_usage", sentBy(ports["4x HDR"])), "a site's own tick overrules")
	assert.Equal(t, "0.125", shares("link_usage_hourly", sentBy(ports["4x HDR"])))
	assert.Equal(t, "2", p.Query(congested))
	_, err = health.SetThresholds(t.Context(), p.Store, []string{"xmit_wait_tick_ns=default"})
	require.NoError(t, err)

	// The first release's rows have ticks alone.
	p.EditMinutes("ALTER TABLE rollup_minutes UPDATE waited_ns = 0, timed_wait_ms = 0 WHERE true SETTINGS mutations_sync = 1")
	for rate, want := range map[string]string{"4x QDR": "0.25", "4x HDR": "0.25", "4x NDR": "0.25", "4x EDR": `\N`, "2x HDR": `\N`, "1x EDR": `\N`} {
		assert.Equal(t, want, shares("link_usage", sentBy(ports[rate])), rate)
	}
	assert.Equal(t, "3", p.Query(congested))
}

func TestARowWithWaitsAloneKnowsNothingElse(t *testing.T) {
	for table, view := range map[string]string{"rollup_minutes": "link_usage", "rollup_hours": "link_usage_hourly"} {
		p := teststack.New(t)
		p.Query("INSERT INTO " + table + ` (fabric, time, src_guid, src_port, dst_guid, dst_port, kind, source, xmit_wait_ticks, wait_ms, waited_ns, timed_wait_ms)
			SELECT 'f', toStartOfHour(now()), 'a', 1, 'b', 1, 'switch', 'poller_tx', 1000, 60000, 6e9, 60000`)
		for _, view := range []string{view, strings.Replace(view, "link", "segment", 1)} {
			assert.Equal(t, "\\N\t\\N\t\\N\t\\N\t1000\t0.1", p.Query("SELECT bytes, packets, capacity_bps, utilization, xmit_wait_ticks, round(wait_share, 6) FROM "+view), view)
		}
	}
}
