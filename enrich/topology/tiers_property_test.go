package topology_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
)

// cabling is a made-up fabric: pairs of node names. A name starts with what the node was built as.
type cabling [][2]string

func builtTier(name string) uint8 {
	kind, _, _ := strings.Cut(name, "-")
	return map[string]uint8{"leaf": 1, "side": 1, "spine": 2, "core": 3}[kind]
}

func (c *cabling) join(a, b string) { *c = append(*c, [2]string{a, b}) }

func (c *cabling) addHosts(to string, count int) {
	for range count {
		c.join(to, fmt.Sprintf("host-%d", len(*c)))
	}
}

// dump prints the cables that are kept in the -p form. Leaving one out moves no other.
func (c cabling) dump(keep func(cable [2]string) bool) string {
	var text strings.Builder
	ids, ports := map[string]int{}, map[string]int{}
	end := func(name string) string {
		if ids[name] == 0 {
			ids[name] = len(ids) + 1
		}
		ports[name]++
		kind := "SW"
		if builtTier(name) == 0 {
			kind = "CA"
		}
		return fmt.Sprintf("%s %d %d 0x%x", kind, ids[name], ports[name], ids[name])
	}
	for _, cable := range c {
		if a, b := end(cable[0]), end(cable[1]); keep(cable) {
			fmt.Fprintf(&text, "%s 4x HDR - %s ( '%s' - '%s' )\n", a, b, cable[0], cable[1])
			fmt.Fprintf(&text, "%s 4x HDR - %s ( '%s' - '%s' )\n", b, a, cable[1], cable[0])
		}
	}
	return text.String()
}

func everyCable([2]string) bool { return true }

// oddFatTree makes a tree of two or three tiers, with any of the oddities that real sites have.
func oddFatTree(random *rand.Rand) (c cabling) {
	between := func(least, most int) int { return least + random.IntN(most-least+1) }
	sometimes := func() bool { return random.IntN(2) == 0 }
	pods, spines, hosts := between(1, 4), between(2, 4), between(6, 12)
	storage, coreHosts := sometimes(), sometimes()
	for pod := range pods {
		leaves := between(spines+3, spines+6)
		leaf := func(i int) string { return fmt.Sprintf("leaf-%d-%d", pod, i) }
		lostUplink := between(-leaves, leaves-1)
		for s := range spines {
			spine := fmt.Sprintf("spine-%d-%d", pod, s)
			for i := range leaves {
				if i != lostUplink || s > 0 {
					c.join(spine, leaf(i))
				}
			}
			for core := 0; core < 2 && pods > 1; core++ {
				c.join(spine, fmt.Sprintf("core-%d-%d", s, core))
			}
			if storage {
				c.addHosts(spine, between(0, hosts))
			}
		}
		// The first leaf may be nearly empty, or have all its hosts off.
		c.addHosts(leaf(0), []int{0, 1, hosts}[random.IntN(3)])
		for i := 1; i < leaves; i++ {
			c.addHosts(leaf(i), between(hosts-2, hosts))
		}
		side := func(name string, hosts int, to ...string) string {
			name = fmt.Sprintf("side-%d-%s", pod, name)
			for _, other := range to {
				c.join(name, other)
			}
			c.addHosts(name, hosts)
			return name
		}
		if sometimes() {
			side("alone", between(0, hosts), leaf(between(0, leaves-1)))
		}
		if sometimes() {
			side("second", between(1, hosts), side("first", between(0, hosts), leaf(between(1, leaves-1))))
		}
		if sometimes() {
			side("twice", between(1, hosts), leaf(1), leaf(2))
		}
		if sometimes() {
			c.join(leaf(3), leaf(4))
		}
	}
	if pods > 1 && coreHosts {
		c.addHosts("core-0-0", between(1, 2))
	}
	return c
}

func requireBuiltTiers(t *testing.T, fabric *topology.Fabric, when string) {
	t.Helper()
	for _, node := range fabric.Nodes {
		require.EqualValues(t, builtTier(node.Name), node.Tier, "%s, %s", node.Name, when)
	}
}

func TestTiersOfTheReportedFabrics(t *testing.T) {
	requireTiers(t, whole(t, readCase(t, "tiers-edge-switch.txt")), "leaf|edge", "spine")
	requireTiers(t, whole(t, readCase(t, "tiers-storage-on-spines.txt")), "leaf", "spine")
}

func TestTiersOfOddFatTrees(t *testing.T) {
	for seed := range uint64(300) {
		tree := oddFatTree(rand.New(rand.NewPCG(seed, 1)))
		requireBuiltTiers(t, whole(t, tree.dump(everyCable)), fmt.Sprint("seed ", seed))
	}
}

func TestLeavesWithNoSpineAreAllLeaves(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		// These are chains, rings, meshes and tori.
		width, height, wraps := 2+random.IntN(5), 1+random.IntN(5), random.IntN(2) == 0
		name := func(x, y int) string { return fmt.Sprintf("leaf-%d-%d", x%width, y%height) }
		var grid cabling
		for x := range width {
			for y := range height {
				grid.addHosts(name(x, y), 7+random.IntN(3))
				if wraps || x+1 < width {
					grid.join(name(x, y), name(x+1, y))
				}
				if wraps || y+1 < height {
					grid.join(name(x, y), name(x, y+1))
				}
			}
		}
		requireBuiltTiers(t, whole(t, grid.dump(everyCable)), fmt.Sprint(width, height, wraps))
	}
}

func TestTiersStayPutThroughOutages(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 3))
		tree := oddFatTree(random)
		stored := propose(t, tree.dump(everyCable), nil).Snapshot
		for step := range 4 {
			// What is off changes at each step, so part of it returns. Storage on the spines stays on.
			share, isOff := random.Float64(), map[string]bool{}
			for _, cable := range tree {
				isOff[cable[1]] = builtTier(cable[0]) == 1 && random.Float64() < share || random.IntN(20) == 0
			}
			text := tree.dump(func(cable [2]string) bool {
				isSideCable := builtTier(cable[0]) == builtTier(cable[1])
				return isSideCable || !isOff[cable[0]] && !isOff[cable[1]] && random.IntN(10) > 0
			})
			update := topology.Update{Dump: readDump(t, text), Force: true, ValidFrom: time.UnixMilli(1)}
			proposal, err := update.Propose(stored)
			require.NoError(t, err)
			when := fmt.Sprintf("seed %d, step %d", seed, step)
			stored = proposal.Snapshot
			requireBuiltTiers(t, stored.Fabric, when)

			accepted := stored.Accept(func(topology.Link) bool { return true }, time.UnixMilli(2)).Snapshot
			requireBuiltTiers(t, accepted.Fabric, when+", accepted")
			require.Nil(t, propose(t, text, accepted).Snapshot, when)
		}
	}
}

func TestStoredTiersGiveWayToBetterEvidence(t *testing.T) {
	text := readCase(t, "tiers-storage-on-spines.txt")
	released := propose(t, text, nil).Snapshot
	released.Fabric.TieredLinks = 0
	named(t, released.Fabric, "spine0").Tier = 1
	requireTiers(t, propose(t, text, released).Snapshot.Fabric, "leaf", "spine")

	var tree cabling
	for _, spine := range []string{"spine-0", "spine-1"} {
		tree.addHosts(spine, 2)
		for _, leaf := range []string{"leaf-0", "leaf-1", "leaf-2"} {
			tree.join(spine, leaf)
		}
	}
	onlyStorage := slices.Clone(tree)
	for _, leaf := range []string{"leaf-0", "leaf-1", "leaf-2"} {
		tree.addHosts(leaf, 4)
	}
	first := propose(t, onlyStorage.dump(everyCable), nil).Snapshot
	require.EqualValues(t, 1, named(t, first.Fabric, "spine-0").Tier, "such a dump cannot tell")
	requireBuiltTiers(t, propose(t, tree.dump(everyCable), first).Snapshot.Fabric, "once the hosts are on")
}
