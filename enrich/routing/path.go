package routing

import (
	"errors"
	"fmt"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Share is a part of some traffic on one way.
type Share struct {
	Way  Way
	Part float64
}

// Between returns the ways from a switch to a tree's root, with the part that each carries.
func (n *Network) Between(tree *Tree, from int32) []Share {
	var shares []Share
	at := make([]float64, len(n.switches))
	at[from] = 1
	n.Flow(tree, at, func(way Way, part float64) { shares = append(shares, Share{way, part}) })
	return shares
}

// Path returns the ways from the port that src leaves to a LID of the port that dst leaves, or says
// why there are none. Where traffic spreads, it is one path of several, and all has every way of them all.
func (n *Network) Path(src, dst Way, lid uint16) (path []Way, all []Share, err error) {
	first, tree := n.Directions[src].Into, n.exactlyToward(dst, lid)
	switch {
	case src == dst:
		return nil, nil, errors.New("both ends are the same port")
	case src == dst.Back():
		return []Way{src}, []Share{{src, 1}}, nil
	case !tree.Reaches(first):
		return nil, nil, n.whyNoPath(src, lid)
	}
	path = []Way{src}
	for at := first; len(tree.Next[at]) > 0; at = n.Directions[path[len(path)-1]].Into {
		path = append(path, tree.Next[at][0])
	}
	return append(path, dst.Back()), append(n.Between(tree, first), Share{src, 1}, Share{dst.Back(), 1}), nil
}

func (n *Network) whyNoPath(src Way, lid uint16) error {
	if n.Spreads {
		return errors.New("no cables join the two")
	}
	seen := map[topology.GUID]bool{}
	for way := src; ; {
		node := n.Fabric.Node(n.Directions[way].To.Node)
		port, name := n.Fabric.Tables.Port(node.GUID, lid), fmt.Sprintf("%s (%s)", node.Name, node.GUID)
		switch {
		case node.Kind != topology.Switch:
			return fmt.Errorf("the tables deliver LID %d to %s, so they are not of this dump", lid, name)
		case seen[node.GUID]:
			return fmt.Errorf("the tables send LID %d round in a loop through %s", lid, name)
		case n.Fabric.Tables[node.GUID] == nil:
			return fmt.Errorf("there is no table for %s", name)
		case port == topology.NoRoute:
			return fmt.Errorf("the table of %s has no route to LID %d", name, lid)
		}
		seen[node.GUID] = true
		var cabled bool
		if way, cabled = n.byPort[topology.Port{Node: node.GUID, Number: port}]; !cabled {
			return fmt.Errorf("the table of %s sends LID %d to port %d, which has no cable in the dump", name, lid, port)
		}
	}
}
