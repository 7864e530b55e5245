package accuracy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

// watcher is a poller, or the sFlow agents if that is nil, that runs between two minutes of the run.
type watcher struct {
	poller      *simulator.Poller
	from, until time.Duration
}

func TestSeveralWatchersGiveTheBytesAndErrorsOfOne(t *testing.T) {
	first := &simulator.Poller{Fabric: "f", ID: 1}
	skewed := &simulator.Poller{Fabric: "f", ID: 2, Skew: 2 * time.Second, Delay: 700 * time.Millisecond}
	for name, c := range map[string]struct {
		watchers []watcher
		exact    bool
	}{
		"two pollers 2 s apart":          {[]watcher{{first, 0, 20}, {skewed, 0, 20}}, true},
		"one of them stops":              {[]watcher{{first, 0, 9}, {skewed, 0, 20}}, true},
		"a poller restarts":              {[]watcher{{first, 0, 9}, {skewed, 9, 20}}, true},
		"a poller beside the agents":     {[]watcher{{skewed, 0, 20}, {nil, 0, 20}}, false},
		"a poller joins and leaves them": {[]watcher{{skewed, 6, 13}, {nil, 0, 20}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var scenarios []*teststack.Scenario
			for _, w := range c.watchers {
				scenarios = append(scenarios, teststack.NewScenario(t, 20*time.Minute, func(c *simulator.Config) {
					c.Poller, c.Poll = w.poller, 10*time.Second
					c.Faults.Errors = []simulator.Errors{{Port: c.Fabric.Links[0].A.Port, Counter: schema.PortRcvErrors, From: c.TrafficFrom, Until: c.TrafficUntil, PerSecond: 1}}
					for _, node := range c.Fabric.Nodes {
						c.Faults.Silences = append(c.Faults.Silences,
							simulator.Silence{Node: node.GUID, From: c.Start, Until: c.Start.Add(w.from * time.Minute)},
							simulator.Silence{Node: node.GUID, From: c.Start.Add(w.until * time.Minute), Until: c.Start.Add(time.Hour)})
					}
				}))
			}
			s, p := scenarios[0], running(t)
			p.Load("f", s.Dump, s.AgentMap(), s.Config.Start)
			for at := s.Config.Start; !at.After(s.End); at = at.Add(5 * time.Second) {
				for _, each := range scenarios {
					p.Send("f", each.Simulator, at)
				}
			}
			p.AwaitStored()

			errors := teststack.Numbers[uint64](t, p.Query("SELECT sum(increase) FROM port_errors"))[""]
			if c.exact {
				teststack.RequireSame(t, s.Truth(), teststack.Numbers[uint64](t, p.Query(teststack.TotalsSQL["port_samples, sent"])), "raw rows")
				assert.EqualValues(t, 16*60, errors)
			}
			assert.InDelta(t, 16*60, errors, 10)
			for _, view := range []string{"link_usage", "link_usage_hourly"} {
				got := teststack.Numbers[uint64](t, p.Query(teststack.TotalsSQL[view]))
				for _, port := range ends(s.Config.Fabric) {
					key := teststack.Key(port)
					require.InDelta(t, s.Truth()[key], got[key], float64(oneInterval(s, port)), "%s %s", view, key)
				}
			}
			assert.Equal(t, "false", p.Query("SELECT max(over_capacity) FROM link_usage"))
		})
	}
}
