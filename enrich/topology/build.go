package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Build checks the dump against itself and works out names, hosts and tiers. It returns all that
// the dump shows even if a problem is fatal. Earlier, which may be nil, is the same fabric as it
// was last stored.
func (d *Dump) Build(names NameMap, earlier *Fabric) (*Fabric, []Problem) {
	if earlier == nil {
		earlier = &Fabric{}
	}
	if d.portsForm {
		d = d.withNodeGUIDs(earlier)
	}
	b := builder{dump: d, nodes: map[GUID]*nodeSighting{}, problems: slices.Clone(d.problems)}
	b.collectNodes()
	fabric := &Fabric{Links: b.pairCables(), Names: names}
	for _, sighting := range b.nodes {
		fabric.Nodes = append(fabric.Nodes, sighting.Node)
	}
	fabric.sort()

	for i := range fabric.Nodes {
		nameNode(&fabric.Nodes[i], names, earlier)
	}
	for i := range fabric.Links {
		link := &fabric.Links[i]
		link.Kind = linkKind(fabric.Node(link.A.Node), fabric.Node(link.B.Node))
	}
	assignTiers(fabric)
	slices.SortStableFunc(b.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return fabric, b.problems
}

type builder struct {
	dump     *Dump
	nodes    map[GUID]*nodeSighting
	problems []Problem
}

func (b *builder) refuse(line int, message string) {
	b.problems = append(b.problems, Problem{File: b.dump.file, Line: line, Message: message, Fatal: true})
}

func (b *builder) collectNodes() {
	for _, sighting := range b.dump.nodes {
		first := b.nodes[sighting.GUID]
		switch {
		case first == nil:
			b.nodes[sighting.GUID] = &sighting
		case !b.dump.portsForm || first.Kind != sighting.Kind:
			b.refuse(sighting.line, fmt.Sprintf("node %s already stands at line %d", sighting.GUID, first.line))
		default:
			first.Ports = max(first.Ports, sighting.Ports)
		}
	}
	for _, cable := range b.dump.cables {
		far := b.nodes[cable.far.Node]
		switch {
		case far == nil:
			cable.farNode.Ports = cable.far.Number
			b.nodes[cable.far.Node] = &nodeSighting{cable.farNode, cable.line}
		case far.Kind != cable.farNode.Kind:
			b.refuse(cable.line, fmt.Sprintf("node %s is of kind %s here and %s at line %d", far.GUID, cable.farNode.Kind, far.Kind, far.line))
		case far.Kind == Adapter && !IsFactoryName(cable.farNode.Description):
			// ibnetdiscover applies its name map to an adapter's peers' lines, but not to its header.
			far.Aggregation = far.Aggregation || isAggregationNode(far.Description)
			far.Description = cable.farNode.Description
		}
	}
}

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
	links := make([]Link, 0, len(b.dump.cables)/2)
	counted := make(map[[2]Port]bool, len(b.dump.cables)/2)
	for _, cable := range b.dump.cables {
		link := Link{A: cable.near, B: cable.far, Rate: cable.rate}
		back := byPort[cable.far.Port]
		if message := b.contradiction(cable, back); message != "" {
			b.refuse(cable.line, message)
		} else {
			link.B = back.near
		}
		if link.A.compare(link.B.Port) > 0 {
			link.A, link.B = link.B, link.A
		}
		if key := link.ports(); !counted[key] {
			counted[key] = true
			link.detach()
			links = append(links, link)
			if link.Rate.CapacityBps() == 0 {
				b.problems = append(b.problems, Problem{File: b.dump.file, Line: cable.line, Message: fmt.Sprintf(
					"the rate %s is unknown, so this link's capacity will be the agent's ifSpeed", link.Rate)})
			}
		}
	}
	return links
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
	case back.rate != cable.rate:
		return fmt.Sprintf("the link runs at %s here and at %s at line %d", cable.rate, back.rate, back.line)
	}
	return ""
}

// detach copies the link's strings, which would otherwise keep the whole file in memory.
func (l *Link) detach() {
	l.A.Label, l.B.Label, l.Rate.Speed = strings.Clone(l.A.Label), strings.Clone(l.B.Label), strings.Clone(l.Rate.Speed)
}
