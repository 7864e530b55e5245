package topology

import "slices"

// findFullLeaves marks the switches with over half the hosts of a typical leaf, which is the one that the median host is on.
func (g switchGraph) findFullLeaves() {
	var sizes []int
	for _, v := range g {
		if v.mayBeLeaf() && !v.spine {
			sizes = append(sizes, slices.Repeat([]int{v.hosts}, v.hosts)...)
		}
	}
	slices.Sort(sizes)
	for _, v := range g {
		v.full = v.labelledTier == 1 || v.mayBeLeaf() && !v.spine && 2*v.hosts > sizes[len(sizes)/2]
	}
}

// leaves returns the switches of tier 1.
func (g switchGraph) leaves() (leaves []*switchVertex) {
	for _, v := range g {
		if v.isLeaf() {
			leaves = append(leaves, v)
			leaves = append(leaves, v.sideSwitches()...)
		}
	}
	return leaves
}

// isLeaf tells a leaf with few hosts, or none today, from a higher switch with a service host.
func (v *switchVertex) isLeaf() bool {
	switch {
	case v.full:
		return true
	case v.spine || v.labelledTier > 1:
		return false
	default:
		return v.sitsLikeFullLeaf() || v.hosts > 0 && !v.sitsLikeHostlessSwitch()
	}
}

// sitsLikeFullLeaf reports whether most of v's neighbours are the higher switches of one full leaf.
func (v *switchVertex) sitsLikeFullLeaf() bool {
	var higher []*switchVertex
	onward := 0
	for _, neighbour := range v.neighbours {
		if neighbour.isDeadEnd() {
			continue
		}
		onward++
		if neighbour.spine || !neighbour.mayBeLeaf() {
			higher = append(higher, neighbour)
		}
	}
	for other, shared := range countNeighbours(higher) {
		if other.full && 2*shared > onward {
			return true
		}
	}
	return false
}

// sitsLikeHostlessSwitch reports whether a switch with no hosts has mostly the same neighbours, as the cores of one plane do.
func (v *switchVertex) sitsLikeHostlessSwitch() bool {
	for other, shared := range countNeighbours(v.neighbours) {
		if other.hosts == 0 && shared > 1 && 2*shared > max(len(v.neighbours), len(other.neighbours)) {
			return true
		}
	}
	return false
}

// sideSwitches returns the switches that reach a spine only through this leaf. They are not above it,
// even if their hosts are off.
func (v *switchVertex) sideSwitches() (sides []*switchVertex) {
	if !slices.ContainsFunc(v.neighbours, func(n *switchVertex) bool { return n.spine }) {
		return nil
	}
	for _, neighbour := range v.neighbours {
		sides = append(sides, v.branchWithoutSpine(neighbour)...)
	}
	return sides
}

// branchWithoutSpine returns the switches that first reaches without passing v, or nil if a spine is among them.
func (v *switchVertex) branchWithoutSpine(first *switchVertex) []*switchVertex {
	branch, seen := []*switchVertex{first}, map[*switchVertex]bool{v: true, first: true}
	for i := 0; i < len(branch); i++ {
		if branch[i].spine || branch[i].labelledTier > 1 {
			return nil
		}
		for _, next := range branch[i].neighbours {
			if !seen[next] {
				seen[next], branch = true, append(branch, next)
			}
		}
	}
	return branch
}
