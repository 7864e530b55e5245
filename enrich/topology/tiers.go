package topology

import (
	"math"
	"slices"
)

// switchGraph is the fabric's switches: how many host adapters each has, and its neighbours.
type switchGraph map[GUID]*switchVertex

type switchVertex struct {
	node       *Node
	hosts      int
	neighbours []*switchVertex
	// full marks a switch that is a leaf beyond doubt, as one with many hosts is.
	full bool
}

// assignTiers numbers the switches by their distance from the leaves, which are tier 1.
// Every other node is tier 0, and so is a switch that no host can reach.
func assignTiers(fabric *Fabric) {
	graph := newSwitchGraph(fabric)
	graph.numberFromLeaves()
	// Hosts that seem to sit above the cores are in a small pod of their own.
	const coreTier = 3
	for _, vertex := range graph {
		vertex.full = vertex.full || vertex.hosts > 0 && vertex.node.Tier > coreTier
	}
	graph.numberFromLeaves()
}

func (g switchGraph) numberFromLeaves() {
	var frontier []*switchVertex
	for _, vertex := range g {
		if vertex.node.Tier = 0; vertex.isLeaf() {
			frontier = append(frontier, vertex)
		}
	}
	for _, leaf := range frontier {
		leaf.node.Tier = 1
	}
	for ; len(frontier) > 0; frontier = frontier[1:] {
		for _, neighbour := range frontier[0].neighbours {
			if neighbour.node.Tier == 0 {
				neighbour.node.Tier = min(frontier[0].node.Tier, math.MaxUint8-1) + 1
				frontier = append(frontier, neighbour)
			}
		}
	}
}

func newSwitchGraph(fabric *Fabric) switchGraph {
	graph := switchGraph{}
	for i := range fabric.Nodes {
		if node := &fabric.Nodes[i]; node.Kind == Switch {
			graph[node.GUID] = &switchVertex{node: node}
		}
	}
	for _, link := range fabric.Links {
		a, b := graph[link.A.Node], graph[link.B.Node]
		switch {
		case link.Kind == HostLink && a != nil:
			a.hosts++
		case link.Kind == HostLink && b != nil:
			b.hosts++
		case link.Kind == SwitchLink && a != b && !slices.Contains(a.neighbours, b):
			a.neighbours, b.neighbours = append(a.neighbours, b), append(b.neighbours, a)
		}
	}
	// The typical leaf is the one that the median host is on.
	var sizes []int
	for _, vertex := range graph {
		for range vertex.hosts {
			sizes = append(sizes, vertex.hosts)
		}
	}
	slices.Sort(sizes)
	for _, vertex := range graph {
		vertex.full = vertex.hosts > 0 && 2*vertex.hosts > sizes[len(sizes)/2]
	}
	return graph
}

// isLeaf tells a leaf with few hosts, or none today, from a higher switch with a service host.
func (v *switchVertex) isLeaf() bool {
	switch {
	case v.full || v.sitsLike(func(other *switchVertex) bool { return other.full }):
		return true
	case v.hosts == 0:
		return false
	default:
		return !v.joinsLeaves() && !v.sitsLike(func(other *switchVertex) bool { return other.hosts == 0 })
	}
}

// sitsLike reports whether some other switch that matches is cabled to all of v's neighbours.
func (v *switchVertex) sitsLike(matches func(*switchVertex) bool) bool {
	if len(v.neighbours) == 0 {
		return false
	}
	return slices.ContainsFunc(v.neighbours[0].neighbours, func(other *switchVertex) bool {
		lacks := func(neighbour *switchVertex) bool { return !slices.Contains(other.neighbours, neighbour) }
		return other != v && matches(other) && !slices.ContainsFunc(v.neighbours, lacks)
	})
}

// joinsLeaves reports whether v is cabled to several leaves of a tree. In a torus or a dragonfly,
// leaves are cabled to each other, and a switch between them is one more.
func (v *switchVertex) joinsLeaves() bool {
	leaves := 0
	for _, neighbour := range v.neighbours {
		if neighbour.full && !slices.ContainsFunc(neighbour.neighbours, func(next *switchVertex) bool { return next.full }) {
			leaves++
		}
	}
	return leaves >= 2
}
