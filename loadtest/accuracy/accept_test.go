package accuracy_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func TestAcceptEndsDegradedUntilTheLinkFallsLower(t *testing.T) {
	// Two links are slow in the dump and at their ports: one on a single lane, and one beside a faster cable of its segment.
	dump := teststack.SmallTree.Dump()
	fabric := teststack.Fabric(t, dump)
	id := func(name string) string {
		return strings.TrimPrefix(guidOf(&simulator.Config{Fabric: fabric}, name).String(), "0x")
	}
	for end, rate := range map[string]string{
		id("cn0005 mlx5_0") + `"\[1\]`: "1xHDR", id("leaf02") + `"\[1\]`: "1xHDR", id("leaf01") + `"\[5\]`: "4xEDR", id("spine01") + `"\[1\]`: "4xEDR",
	} {
		dump = regexp.MustCompile("("+end+".*)4xHDR").ReplaceAllString(dump, "${1}"+rate)
	}
	start := time.Now().Truncate(time.Second).Add(-6 * time.Minute)
	s := teststack.NewScenario(t, 0, func(c *simulator.Config) {
		*c = simulator.Config{Fabric: teststack.Fabric(t, dump), Seed: 1, Start: start, Poll: 20 * time.Second, Poller: &simulator.Poller{Fabric: "f"}}
		// These two have EDR cables on HDR ports, which no sweep has seen.
		edr := topology.Rate{Lanes: 4, Speed: "EDR"}
		c.Faults.Rates = map[topology.Port]topology.Rate{portAt(c, "leaf03", 1): edr, portAt(c, "leaf04", 1): edr}
		c.Retrainings = []simulator.Retraining{{Port: portAt(c, "leaf03", 1), At: start.Add(5 * time.Minute), Rate: topology.Rate{Lanes: 4, Speed: "FDR"}}}
	})
	s.Dump, s.End = dump, start.Add(4*time.Minute)
	p := running(t)
	p.Play("f", s)
	require.NoError(t, p.Store.SetThreshold(t.Context(), "silent_seconds", new(3600.0)))
	accept := func(args ...string) string {
		return teststack.Ibscope(t, "topology", "accept").With(args...).With(p.Flags("clickhouse")...).Succeeds()
	}
	const degradedSQL = "SELECT evidence FROM link_health WHERE finding = 'degraded' ORDER BY 1"

	found := findings(t, p)
	require.Len(t, found, 4)
	for _, f := range found {
		_, command, named := strings.Cut(f.NextStep, `"ibscope topology accept `)
		require.True(t, named, f.NextStep)
		if f.Name != "leaf04" {
			assert.Contains(t, accept(strings.Fields(strings.TrimSuffix(command, `"`))...), "rate_accepted", f.Evidence)
		}
	}
	assert.Contains(t, accept("--fabric=f", "leaf03"), "unchanged", "its other links are not slow")
	sweep(t, p, "f", strings.ReplaceAll(dump, "cn0016", "login"))
	assert.Equal(t, "50\n100\n100", p.Query("SELECT intDiv(accepted_bps, 1000000000) FROM links WHERE accepted_bps > 0 ORDER BY 1"))

	p.Send("f", s.Simulator, start.Add(6*time.Minute))
	p.AwaitStored()
	assert.Equal(t, "The link runs at 100 Gb/s (4xEDR), and both ends have 4xHDR enabled\n"+
		"The link runs at 54.5 Gb/s (4xFDR), and both ends have 4xHDR enabled. It was accepted at 100 Gb/s", p.Query(degradedSQL))

	// An older binary leaves the column out.
	p.Query("INSERT INTO snapshots SELECT * REPLACE (id + 1 AS id, [] AS accepted_bps) FROM snapshots ORDER BY id DESC LIMIT 1")
	assert.Equal(t, "32\t0", p.Query("SELECT count(), count(accepted_bps) FROM links"))
	assert.Equal(t, 4, strings.Count(accept("--fabric=f"), "rate_accepted"))
	assert.Empty(t, p.Query(degradedSQL))
}
