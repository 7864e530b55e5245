package topology

// findReplacements maps each node that is gone to the new one that took most of its cables.
// It repeats until it finds no more, since a new switch brings a new aggregation node with it.
func findReplacements(before, after *Fabric) map[GUID]GUID {
	oldPeers, newPeers := before.peers(), after.peers()
	cables := map[GUID][]Port{}
	for port, peer := range oldPeers {
		if after.Node(port.Node) == nil {
			cables[port.Node] = append(cables[port.Node], peer)
		}
	}
	successors, taken := map[GUID]GUID{}, map[GUID]bool{}
	for found := true; found; {
		found = false
		for _, old := range before.Nodes {
			votes, checkable := map[GUID]int{}, 0
			for _, peer := range cables[old.GUID] {
				peer = succeeding(peer, successors)
				if after.Node(peer.Node) != nil {
					checkable++
					votes[newPeers[peer].Node]++
				}
			}
			for guid, count := range votes {
				candidate := after.Node(guid)
				isNew := candidate != nil && before.Node(guid) == nil && !taken[guid]
				if isNew && candidate.Kind == old.Kind && 2*count > checkable {
					successors[old.GUID], taken[guid], found = guid, true, true
					delete(cables, old.GUID)
				}
			}
		}
	}
	return successors
}

// succeeding returns the port that stands where port stood.
func succeeding(port Port, successors map[GUID]GUID) Port {
	if successor, replaced := successors[port.Node]; replaced {
		port.Node = successor
	}
	return port
}

func (f *Fabric) peers() map[Port]Port {
	peers := make(map[Port]Port, 2*len(f.Links))
	for _, link := range f.Links {
		peers[link.A.Port], peers[link.B.Port] = link.B.Port, link.A.Port
	}
	return peers
}
