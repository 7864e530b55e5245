package topology

import (
	"cmp"
	"slices"
	"time"
)

// rememberRates notes on each link the higher capacity that it had before, and the rate that was accepted.
// A sweep that sees a link rise above that ends the acceptance. A loaded dump does not, since it may be an old one.
func (f *Fabric) rememberRates(earlier *Fabric, isSweep bool) {
	before := make(map[[2]Port]Link, len(earlier.Links))
	for _, link := range earlier.Links {
		before[link.ports()] = link
	}
	for i := range f.Links {
		link := &f.Links[i]
		old, bps := before[link.ports()], link.Rate.CapacityBps()
		hasRisen := bps > old.Rate.CapacityBps() && 0.98*float64(bps) > float64(old.AcceptedBps)
		if !isSweep || !hasRisen {
			link.AcceptedBps = old.AcceptedBps
		}
		if best := max(old.Rate.CapacityBps(), old.FormerBps); best > bps && !link.IsAcceptedAt(bps) {
			link.FormerBps = best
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
// gone, the moved ones belong where they are, and those that once were faster are meant to run at their rate in the snapshot.
func (s *Snapshot) Accept(chosen func(Link) bool, now time.Time) Proposal {
	return s.AcceptRates(chosen, func(link Link) uint64 {
		if link.FormerBps == 0 {
			return 0
		}
		return link.Rate.CapacityBps()
	}, now)
}

// AcceptRates is Accept for a caller who knows more than the snapshot: slowBps returns the data rate of a link
// that runs slower than it should, and 0 for any other.
func (s *Snapshot) AcceptRates(chosen func(Link) bool, slowBps func(Link) uint64, now time.Time) Proposal {
	fabric := new(*s.Fabric)
	fabric.Links = nil
	for _, link := range s.Fabric.Links {
		if chosen(link) {
			if link.IsMissing() {
				continue
			}
			link.FormerBps, link.AcceptedBps = 0, cmp.Or(slowBps(link), link.AcceptedBps)
		}
		fabric.Links = append(fabric.Links, link)
	}
	had, has := s.Fabric.cabledNodes(), fabric.cabledNodes()
	fabric.Nodes = slices.DeleteFunc(slices.Clone(s.Fabric.Nodes), func(node Node) bool { return had[node.GUID] && !has[node.GUID] })
	assignTiers(fabric)
	proposal := Proposal{Counts: fabric.Count(), Changes: Diff(s.Fabric, fabric)}
	acceptedMoves := fabric.acceptMoves(chosen)
	proposal.Changes = append(proposal.Changes, acceptedMoves...)
	if len(acceptedMoves) > 0 || !slices.Equal(fabric.Links, s.Fabric.Links) {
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
