package topology

import (
	"cmp"
	"slices"
)

// findSpines marks the switches that join leaves. Their own hosts, such as storage, do not make them leaves.
func (g switchGraph) findSpines() {
	finder := newSpineFinder(g)
	// The clearest spines go first, so that their leaves are not taken for spines above side switches.
	byReach := slices.SortedStableFunc(slices.Values(g), func(a, b *switchVertex) int { return cmp.Compare(finder.reach[b], finder.reach[a]) })
	isUnderSpine := map[*switchVertex]bool{}
	for _, v := range byReach {
		leaves := finder.leavesUnder(v)
		v.spine = v.labelledTier == 2 || v.labelledTier == 0 && !isUnderSpine[v] && v.isSpineOf(leaves)
		for _, leaf := range leaves {
			isUnderSpine[leaf] = isUnderSpine[leaf] || v.spine
		}
	}
}

func (v *switchVertex) mayBeLeaf() bool {
	return v.labelledTier == 1 || v.labelledTier == 0 && v.hosts > 0
}

func (v *switchVertex) isDeadEnd() bool { return len(v.neighbours) == 1 }

func (v *switchVertex) isSpineOf(leaves []*switchVertex) bool {
	if len(leaves) == 2 {
		// The middle one of three chained leaves looks the same, but has about as many hosts as they.
		return isClearlyLess(v.hosts, max(leaves[0].hosts, leaves[1].hosts))
	}
	return len(leaves) > 2
}

// isClearlyLess asks for a third less, since the switches of one tier differ by a few hosts too.
func isClearlyLess(a, b int) bool { return a < b && 3*a <= 2*b }

type spineFinder struct {
	// served is each switch's neighbours that may be leaves.
	served map[*switchVertex][]*switchVertex
	// reach is their number times their hosts. Leaves and spines are cabled alike, so this is what
	// tells them apart: the leaves are more, and have more hosts.
	reach map[*switchVertex]int
}

func newSpineFinder(g switchGraph) spineFinder {
	f := spineFinder{served: map[*switchVertex][]*switchVertex{}, reach: map[*switchVertex]int{}}
	ownReach := map[*switchVertex]int{}
	for _, v := range g {
		hosts := 0
		for _, neighbour := range v.neighbours {
			if neighbour.mayBeLeaf() {
				f.served[v], hosts = append(f.served[v], neighbour), hosts+neighbour.hosts
			}
		}
		ownReach[v] = len(f.served[v]) * hosts
	}
	// Each switch takes the median of its peers, so a side switch or a lost cable does not set it apart from them.
	for _, v := range g {
		var reaches []int
		for peer := range f.peersOf(v) {
			reaches = append(reaches, ownReach[peer])
		}
		slices.Sort(reaches)
		f.reach[v] = reaches[len(reaches)/2]
	}
	return f
}

// leavesUnder returns the neighbours that would be v's leaves if it were a spine.
func (f spineFinder) leavesUnder(v *switchVertex) (leaves []*switchVertex) {
	peers := f.peersOf(v)
	hasHigher := slices.ContainsFunc(v.neighbours, func(n *switchVertex) bool { return f.reach[n] >= f.reach[v] && !peers[n] })
	for _, neighbour := range f.served[v] {
		isSideSwitch := neighbour.isDeadEnd() && hasHigher
		if isClearlyLess(f.reach[neighbour], f.reach[v]) && !isSideSwitch && hangsUnder(neighbour, peers) {
			leaves = append(leaves, neighbour)
		}
	}
	return leaves
}

// peersOf returns the switches that serve mostly the same leaves as v, and v itself.
func (f spineFinder) peersOf(v *switchVertex) map[*switchVertex]bool {
	peers := map[*switchVertex]bool{v: true}
	for other, shared := range countNeighbours(f.served[v]) {
		if 2*shared > max(len(f.served[v]), len(f.served[other])) {
			peers[other] = true
		}
	}
	return peers
}

// hangsUnder reports whether most of a switch's ways onward lead to these spines. In a torus or a
// dragonfly they never do.
func hangsUnder(v *switchVertex, spines map[*switchVertex]bool) bool {
	toSpines, toOthers := 0, 0
	for _, neighbour := range v.neighbours {
		if spines[neighbour] {
			toSpines++
		} else if !neighbour.isDeadEnd() {
			toOthers++
		}
	}
	return toSpines > toOthers
}

// countNeighbours returns how many of these switches each switch is cabled to.
func countNeighbours(switches []*switchVertex) map[*switchVertex]int {
	counts := map[*switchVertex]int{}
	for _, v := range switches {
		for _, neighbour := range v.neighbours {
			counts[neighbour]++
		}
	}
	return counts
}
