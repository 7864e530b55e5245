package standin

import (
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
)

// walk calls arrive for each port at which a packet from start can come into a node, nearest first. Only switches pass packets on.
func walk(start *Port, arrive func(*Port)) {
	exits, seen := []*Port{start}, map[*Node]bool{start.Node: true}
	if start.Number == 0 {
		exits = slices.Clone(start.Node.Ports[1:])
	}
	for ; len(exits) > 0; exits = exits[1:] {
		if !exits[0].linkIsUp() {
			continue
		}
		entry := exits[0].Peer
		if entry.Node.Kind != topology.Switch {
			arrive(entry)
		} else if !seen[entry.Node] {
			seen[entry.Node], exits = true, append(exits, entry.Node.Ports[1:]...)
			arrive(entry)
		}
	}
}

// route fills each switch's table.
func (f *Fabric) route() {
	const unrouted = 255
	set := func(node *Node, to *Port, port uint8) {
		for lid := int(to.LID); lid > 0 && lid < int(to.LID)+1<<to.LMC; lid++ {
			for len(node.Table) <= lid {
				node.Table = append(node.Table, unrouted)
			}
			node.Table[lid] = port
		}
	}
	for _, node := range f.Nodes {
		for _, port := range node.Ports {
			if port == nil || port.LID == 0 || port.LID >= topology.FirstMulticastLID {
				continue
			}
			if port.Number == 0 {
				set(node, port, 0)
			}
			walk(port, func(entry *Port) {
				if entry.Node.Kind == topology.Switch {
					set(entry.Node, port, entry.Number)
				}
			})
		}
	}
}

// byLID returns the port at which a packet for a LID comes into its node, or nil.
func (f *Fabric) byLID(from *Port, lid uint16) *Port {
	if f.reachable[from] == nil {
		found := map[uint16]*Port{}
		walk(from, func(entry *Port) { found[entry.addressed().LID] = entry })
		found[from.LID], f.reachable[from] = from, found
	}
	return f.reachable[from][lid]
}

// byRoute is byLID for a directed route. An adapter's first hop must be by the port that sends.
func byRoute(from *Port, route []byte) *Port {
	entry := from
	for hop, number := range route {
		passes := entry.Node.Kind == topology.Switch || hop == 0 && number == from.Number
		if !passes || number == 0 || int(number) >= len(entry.Node.Ports) || !entry.Node.Ports[number].linkIsUp() {
			return nil
		}
		entry = entry.Node.Ports[number].Peer
	}
	return entry
}
