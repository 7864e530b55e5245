package discovery

import (
	"cmp"
	"fmt"

	"github.com/ibscope/ibscope/enrich/topology"
)

// earlierFabric is the fabric as it was last known.
type earlierFabric struct {
	*topology.Fabric
	links map[topology.Port]*topology.Link
}

func index(fabric *topology.Fabric) earlierFabric {
	e := earlierFabric{Fabric: cmp.Or(fabric, &topology.Fabric{})}
	e.links = make(map[topology.Port]*topology.Link, 2*len(e.Links))
	for i := range e.Links {
		link := &e.Links[i]
		e.links[link.A.Port], e.links[link.B.Port] = link, link
	}
	return e
}

// farEnd returns what a port was cabled to, even by a link that is missing, or else the zero value.
func (e earlierFabric) farEnd(near topology.Port) topology.End {
	switch link := e.links[near]; {
	case link == nil:
		return topology.End{}
	case link.A.Port == near:
		return link.B
	default:
		return link.A
	}
}

// recall returns the port of a known fabric's link end, and adds its node if that is new.
// It returns nil if the survey has a node with that GUID that cannot have such a port.
func (s *Survey) recall(known *topology.Fabric, end topology.End) *port {
	n, was := s.byGUID[end.Node], known.Node(end.Node)
	if n == nil {
		n = s.add(was.GUID, was.Kind, was.Ports)
		n.description = printable(was.Description)
	}
	if n.kind != was.Kind || int(end.Number) >= len(n.ports) {
		return nil
	}
	p := &n.ports[end.Number]
	if own := p.endPort(); !own.hasAddress {
		own.guid, own.lid, own.lmc = cmp.Or(own.guid, end.PortGUID), end.LID, end.LMC
	}
	return p
}

// assumeUnanswered fills in from the earlier fabric what did not answer. A link is gone only if one of its ports
// says that it is down or has another cable, or if no port that may be up leads towards it.
func (k *walk) assumeUnanswered() {
	found := len(k.nodes)
	for i := 0; i < len(k.nodes); i++ { //nolint:intrange // The nodes that it adds get their turn too.
		n := k.nodes[i]
		if i >= found {
			n.silent = true
		}
		if was := k.earlier.Node(n.guid); was != nil && !n.described {
			n.description = printable(was.Description)
		}
		for number := range n.ports {
			if p := &n.ports[number]; p.isOpen() {
				k.assumeLink(p)
			}
		}
	}
	for _, n := range k.nodes {
		for number := range n.ports {
			if p := &n.ports[number]; p.peer != nil {
				k.completeLink(p)
			}
		}
	}
}

func (k *walk) assumeLink(p *port) {
	outcome := "it is left out"
	if link := k.earlier.links[p.id()]; link != nil && !link.IsMissing() {
		if far := k.recall(k.earlier.Fabric, k.earlier.farEnd(p.id())); far != nil && far.peer == nil && far.state != down {
			connect(p, far)
			if end := far.endPort(); end.key == 0 {
				end.key = k.keyring.of(end.guid)
			}
			p.assumed, far.assumed = true, true
			outcome = fmt.Sprintf("it is taken to be %s, as before", far)
		}
	}
	if p.state == up {
		k.warn("%s has a link, but the far end does not answer; %s", p, outcome)
	}
}

// completeLink gives a port the rate and the address that it did not tell.
func (k *walk) completeLink(p *port) {
	var formerRate topology.Rate
	if was := k.earlier.farEnd(p.peer.id()); was.Port == p.id() {
		k.recall(k.earlier.Fabric, was)
		formerRate = k.earlier.links[p.id()].Rate
	}
	if p.state != up || p.rate.Speed == "" {
		for _, rate := range []topology.Rate{p.peer.rate, formerRate} {
			if rate.Speed != "" {
				p.rate = rate
				return
			}
		}
	}
}

// unanswered returns one end of each link whose far end did not answer.
func (s *Survey) unanswered() (ports []*port) {
	for _, n := range s.nodes {
		for i := range n.ports {
			if p := &n.ports[i]; p.assumed && p.isFirstEnd() || p.isOpen() && p.state == up {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

// Unanswered returns how many links may be there, though their far ends did not answer.
func (s *Survey) Unanswered() int { return len(s.unanswered()) }
