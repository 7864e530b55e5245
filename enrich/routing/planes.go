package routing

import (
	"cmp"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Ends is the ways out of the two ports between which traffic runs.
type Ends struct{ Src, Dst Way }

// groupPlanes finds the adapters' ports that have several planes.
func (n *Network) groupPlanes() {
	byAdapter := map[topology.GUID][]Way{}
	for way, d := range n.Directions {
		if n.number(d.From.Node) < 0 {
			byAdapter[d.From.Node] = append(byAdapter[d.From.Node], Way(way))
		}
	}
	for _, ways := range byAdapter {
		slices.SortFunc(ways, func(a, b Way) int { return cmp.Compare(n.Directions[a].From.Number, n.Directions[b].From.Number) })
		for _, way := range ways {
			isOtherPort := func(other Way) bool { return !n.Directions[other].From.IsPlaneOf(n.Directions[way].From) }
			if planes := slices.DeleteFunc(slices.Clone(ways), isOtherPort); len(planes) > 1 {
				n.planes[way] = planes
			}
		}
	}
}

// Planes returns the ways out of all planes of the adapter port that a way leaves. An ordinary port has one. It is read-only.
func (n *Network) Planes(way Way) []Way {
	if planes := n.planes[way]; planes != nil {
		return planes
	}
	return n.each[way : way+1 : way+1]
}

// PairPlanes joins each plane of one port to the same plane of another, where cables do. A plane has the same number
// at both, unless they have different counts of planes. Two ordinary ports are a pair in any case.
func (n *Network) PairPlanes(sources, sinks []Way) []Ends {
	if len(sources) == 1 && len(sinks) == 1 {
		return []Ends{{sources[0], sinks[0]}}
	}
	type candidate struct {
		Ends
		hops, numberGap int
	}
	var candidates []candidate
	for _, src := range sources {
		for _, dst := range sinks {
			if hops, joined := n.hopsBetween(src, dst); joined {
				gap := int(n.Directions[src].From.Number) - int(n.Directions[dst].From.Number)
				candidates = append(candidates, candidate{Ends{src, dst}, hops, max(gap, -gap)})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.hops, b.hops), cmp.Compare(a.numberGap, b.numberGap))
	})
	var pairs []Ends
	for _, c := range candidates {
		// A longer way between different planes runs over the links that join a switch's chips, which carry only management.
		crossesPlanes := c.numberGap > 0 && c.hops > candidates[0].hops
		if !crossesPlanes && !slices.ContainsFunc(pairs, func(p Ends) bool { return p.Src == c.Src || p.Dst == c.Dst }) {
			pairs = append(pairs, c.Ends)
		}
	}
	slices.SortFunc(pairs, func(a, b Ends) int {
		return cmp.Compare(n.Directions[a.Src].From.Number, n.Directions[b.Src].From.Number)
	})
	return pairs
}

// hopsBetween counts the links between switches on a shortest path, whatever the tables say.
func (n *Network) hopsBetween(src, dst Way) (hops int, joined bool) {
	at, tree := n.Directions[src].Into, n.shortestToward(n.Directions[dst].Into)
	if !tree.Reaches(at) {
		return 0, src == dst.Back()
	}
	for ; len(tree.Next[at]) > 0; hops++ {
		at = n.Directions[tree.Next[at][0]].Into
	}
	return hops, true
}
