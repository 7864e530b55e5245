package topology

import (
	"slices"
	"time"
)

// rememberRates notes on each link the higher capacity that it had before.
func (f *Fabric) rememberRates(earlier *Fabric) {
	best := make(map[[2]Port]uint64, len(earlier.Links))
	for _, link := range earlier.Links {
		best[link.ports()] = max(link.Rate.CapacityBps(), link.FormerBps)
	}
	for i := range f.Links {
		if link := &f.Links[i]; best[link.ports()] > link.Rate.CapacityBps() {
			link.FormerBps = best[link.ports()]
		}
	}
}

// keepMissing adds the earlier links that have vanished, with their nodes. A link is not missing
// if either of its ports has another cable now, or if either of its nodes was replaced.
func (f *Fabric) keepMissing(earlier *Fabric, now time.Time) {
	cabled, successors, absent := f.peers(), findReplacements(earlier, f), map[GUID]*Node{}
	for _, link := range earlier.Links {
		superseded := func(port Port) bool {
			_, taken := cabled[port]
			_, replaced := successors[port.Node]
			return taken || replaced
		}
		if superseded(link.A.Port) || superseded(link.B.Port) {
			continue
		}
		if !link.IsMissing() {
			link.MissingSinceMs = now.UnixMilli()
		}
		f.Links = append(f.Links, link)
		for _, port := range link.ports() {
			if node := f.Node(port.Node); node == nil {
				absent[port.Node] = earlier.Node(port.Node)
			} else {
				node.Ports = max(node.Ports, port.Number)
			}
		}
	}
	for _, node := range absent {
		f.Nodes = append(f.Nodes, *node)
	}
	f.sort()
	assignTiers(f)
}

// Accept proposes a snapshot in which the chosen links are as they should be: the missing ones are
// gone, and the slower ones have forgotten their former rate.
func (s *Snapshot) Accept(chosen func(Link) bool, now time.Time) Proposal {
	fabric, accepted := &Fabric{Names: s.Fabric.Names, Tables: s.Fabric.Tables, Adaptive: s.Fabric.Adaptive}, 0
	for _, link := range s.Fabric.Links {
		if (link.IsMissing() || link.FormerBps != 0) && chosen(link) {
			if accepted, link.FormerBps = accepted+1, 0; link.IsMissing() {
				continue
			}
		}
		fabric.Links = append(fabric.Links, link)
	}
	had, has := s.Fabric.cabledNodes(), fabric.cabledNodes()
	fabric.Nodes = slices.DeleteFunc(slices.Clone(s.Fabric.Nodes), func(node Node) bool { return had[node.GUID] && !has[node.GUID] })
	assignTiers(fabric)
	proposal := Proposal{Counts: fabric.Count(), Changes: Diff(s.Fabric, fabric)}
	if accepted > 0 {
		proposal.Snapshot = &Snapshot{FabricName: s.FabricName, ValidFrom: now, Fabric: fabric, Agents: s.Agents}
	}
	return proposal
}

func (f *Fabric) cabledNodes() map[GUID]bool {
	cabled := map[GUID]bool{}
	for _, link := range f.Links {
		cabled[link.A.Node], cabled[link.B.Node] = true, true
	}
	return cabled
}
