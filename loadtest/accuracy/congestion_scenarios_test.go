package accuracy_test

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// The detector's constants were chosen on seeds 1 to 3. Those from 101 on are kept for scoring it.
var (
	firstJamSeed = flag.Uint64("first-jam-seed", 101, "the first seed to score the roots of congestion on")
	jamSeeds     = flag.Uint64("jam-seeds", 0, "how many seeds to score them on, on every fabric; 0 is one seed on the made-up ones")
)

const (
	jammedMinutes = 5
	// A root must be named if some port truly waited behind it for mustName, which is congested_share of a minute.
	// A link is rightly named from mayName on. Any other is a victim, or had no part in it.
	mustName, mayName = 6 * time.Second, 600 * time.Millisecond
)

// jammedFabric has the sizes of the ordinary jobs, and how many jams are tried on the hosts that those leave.
type jammedFabric struct {
	name     string
	find     func(testing.TB) (dump string, tables []string)
	jobSizes []int
	jams     int
}

// taperedTree has twice as much capacity to its hosts as to its spines.
var taperedTree = simulator.FatTree{Leaves: 8, Spines: 4, HostsPerLeaf: 8, Cables: 1, Rate: "4xHDR"}

var jammedFabrics = []jammedFabric{
	{"tapered tree", generated(taperedTree), []int{8, 6, 5, 4}, 6},
	{"3-level fat tree", madeUp("fat-tree-3"), []int{8, 6, 5, 4}, 6},
	{"torus", madeUp("torus-lmc2"), []int{3, 2}, 3},
	{"avakas", realSite("avakas"), []int{48, 32, 24, 16, 16, 8}, 9},
	// With no sizes, nine hosts in ten have ordinary jobs, and some links are nearly full without any jam.
	{"busy avakas", realSite("avakas"), nil, 3},
}

func generated(tree simulator.FatTree) func(testing.TB) (string, []string) {
	return func(tb testing.TB) (string, []string) {
		fabric, err := tree.Fabric()
		require.NoError(tb, err)
		return testfiles.Write(tb, "dump", tree.Dump()), []string{testfiles.Write(tb, "tables", simulator.New(simulator.Config{Fabric: fabric}).Tables())}
	}
}

// scenario takes the kinds of jam in turn. One in three lasts, and the others come and go at any second.
// The minutes to score begin at from.
func (f jammedFabric) scenario(tb testing.TB, name string, adaptive bool, seed uint64, from time.Time) (topology.Update, simulator.Config) {
	tb.Helper()
	update := topology.Update{FabricName: name, ValidFrom: from.Add(-time.Hour), Adaptive: &adaptive}
	update.Dump, update.Routes = readFabric(tb, f.find)
	proposal, err := update.Propose(nil)
	require.NoError(tb, err)

	config := simulator.Config{
		Fabric: proposal.Snapshot.Fabric, Seed: seed, Start: from.Add(-30 * time.Second), Poll: 10 * time.Second,
		JobSizes: f.jobSizes, Adaptive: adaptive, Poller: &simulator.Poller{Fabric: name},
	}
	random := rand.New(rand.NewPCG(seed, 0))
	kinds := []simulator.JamKind{simulator.Oversubscription, simulator.Incast, simulator.SlowReceiver}
	for i := range f.jams {
		jam := simulator.Jam{Kind: kinds[i%3]}
		if (i+i/3+int(seed))%3 != 0 {
			jam.From = from.Add(time.Duration(random.IntN(60*(jammedMinutes-1))) * time.Second)
			jam.Until = jam.From.Add(time.Duration(20+random.IntN(160)) * time.Second)
		}
		config.Jams = append(config.Jams, jam)
	}
	return update, config
}

func TestNoJammedLinkSendsAndWaitsForMoreThanAllTheTime(t *testing.T) {
	from := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	until := from.Add(jammedMinutes * time.Minute)
	_, config := jammedFabrics[0].scenario(t, "f", false, 1, from)
	source, busiest := simulator.New(config), 0.0
	for _, link := range config.Fabric.Links {
		for _, ends := range link.Directions() {
			sending := float64(source.Bytes(ends[0], from, until)) * 8 / float64(link.Rate.CapacityBps())
			busiest = max(busiest, (sending+source.Waited(ends[0], from, until).Seconds())/until.Sub(from).Seconds())
		}
	}
	assert.InDelta(t, 0.99, busiest, 0.015)
	assert.GreaterOrEqual(t, len(source.Roots(from, until)), 5)
}
