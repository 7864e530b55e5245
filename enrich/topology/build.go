package topology

import (
	"cmp"
	"fmt"
	"slices"
)

// Build checks the dump against itself and works out names, hosts and tiers. It returns all that
// the dump shows even if a problem is fatal. Earlier, which may be nil, is the same fabric as it
// was last stored. Its labels are carried over.
func (d *Dump) Build(names NameMap, earlier *Fabric) (*Fabric, []Problem) {
	earlier = cmp.Or(earlier, &Fabric{})
	return d.build(names, earlier.Labels, earlier)
}

// Build is Dump.Build with the update's name map and labels, or the earlier ones where it has none.
func (u Update) Build(earlier *Fabric) (*Fabric, []Problem) {
	earlier = cmp.Or(earlier, &Fabric{})
	names, labels := u.Names, earlier.Labels
	if names == nil {
		names = earlier.Names
	}
	if u.Labels != nil {
		labels = u.Labels.Rows
	}
	return u.Dump.build(names, labels, earlier)
}

func (d *Dump) build(names NameMap, labels []LabelRow, earlier *Fabric) (*Fabric, []Problem) {
	if d.portsForm {
		d = d.withNodeGUIDs(earlier)
	}
	b := builder{dump: d, nodes: map[GUID]*nodeSighting{}, problems: slices.Clone(d.problems)}
	b.collectNodes()
	fabric := &Fabric{Links: b.pairCables(), Names: names, Labels: labels}
	for _, sighting := range b.nodes {
		fabric.Nodes = append(fabric.Nodes, sighting.Node)
	}
	fabric.sort()

	for i := range fabric.Nodes {
		settleDescription(&fabric.Nodes[i], earlier)
	}
	fabric.nameNodes()
	for i := range fabric.Links {
		link := &fabric.Links[i]
		link.Kind = linkKind(fabric.Node(link.A.Node), fabric.Node(link.B.Node))
	}
	fabric.inheritTiers(earlier)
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

func (b *builder) warn(line int, message string) {
	b.problems = append(b.problems, Problem{File: b.dump.file, Line: line, Message: message})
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
			b.nodes[cable.far.Node] = &nodeSighting{Node: cable.farNode, line: cable.line, onlyAsPeer: true}
		case far.Kind != cable.farNode.Kind:
			b.refuse(cable.line, fmt.Sprintf("node %s is of kind %s here and %s at line %d", far.GUID, cable.farNode.Kind, far.Kind, far.line))
		case far.Kind == Adapter && !IsFactoryName(cable.farNode.Description):
			// ibnetdiscover applies its name map to an adapter's peers' lines, but not to its header.
			far.Aggregation = far.Aggregation || isAggregationNode(far.Description)
			far.Description = cable.farNode.Description
		}
	}
}
