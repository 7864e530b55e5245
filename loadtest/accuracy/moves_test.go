package accuracy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

func TestAMovedCableIsAFindingUntilAccepted(t *testing.T) {
	p := teststack.New(t)
	sweepOf := func(cables ...string) {
		sweep(t, p, "f", testfiles.DumpOf(append(cables, "x hca:1 - leaf:5", "y hca:1 - leaf:6", "z hca:1 - leaf:7", "leaf:10 - spine:2")...))
	}
	moves := func() string {
		return p.Query(`SELECT severity, finding, name, port, peer_name, peer_port, evidence, extract(next_step, '"ibscope (.*)"')
			FROM link_health WHERE finding != 'unwatched' ORDER BY name`)
	}
	sweepOf("a hca:1 - leaf:1", "b hca:1 - leaf:2", "leaf:9 - spine:1")
	sweepOf("a hca:1 - leaf:1", "b hca:1 - leaf:2")
	sweepOf("b hca:1 - leaf:1", "leaf:8 - spine:7")

	var found []string
	for line := range strings.Lines(moves()) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		found = append(found, strings.Join(cells[:7], " "))
		teststack.Ibscope(t, strings.Fields(cells[7])...).With(p.Flags("clickhouse")...).Succeeds()
	}
	assert.Equal(t, []string{
		"warning cable_moved a hca 1 leaf 1 The cable has not been found since another took its port",
		"warning cable_moved b hca 1 leaf 1 The cable has moved. It was b hca [1] - leaf [2]",
		"warning cable_moved leaf 8 spine 7 The cable has moved. It was leaf [9] - spine [1]",
	}, found)
	sweepOf("b hca:1 - leaf:1", "leaf:8 - spine:7")
	assert.Empty(t, moves())
}

func TestVerifyFindsErrorsFromBeforeTheFirstSample(t *testing.T) {
	start := time.Now().Truncate(time.Second).Add(-2 * time.Minute)
	p := teststack.New(t)
	worker := p.StartWorker()
	for fabric, poller := range map[string]*simulator.Poller{"agents": nil, "polled": {Fabric: "polled"}} {
		s := teststack.NewScenarioFrom(t, start, time.Minute, func(c *simulator.Config) {
			c.Poller, c.TrafficFrom, c.TrafficUntil = poller, time.Time{}, time.Time{}
			c.Faults.Errors = []simulator.Errors{{
				Port: portAt(c, "leaf02", 6), Counter: schema.SymbolErrorCounter,
				From: start.Add(-24 * time.Hour), Until: start.Add(-24*time.Hour + 40_000*time.Second), PerSecond: 1,
			}}
		})
		p.Play(fabric, s)
	}
	worker.Stop() // It saves a checkpoint.
	require.Equal(t, "0", p.Query("SELECT count() FROM port_errors"), "no counter rose")

	plan := testfiles.Write(t, "plan.txt", teststack.SmallTree.Dump())
	// Both snapshots are newer than this sweep, as after a load of labels.
	p.Query("INSERT INTO topology_sweeps (fabric, time, every_s) VALUES ('polled', now() - INTERVAL 5 HOUR, 60)")
	for fabric, doubt := range map[string]string{"agents": "since no sweep has confirmed the snapshot", "polled": "changes in the last 5 h,"} {
		said := teststack.Ibscope(t, "topology", "verify", "--fabric", fabric, plan).With(p.Flags("clickhouse")...).Fails()
		assert.Contains(t, said, "FAILED: 1 port with old errors.")
		assert.Contains(t, said, "leaf02 [6] has SymbolErrorCounter 40000, on its link to spine01 [4]")
		assert.NotContains(t, said, "Not checked: old errors")
		assert.Contains(t, said, doubt)
	}
}
