package topology

import (
	"cmp"
	"fmt"
	"strings"
)

// pairCables makes one link of each cable's two sightings.
func (b *builder) pairCables() []Link {
	byPort := make(map[Port]*cableSighting, len(b.dump.cables))
	for i := range b.dump.cables {
		cable := &b.dump.cables[i]
		if first := byPort[cable.near.Port]; first != nil {
			b.refuse(cable.line, fmt.Sprintf("%s already stands at line %d", cable.near.Port, first.line))
			continue
		}
		byPort[cable.near.Port] = cable
	}
	b.supplyFarEnds(byPort)
	links := make([]Link, 0, len(b.dump.cables)/2)
	counted := make(map[[2]Port]bool, len(b.dump.cables)/2)
	for _, cable := range b.dump.cables {
		link := Link{A: cable.near, B: cable.far, Rate: cable.rate}
		back := byPort[cable.far.Port]
		if message := b.contradiction(cable, back); message != "" {
			b.refuse(cable.line, message)
			back = &cable
		} else {
			link.B = back.near
		}
		if link.A.Compare(link.B.Port) > 0 {
			link.A, link.B = link.B, link.A
		}
		if key := link.ports(); !counted[key] {
			counted[key] = true
			link.Rate = b.settleRate(&cable, back)
			link.detach()
			links = append(links, link)
		}
	}
	return links
}

// settleRate returns the rate of a cable from what its two ends say. They differ if the link
// retrained during the sweep, or if one reply was lost.
func (b *builder) settleRate(here, there *cableSighting) Rate {
	rate := here.rate
	if other := there.rate; other != rate {
		if other.isSaferThan(rate) {
			rate = other
		}
		b.warn(here.line, fmt.Sprintf("the link runs at %s here and at %s at line %d; %s is taken until a dump's ends agree",
			here.rate, other, there.line, rate))
	}
	if rate.CapacityBps() == 0 {
		b.warn(here.line, fmt.Sprintf("the rate %s is unknown, so this link's capacity will be the agent's ifSpeed", rate))
	}
	return rate
}

// isSaferThan prefers a known rate to an unknown one, and a lower to a higher.
func (r Rate) isSaferThan(other Rate) bool {
	own, others := r.CapacityBps(), other.CapacityBps()
	if (own == 0) != (others == 0) {
		return own != 0
	}
	return cmp.Or(cmp.Compare(own, others), strings.Compare(r.String(), other.String())) < 0
}

// supplyFarEnds adds the sighting from the far end for a cable that only one end lists, where that
// cannot mean a dump that is cut off. If there are many, the file is damaged, and it adds none.
func (b *builder) supplyFarEnds(byPort map[Port]*cableSighting) {
	var oneSided []cableSighting
	switchEnds := map[GUID]End{}
	for _, cable := range b.dump.cables {
		if byPort[cable.far.Port] == nil {
			oneSided = append(oneSided, cable)
		}
		if b.nodes[cable.near.Node].Kind == Switch {
			switchEnds[cable.near.Node] = cable.near
		}
	}
	const sightingsPerGap = 200
	if len(oneSided) > max(1, len(b.dump.cables)/sightingsPerGap) {
		return
	}
	for _, cable := range oneSided {
		far := cable.far
		if byPort[far.Port] != nil || !b.isWithinWholeNode(far.Port) {
			continue
		}
		// A switch's ports share these, and a peer's line does not give them.
		if sibling, isSwitch := switchEnds[far.Node]; isSwitch {
			far.PortGUID, far.LMC = sibling.PortGUID, sibling.LMC
		}
		byPort[far.Port] = &cableSighting{near: far, far: cable.near, rate: cable.rate, line: cable.line}
		b.warn(cable.line, fmt.Sprintf("the far end, %s, does not list this link; it is taken as this end gives it", far.Port))
	}
}

// isWithinWholeNode reports whether the port exists on a node whose own lines no cut can have shortened.
func (b *builder) isWithinWholeNode(port Port) bool {
	node, all := b.nodes[port.Node], b.dump.nodes
	isLast := node.GUID == all[len(all)-1].GUID
	// The default form's header shows that a node's first lines are there. The -p form has none.
	mayLackStart := b.dump.portsForm && node.GUID == all[0].GUID
	return !node.onlyAsPeer && !isLast && !mayLackStart && port.Number >= 1 && port.Number <= node.Ports
}

// contradiction says why a cable's sighting and the one from its far end cannot both be true.
func (b *builder) contradiction(cable cableSighting, back *cableSighting) string {
	switch ports := b.nodes[cable.near.Node].Ports; {
	case cable.near.Number == 0 || cable.near.Number > ports:
		return fmt.Sprintf("port %d on a node with ports 1 to %d", cable.near.Number, ports)
	case cable.near.Port == cable.far.Port:
		return fmt.Sprintf("%s is cabled to itself", cable.near.Port)
	case back == nil:
		return fmt.Sprintf("the far end, %s, has no line of its own; the dump is cut off or the fabric changed during the sweep", cable.far.Port)
	case back.far.Port != cable.near.Port:
		return fmt.Sprintf("%s leads to %s, which line %d cables to %s", cable.near.Port, cable.far.Port, back.line, back.far.Port)
	}
	return ""
}

// detach copies the link's strings, which would otherwise keep the whole file in memory.
func (l *Link) detach() {
	l.A.Label, l.B.Label, l.Rate.Speed = strings.Clone(l.A.Label), strings.Clone(l.B.Label), strings.Clone(l.Rate.Speed)
}
