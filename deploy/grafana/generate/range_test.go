package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func trueUtilization(s *teststack.Scenario, port topology.Port, from, until time.Time) float64 {
	return float64(s.Bytes(port, from, until)) * 8 / until.Sub(from).Seconds() / float64(s.CapacityBps(port, from))
}

func TestARangeIsNotWidenedToWholeHours(t *testing.T) {
	hour := teststack.HoursAgo(8)
	at := func(minutes float64) time.Time { return hour.Add(time.Duration(minutes * float64(time.Minute))) }
	s := teststack.NewScenarioFrom(t, at(-5), 370*time.Minute, func(c *simulator.Config) {
		c.Poll, c.SteadyUtilization, c.TrafficFrom, c.TrafficUntil = time.Minute, 0.95, at(105), at(202.5)
	})
	p := teststack.New(t)
	worker := p.StartWorker()
	p.Play("f", s)
	worker.Stop()
	link := cables(t, "leaf01", "spine01")[0]
	require.InDelta(t, 0.475, trueUtilization(s, link[0], at(105), at(300)), 1e-6)
	require.InDelta(t, 0.39, trueUtilization(s, link[0], at(60), at(300)), 0.005)

	check := func(t *testing.T, from, until time.Time, panels ...string) {
		t.Helper()
		// Nothing was measured before the run.
		measuredFrom := from
		if from.Before(s.At(0)) {
			measuredFrom = s.At(0)
		}
		for _, panel := range panels {
			got := number(t, lookingAt(link, from, until).panel(t, p.Store, panel).rows[0]["utilization"])
			assert.InDelta(t, trueUtilization(s, link[0], measuredFrom, until), got, 0.004, "%s from %s to %s", panel, from, until)
		}
	}
	check(t, at(105), at(300), "fabric.Busiest segments", "fabric.Busiest links", "segment.Parallel links")
	for _, span := range [][2]float64{{0, 190}, {130, 320}, {100, 110}, {-7 * 24 * 60, 130}} {
		check(t, at(span[0]), at(span[1]), "fabric.Busiest links")
	}

	t.Run("six hours are drawn by the minute", func(t *testing.T) {
		line := lookingAt(link, at(0), at(360)).panel(t, p.Store, "segment.Utilization").where("direction", "leaf01 → spine01")
		require.Len(t, line.rows, 360)
		for _, minute := range []float64{0, 103, 106, 200, 204, 359} {
			assert.InDelta(t, trueUtilization(s, link[0], at(minute), at(minute+1)), line.where("time", timeCell(at(minute))).only(t, "utilization"), 0.001)
		}
	})

	t.Run("a week is drawn by the hour, up to its last minute", func(t *testing.T) {
		line := lookingAt(link, at(-7*24*60), at(200)).panel(t, p.Store, "segment.Utilization").where("direction", "leaf01 → spine01")
		require.Len(t, line.rows, 5)
		for _, span := range [][2]float64{{60, 120}, {120, 180}, {180, 200}} {
			assert.InDelta(t, trueUtilization(s, link[0], at(span[0]), at(span[1])), line.where("time", timeCell(at(span[0]))).only(t, "utilization"), 0.002)
		}
	})
}

// Grafana breaks a line only at a NULL.
func TestAnOutageIsAGapInEveryLine(t *testing.T) {
	hour := teststack.HoursAgo(4)
	s := teststack.NewScenarioFrom(t, hour.Add(-10*time.Minute), 80*time.Minute, func(c *simulator.Config) {
		c.Poll, c.SteadyUtilization, c.TrafficFrom, c.TrafficUntil = time.Minute, 0.5, c.Start, time.Time{}
		c.Poller, c.Physical = &simulator.Poller{Fabric: "f", ID: 1}, &simulator.Physical{Every: 2 * time.Minute, Registers: true}
		for _, node := range c.Fabric.Nodes {
			c.Faults.Silences = append(c.Faults.Silences, simulator.Silence{Node: node.GUID, From: hour.Add(-2 * time.Minute), Until: hour.Add(62 * time.Minute)})
		}
	})
	p := teststack.New(t)
	p.StartWorker()
	p.Play("f", s)
	_, err := p.Store.LoadJobs(t.Context(), []jobs.Job{{ID: "100", User: "ann", Start: s.At(0), End: s.End, Hosts: []string{"cn0001", "cn0005"}}}, s.End)
	require.NoError(t, err)
	p.Attribute("f", s.At(0), s.End)

	// These two count the links that are not measured, so all they must not say is that there were none.
	unmeasured := map[string]string{"Links between switches, by utilization": "unmeasured", "Unmeasured links": "links"}
	lines := 0
	for _, page := range pages() {
		for _, panel := range read[committed](t, "dashboards/"+page.name).Panels {
			target := panel.Targets[0]
			if target.RawSQL == "" || target.Format != asSeries || panel.FieldConfig.Defaults.Custom.DrawStyle == "bars" {
				continue
			}
			lines++
			// The steps are a minute and an hour.
			for _, span := range []time.Duration{2 * time.Hour, 500 * time.Hour} {
				t.Run(fmt.Sprint(page.name, "/", panel.Title, "/", span), func(t *testing.T) {
					r := lookingAt(cables(t, "leaf01", "spine01")[0], s.End.Add(-span), s.End).ask(t, p.Store, target.RawSQL)
					value := r.columns[len(r.columns)-1].Name
					during := r.where("time", timeCell(hour)).column(value)
					require.NotEmpty(t, during)
					if unmeasured[panel.Title] == value {
						assert.NotContains(t, during, "0")
						return
					}
					assert.Equal(t, make([]string, len(during)), during)
					assert.Less(t, len(r.where(value, "").rows), len(r.rows), "no point has a value")
				})
			}
		}
	}
	assert.Equal(t, 21, lines)
}

func TestMinutesAreDrawnForAsLongAsTheyAreKept(t *testing.T) {
	for _, c := range []struct {
		name    string
		daysAgo int
		remove  func(*teststack.Pipeline) error
	}{
		{"150 of 400 days, then a shorter retention", 150, func(p *teststack.Pipeline) error {
			_, err := p.Store.Migrate(p.TB.Context(), schema.Cluster{}, store.Retention{MinuteDays: 120})
			for _, table := range []string{"rollup_minutes", "link_minutes", "minute_states"} {
				p.Query("OPTIMIZE TABLE " + table + " FINAL")
			}
			return err
		}},
		{"10 days, then a prune", 10, func(p *teststack.Pipeline) error {
			_, err := p.Store.DropOldDays(p.TB.Context(), store.Retention{MinuteDays: 7})
			return err
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := teststack.New(t)
			_, err := p.Store.Migrate(t.Context(), schema.Cluster{}, store.Retention{RawDays: 400, MinuteDays: 400})
			require.NoError(t, err)
			hour := teststack.HoursAgo(24 * c.daysAgo)
			s := teststack.NewScenarioFrom(t, hour.Add(-10*time.Minute), 80*time.Minute, func(c *simulator.Config) {
				c.Poll, c.SteadyUtilization, c.TrafficFrom, c.TrafficUntil = 5*time.Minute, 0.5, c.Start, time.Time{}
			})
			worker := p.StartWorker()
			p.Play("f", s)
			p.Play("recent", teststack.NewScenario(t, 5*time.Minute))
			worker.Stop()
			p.Settle()
			b := lookingAt(cables(t, "leaf01", "spine01")[0], hour.Add(10*time.Minute), hour.Add(40*time.Minute))
			line := func() *result {
				return b.panel(t, p.Store, "segment.Utilization").where("direction", "leaf01 → spine01")
			}
			assert.Len(t, line().rows, 30)

			require.NoError(t, c.remove(p))
			require.Equal(t, "0", p.Query("SELECT count() FROM link_usage WHERE fabric = 'f'"))
			assert.Equal(t, []string{timeCell(hour)}, line().column("time"))
			assert.InDelta(t, 0.5, line().only(t, "utilization"), 0.001)
			assert.InDelta(t, 0.5, number(t, b.panel(t, p.Store, "fabric.Busiest links").rows[0]["utilization"]), 0.001)
			b.From, b.Until, b.Variables["fabric"] = teststack.HoursAgo(4), time.Now(), "recent"
			assert.Greater(t, len(line().rows), 3, "recent minutes are still drawn")
		})
	}
}
