package accuracy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func TestAFabricWithPlanes(t *testing.T) {
	var now time.Time
	p := untilNow(t, testfiles.PlaneTree{}.Dump(), func(c *simulator.Config, at time.Time) {
		now, c.Start, c.SteadyUtilization = at, at.Add(-10*time.Minute), 0.25
		c.Faults.Loads = map[topology.Port]float64{portAt(c, "gpu1 mlx5_0", 3): 0.5}
		c.Faults.Outages = []simulator.Outage{{Port: portAt(c, "gpu4 mlx5_0", 1), From: at.Add(-5 * time.Minute)}}
		// A bad cable takes all its planes down together, as a reboot does with a host's several cables.
		for plane := uint8(1); plane <= 4; plane++ {
			flap(c, portAt(c, "gpu3 mlx5_0", plane), at.Add(-9*time.Minute), 3)
		}
	})
	assert.ElementsMatch(t, []string{
		"link_down leaf2/U1", "link_flapping leaf2/U1", "link_flapping leaf2/U2", "link_flapping leaf2/U3", "link_flapping leaf2/U4",
	}, kindsAndNames(t, p))
	stored, err := p.Store.SnapshotAt(t.Context(), "f", now)
	require.NoError(t, err)

	// The traffic is spread evenly, so the fullest plane sets the room in all.
	found, text := pathAt(t, p, stored.Fabric, now, "gpu1", "gpu3")
	require.NotNil(t, found.RoomBps, text)
	assert.InEpsilon(t, 4*100e9, *found.RoomBps, 0.01, text)
	assert.Equal(t, "leaf1/U3", found.Bottleneck.DstName)
	assert.Empty(t, found.Warnings)

	found, text = pathAt(t, p, stored.Fabric, now, "gpu2", "gpu4")
	require.NotNil(t, found.RoomBps, text)
	assert.InEpsilon(t, 3*150e9, *found.RoomBps, 0.01, text)
	assert.Contains(t, text, "Down or missing, and so left out: leaf2/U1 [2] → gpu4 mlx5_0 [1].")

	// A host with one cable may be off, but its cable may as well be pulled.
	for _, dump := range []string{testfiles.PlaneTree{}.Dump(), testfiles.WithoutLines(testfiles.PlaneTree{}.Dump(), "gpu1")} {
		sweep(t, p, "unplugged", dump)
	}
	assert.Equal(t, "link_missing\t4\tThe last sweep did not find the link; with one link, a host that is off looks the same",
		p.Query("SELECT finding, count(), evidence FROM link_health WHERE fabric = 'unplugged' AND severity = 'warning' GROUP BY ALL"))
}

func sweep(t *testing.T, p *teststack.Pipeline, fabric, text string) {
	t.Helper()
	dump, err := topology.ReadDump("dump", strings.NewReader(text))
	require.NoError(t, err)
	_, err = p.Store.LoadTopology(t.Context(), topology.Update{FabricName: fabric, ValidFrom: time.Now(), Dump: dump, KeepMissing: true})
	require.NoError(t, err)
}
