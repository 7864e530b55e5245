package accuracy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func TestAFabricWithPlanes(t *testing.T) {
	var now time.Time
	p := untilNow(t, testfiles.PlaneTree{}.Dump(), func(c *simulator.Config, at time.Time) {
		now, c.Start, c.SteadyUtilization = at, at.Add(-10*time.Minute), 0.25
		c.Faults.Loads = map[topology.Port]float64{portAt(c, "gpu1 mlx5_0", 3): 0.5}
		c.Faults.Outages = []simulator.Outage{{Port: portAt(c, "gpu4 mlx5_0", 1), From: at.Add(-5 * time.Minute)}}
	})
	assert.Equal(t, []string{"link_down leaf2/U1"}, kindsAndNames(t, p))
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
}
