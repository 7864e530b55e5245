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

func (f *Fabric) missingLinks() []Link {
	return slices.DeleteFunc(slices.Clone(f.Links), func(link Link) bool { return !link.IsMissing() })
}

// withoutMissing returns the fabric with only the links that are there.
func (f *Fabric) withoutMissing() *Fabric {
	present := *f
	present.Links = slices.DeleteFunc(slices.Clone(f.Links), Link.IsMissing)
	return &present
}

// keepAsMissing adds those of some earlier links that have vanished, with their nodes. A link is not
// missing if either of its ports has another cable now, or if either of its nodes was replaced.
func (f *Fabric) keepAsMissing(earlier *Fabric, links []Link, now time.Time) {
	if len(links) == 0 {
		return
	}
	cabled, successors, absent := f.peers(), findReplacements(earlier, f), map[GUID]*Node{}
	for _, link := range links {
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
	f.correctMissingLIDs()
	assignTiers(f)
}

// correctMissingLIDs gives a missing link's end the LID that its switch, or its port's other planes, have now.
// Any other end keeps its LID, to be found there when it returns, unless a live port has taken it.
func (f *Fabric) correctMissingLIDs() {
	owners, liveSwitches, livePorts := f.lidOwners(), map[GUID]End{}, map[[2]GUID]End{}
	for _, link := range f.withoutMissing().Links {
		for _, end := range []End{link.A, link.B} {
			if f.Node(end.Node).Kind == Switch {
				liveSwitches[end.Node] = end
			} else if end.PortGUID != 0 {
				livePorts[[2]GUID{end.Node, end.PortGUID}] = end
			}
		}
	}
	for i := range f.Links {
		if !f.Links[i].IsMissing() {
			continue
		}
		for _, end := range []*End{&f.Links[i].A, &f.Links[i].B} {
			if live, isLive := liveSwitches[end.Node]; isLive {
				end.LID, end.LMC = live.LID, live.LMC
			} else if plane, isLive := livePorts[[2]GUID{end.Node, end.PortGUID}]; isLive {
				end.LID, end.LMC = plane.LID, plane.LMC
			} else if slices.ContainsFunc(slices.Collect(end.LIDs()), func(lid uint16) bool { return owners[lid] != 0 }) {
				end.LID, end.LMC = 0, 0
			}
		}
	}
}

// lidOwners returns the port GUID that has each LID, among the links that are there.
func (f *Fabric) lidOwners() map[uint16]GUID {
	owners := map[uint16]GUID{}
	for _, link := range f.withoutMissing().Links {
		for _, end := range []End{link.A, link.B} {
			for lid := range end.LIDs() {
				owners[lid] = end.PortGUID
			}
		}
	}
	return owners
}

// Accept proposes a snapshot in which the chosen links are as they should be: the missing ones are
// gone, and the slower ones have forgotten their former rate.
func (s *Snapshot) Accept(chosen func(Link) bool, now time.Time) Proposal {
	fabric, accepted := new(*s.Fabric), 0
	fabric.Links = nil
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
