// Package routing follows packets through a fabric: by its forwarding tables, or over all shortest paths.
package routing

import (
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Way is the index of a Direction.
type Way int32

// Back returns the link's other direction.
func (w Way) Back() Way { return w ^ 1 }

// Direction is one direction of a link.
type Direction struct {
	From, To topology.End
	Link     *topology.Link
	// Into numbers the switch that it leads to, from 0, or is -1.
	Into int32
}

// Network is a fabric's links that are there, indexed for routing. It is not safe for concurrent use.
type Network struct {
	Fabric     *topology.Fabric
	Directions []Direction
	// Spreads is set if traffic is taken to use all shortest paths: the fabric routes adaptively, or has no tables.
	Spreads bool

	switches []topology.GUID
	// between is each switch's ways to other switches.
	between [][]Way
	byPort  map[topology.Port]Way
	byLID   map[uint16]Way
	planes  map[Way][]Way
	trees   map[treeKey]*Tree
	each    []Way
}

// New indexes a fabric.
func New(fabric *topology.Fabric) *Network {
	n := &Network{
		Fabric: fabric, Spreads: fabric.Adaptive || len(fabric.Tables) == 0,
		byPort: map[topology.Port]Way{}, byLID: map[uint16]Way{}, planes: map[Way][]Way{}, trees: map[treeKey]*Tree{},
	}
	for _, node := range fabric.Nodes {
		if node.Kind == topology.Switch {
			n.switches = append(n.switches, node.GUID)
		}
	}
	n.between = make([][]Way, len(n.switches))
	for i := range fabric.Links {
		if link := &fabric.Links[i]; !link.IsMissing() {
			n.add(link, link.A, link.B)
			n.add(link, link.B, link.A)
		}
	}
	n.groupPlanes()
	return n
}

func (n *Network) number(node topology.GUID) int32 {
	if i, isSwitch := slices.BinarySearch(n.switches, node); isSwitch {
		return int32(i)
	}
	return -1
}

func (n *Network) add(link *topology.Link, from, to topology.End) {
	way, source, target := Way(len(n.Directions)), n.number(from.Node), n.number(to.Node)
	n.Directions, n.each, n.byPort[from.Port] = append(n.Directions, Direction{from, to, link, target}), append(n.each, way), way
	switch {
	case source < 0:
		for lid := range from.LIDs() {
			n.byLID[lid] = way
		}
	case target >= 0 && target != source:
		n.between[source] = append(n.between[source], way)
	}
}

// Switches returns how many there are.
func (n *Network) Switches() int { return len(n.switches) }

// Leaving returns the way out of a port.
func (n *Network) Leaving(port topology.Port) (Way, bool) {
	way, found := n.byPort[port]
	return way, found
}

// Owner returns the way out of the adapter or router port that has a LID. Of several planes, it is any one.
func (n *Network) Owner(lid uint16) (Way, bool) {
	way, found := n.byLID[lid]
	return way, found
}

// Tree is how every switch forwards to one destination. It is read-only.
type Tree struct {
	// Order has the switches that reach the destination, each after all that it forwards to.
	Order []int32
	// Next is each switch's ways on, which share its traffic evenly. The destination's own switch has none.
	Next [][]Way
}

// treeKey has a LID only for a tree that follows the tables, since all other LIDs at a switch share theirs.
type treeKey struct {
	root int32
	lid  uint16
	kind treeKind
}

type treeKind uint8

const (
	shortestPaths treeKind = iota
	tablesAlone
	tablesThenShortestPaths
)

// Toward returns the tree for one LID of the port that dst leaves. Many ports can share a tree.
// A switch whose table does not lead there, as after a cable was pulled, spreads over its shortest paths.
func (n *Network) Toward(dst Way, lid uint16) *Tree {
	root := n.Directions[dst].Into
	exact, shortest := n.exactlyToward(dst, lid), n.shortestToward(root)
	if len(exact.Order) == len(shortest.Order) {
		return exact
	}
	key := treeKey{root, lid, tablesThenShortestPaths}
	if n.trees[key] == nil {
		tree := &Tree{Order: slices.Clone(exact.Order), Next: slices.Clone(exact.Next)}
		for _, from := range shortest.Order {
			if !exact.Reaches(from) {
				tree.Order, tree.Next[from] = append(tree.Order, from), shortest.Next[from]
			}
		}
		n.trees[key] = tree
	}
	return n.trees[key]
}

// exactlyToward leaves out the switches whose tables do not lead to the destination.
func (n *Network) exactlyToward(dst Way, lid uint16) *Tree {
	root := n.Directions[dst].Into
	if n.Spreads || root < 0 {
		return n.shortestToward(root)
	}
	key := treeKey{root, lid, tablesAlone}
	if n.trees[key] == nil {
		n.trees[key] = &Tree{Next: make([][]Way, len(n.switches))}
		if n.Fabric.Tables.Port(n.switches[root], lid) == n.Directions[dst].To.Number {
			n.grow(key)
		}
	}
	return n.trees[key]
}

func (n *Network) shortestToward(root int32) *Tree {
	key := treeKey{root: root, kind: shortestPaths}
	if n.trees[key] == nil {
		n.trees[key] = &Tree{Next: make([][]Way, len(n.switches))}
		if root >= 0 {
			n.grow(key)
		}
	}
	return n.trees[key]
}

// grow works outwards from the root, so switches that forward in a loop are never reached.
func (n *Network) grow(key treeKey) {
	tree, root, lid := n.trees[key], key.root, key.lid
	depth := make([]int32, len(n.switches))
	tree.Order, depth[root] = []int32{root}, 1
	for i := 0; i < len(tree.Order); i++ {
		at := tree.Order[i]
		for _, out := range n.between[at] {
			before, way := n.Directions[out].Into, out.Back()
			switch {
			case key.kind == tablesAlone && (depth[before] != 0 || n.Fabric.Tables.Port(n.switches[before], lid) != n.Directions[way].From.Number):
			case depth[before] == 0:
				depth[before], tree.Order, tree.Next[before] = depth[at]+1, append(tree.Order, before), n.each[way:way+1:way+1]
			case depth[before] == depth[at]+1:
				tree.Next[before] = append(tree.Next[before], way)
			}
		}
	}
}

// Reaches reports whether a switch has a way to the destination.
func (t *Tree) Reaches(from int32) bool {
	return from >= 0 && len(t.Order) > 0 && (t.Order[0] == from || len(t.Next[from]) > 0)
}

// Flow carries what stands at each switch down the tree, and calls visit with what each way gets.
// It leaves at each switch all that passed it.
func (n *Network) Flow(tree *Tree, at []float64, visit func(Way, float64)) {
	for _, from := range slices.Backward(tree.Order) {
		if next := tree.Next[from]; at[from] != 0 && len(next) > 0 {
			part := at[from] / float64(len(next))
			for _, way := range next {
				at[n.Directions[way].Into] += part
				visit(way, part)
			}
		}
	}
}
