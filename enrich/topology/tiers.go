package topology

import (
	"cmp"
	"math"
	"slices"
)

// assignTiers numbers the switches by their distance from the leaves, which are tier 1, unless a label
// gives their tier. Every other node is tier 0, and so is a switch that no host can reach.
func assignTiers(fabric *Fabric) {
	// A fabric that has lost links says less about its shape than it did before.
	if len(fabric.Links) < fabric.TieredLinks {
		return
	}
	fabric.TieredLinks = len(fabric.Links)
	chips := fabric.chipsBySwitch()
	graph := newSwitchGraph(fabric, chips)
	graph.findSpines()
	graph.findFullLeaves()
	graph.numberFromLeaves()
	// Hosts that seem to sit above the cores are in a small pod of their own.
	const coreTier = 3
	for _, v := range graph {
		v.full = v.full || v.hosts > 0 && v.node.Tier > coreTier && v.labelledTier == 0 && !v.spine
	}
	graph.numberFromLeaves()
	// A plane that no host is in still has its place in its switch.
	for _, own := range chips {
		highest := slices.MaxFunc(own, func(a, b *Node) int { return cmp.Compare(a.Tier, b.Tier) }).Tier
		for _, chip := range own {
			chip.Tier = cmp.Or(chip.Tier, highest)
		}
	}
}

// inheritTiers takes over the earlier tiers, unless a switch is new, has a new cable that does not fit
// them, or is labelled differently. They then last until the fabric has as many links as it had.
func (f *Fabric) inheritTiers(earlier *Fabric) {
	for _, node := range f.Nodes {
		if node.Kind == Switch && (earlier.Node(node.GUID) == nil || f.labelledTier(node.GUID) != earlier.labelledTier(node.GUID)) {
			return
		}
	}
	oldPeers := earlier.peers()
	for _, link := range f.Links {
		if link.Kind != SwitchLink || oldPeers[link.A.Port] == link.B.Port {
			continue
		}
		if step := int(earlier.Node(link.A.Node).Tier) - int(earlier.Node(link.B.Node).Tier); step != 1 && step != -1 {
			return
		}
	}
	f.TieredLinks = earlier.TieredLinks
	for i := range f.Nodes {
		if node := &f.Nodes[i]; node.Kind == Switch {
			node.Tier = earlier.Node(node.GUID).Tier
		}
	}
}

// switchGraph is the fabric's switches: how many host adapters each has, and its neighbours.
type switchGraph []*switchVertex

type switchVertex struct {
	node       *Node
	hosts      int
	neighbours []*switchVertex
	// labelledTier is 0 unless the site gives the tier.
	labelledTier uint8
	// spine marks a switch that leaves hang under, whatever hosts it has itself.
	spine bool
	// full marks a switch that is a leaf beyond doubt, as one with many hosts is.
	full bool
}

// newSwitchGraph leaves out the links between the chips of one switch, which say nothing of tiers.
func newSwitchGraph(fabric *Fabric, chips map[string][]*Node) (graph switchGraph) {
	byGUID := map[GUID]*switchVertex{}
	for i := range fabric.Nodes {
		if node := &fabric.Nodes[i]; node.Kind == Switch {
			byGUID[node.GUID] = &switchVertex{node: node, labelledTier: fabric.labelledTier(node.GUID)}
			graph = append(graph, byGUID[node.GUID])
		}
	}
	switchOf := map[GUID]string{}
	for name, own := range chips {
		for _, chip := range own {
			switchOf[chip.GUID] = name
		}
	}
	for _, link := range fabric.Links {
		a, b := byGUID[link.A.Node], byGUID[link.B.Node]
		switch {
		case link.Kind == HostLink && a != nil:
			a.hosts++
		case link.Kind == HostLink && b != nil:
			b.hosts++
		case switchOf[link.A.Node] != "" && switchOf[link.A.Node] == switchOf[link.B.Node]:
		case link.Kind == SwitchLink && a != b && !slices.Contains(a.neighbours, b):
			a.neighbours, b.neighbours = append(a.neighbours, b), append(b.neighbours, a)
		}
	}
	return graph
}

func (g switchGraph) numberFromLeaves() {
	leaves := g.leaves()
	for _, v := range g {
		v.node.Tier = v.labelledTier
	}
	for _, leaf := range leaves {
		leaf.node.Tier = 1
	}
	for tier := uint8(1); tier < math.MaxUint8; tier++ {
		for _, v := range g {
			if v.node.Tier != tier {
				continue
			}
			for _, neighbour := range v.neighbours {
				if neighbour.node.Tier == 0 {
					neighbour.node.Tier = tier + 1
				}
			}
		}
	}
}
