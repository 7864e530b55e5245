package accuracy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/path"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// routedTree returns largerTree with the simulator's forwarding tables.
func routedTree(t *testing.T) *topology.Fabric {
	t.Helper()
	fabric, routes := teststack.Fabric(t, largerTree.Dump()), &topology.Routes{}
	require.NoError(t, routes.Read("tables", strings.NewReader(simulator.New(simulator.Config{Fabric: fabric, SteadyUtilization: 1}).Tables())))
	fabric.Tables, _ = routes.Match(fabric)
	return fabric
}

// sendersOn returns the sending ports of the four hops between two hosts.
func sendersOn(t *testing.T, fabric *topology.Fabric, src, dst string) (ports []topology.Port) {
	t.Helper()
	found, err := path.Find(routing.New(fabric), src, dst)
	require.NoError(t, err)
	for _, h := range found.Hops {
		ports = append(ports, topology.Port{Node: h.SrcGUID, Number: h.SrcPort})
	}
	require.Len(t, ports, 4)
	return ports
}

func pathAt(t *testing.T, p *teststack.Pipeline, fabric *topology.Fabric, now time.Time, src, dst string) (found *path.Path, text string) {
	t.Helper()
	found, err := path.Query{Snapshot: &topology.Snapshot{FabricName: "f", Fabric: fabric}, Src: src, Dst: dst}.Now(t.Context(), p.Store, now)
	require.NoError(t, err)
	var page strings.Builder
	require.NoError(t, found.Write(&page))
	return found, page.String()
}

func TestPathFindsTheBottleneckAtTheRateThatALinkRunsAtNow(t *testing.T) {
	fabric := routedTree(t)
	slow, fast := topology.Rate{Lanes: 1, Speed: "HDR"}, topology.Rate{Lanes: 4, Speed: "HDR"}
	cases := []struct {
		src, dst string
		// The link retrains this long after the start of the last whole minute, from which path takes the load.
		after time.Duration
		rate  topology.Rate
		// The first hop has 200 Gb/s at 50%, and the second is 80% full at any rate.
		room float64
	}{
		{"cn0001", "cn0064", -9 * time.Minute, slow, 10e9},
		{"cn0009", "cn0063", 45 * time.Second, slow, 10e9},
		{"cn0017", "cn0062", 45 * time.Second, fast, 40e9},
		// These retrain within the minute's first interval, which spans both rates and is stored with one.
		{"cn0025", "cn0053", 5 * time.Second, slow, 10e9},
		{"cn0033", "cn0044", 5 * time.Second, fast, 40e9},
	}
	lastMinute := time.Now().Truncate(time.Minute).Add(-2 * time.Minute)
	now := lastMinute.Add(100 * time.Second)
	p := until(t, now, largerTree.Dump(), func(c *simulator.Config, _ time.Time) {
		c.Start, c.SteadyUtilization, c.Faults.Loads = now.Add(-12*time.Minute), 0.1, map[topology.Port]float64{}
		for _, each := range cases {
			senders := sendersOn(t, fabric, each.src, each.dst)
			c.Faults.Loads[senders[0]], c.Faults.Loads[senders[1]] = 0.5, 0.8
			if each.rate == fast {
				c.Retrainings = append(c.Retrainings, simulator.Retraining{Port: senders[1], At: now.Add(-10 * time.Minute), Rate: slow})
			}
			c.Retrainings = append(c.Retrainings, simulator.Retraining{Port: senders[1], At: lastMinute.Add(each.after), Rate: each.rate})
		}
	})
	for _, each := range cases {
		found, text := pathAt(t, p, fabric, now, each.src, each.dst)
		require.NotNil(t, found.RoomBps, text)
		assert.Equal(t, 2, found.Bottleneck.Number, text)
		assert.Equal(t, each.rate.CapacityBps(), *found.Bottleneck.CapacityBps, text)
		assert.InDelta(t, 0.8, *found.Bottleneck.Utilization, 0.001, text)
		assert.InEpsilon(t, each.room, *found.RoomBps, 0.01, text)
		assert.Empty(t, found.Warnings)
	}
}

func TestPathPromisesNoRoomOnWhatIsDownOrUnseen(t *testing.T) {
	fabric := routedTree(t)
	deadSpine := sendersOn(t, fabric, "cn0001", "cn0064")[2].Node
	// The other pairs' paths must not cross that spine.
	var others []string
	for _, dst := range []string{"cn0057", "cn0058", "cn0059", "cn0060", "cn0061", "cn0062", "cn0063"} {
		if sendersOn(t, fabric, "cn0009", dst)[2].Node != deadSpine {
			others = append(others, dst)
		}
	}
	for _, source := range []string{"poller", "agents"} {
		t.Run(source, func(t *testing.T) {
			var now time.Time
			p := untilNow(t, largerTree.Dump(), func(c *simulator.Config, at time.Time) {
				sources[source](c)
				now, c.Start, c.SteadyUtilization = at, at.Add(-10*time.Minute), 0.4
				c.Faults.PowerOffs = []simulator.PowerOff{{Node: deadSpine, From: at.Add(-25 * time.Second)}}
				c.Faults.Outages = []simulator.Outage{{Port: portAt(c, others[0]+" mlx5_0", 1), From: at.Add(-25 * time.Second)}}
				for _, name := range []string{"leaf03", "cn0017 mlx5_0"} {
					c.Faults.Silences = append(c.Faults.Silences, simulator.Silence{Node: guidOf(c, name), From: at.Add(-6 * time.Minute), Until: at.Add(time.Hour)})
				}
			})
			withoutTables := teststack.Fabric(t, largerTree.Dump())
			for _, broken := range []struct {
				fabric   *topology.Fabric
				src, dst string
			}{{fabric, "cn0001", "cn0064"}, {fabric, "cn0009", others[0]}, {withoutTables, "cn0009", others[0]}} {
				found, text := pathAt(t, p, broken.fabric, now, broken.src, broken.dst)
				assert.True(t, found.Broken, text)
				assert.Nil(t, found.Bottleneck)
				assert.NotContains(t, text, "room")
				assert.Contains(t, text, "The path is broken.\nDown or missing: ")

				// The map asks about a minute, in a part of which the link may have carried traffic.
				query := path.Query{Snapshot: &topology.Snapshot{FabricName: "f", Fabric: broken.fabric}, Src: broken.src, Dst: broken.dst}
				for ago, isBroken := range map[time.Duration]bool{0: true, 2 * time.Minute: false} {
					minute := now.Add(-ago).Truncate(time.Minute)
					found, err := query.During(t.Context(), p.Store, timerange.Range{From: minute, Until: minute.Add(time.Minute)})
					require.NoError(t, err)
					assert.Equal(t, isBroken, found.Broken, ago)
					assert.Equal(t, isBroken, found.RoomBps == nil, ago)
				}
			}

			found, text := pathAt(t, p, fabric, now, "cn0017", others[1])
			assert.False(t, found.Broken)
			assert.Nil(t, found.RoomBps)
			assert.Contains(t, text, "Not measured, so perhaps full or down: cn0017 mlx5_0 [1] → leaf03 [1].")

			found, text = pathAt(t, p, withoutTables, now, "cn0001", "cn0064")
			assert.False(t, found.Broken)
			assert.Contains(t, text, "Down or missing, and so left out: leaf01")
			require.Len(t, found.Links, 1+6+6+1, "two cables to each of three spines")
			assert.InDelta(t, 1.0/6, found.Links[1].Share, 1e-9)
			assert.InEpsilon(t, 120e9, *found.RoomBps, 0.01)
		})
	}
}
