package verify

import (
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
)

// cabling is a fabric as it is now, without what a snapshot remembers as missing.
type cabling struct {
	*topology.Fabric
	find   func(text string) []*topology.Node
	linkAt map[topology.Port]*topology.Link
	// byPortGUID has a port of each node, for plans that were made with ibstat.
	byPortGUID     map[topology.GUID]topology.Port
	fastestBetween map[[2]topology.GUID]uint64
	namesakes      map[string]int
	// labelRows is by the node column in lower case, for nodes that are not in the fabric.
	labelRows map[string]topology.LabelRow
}

func newCabling(stored *topology.Fabric) *cabling {
	f := &cabling{
		Fabric: new(*stored), linkAt: map[topology.Port]*topology.Link{}, byPortGUID: map[topology.GUID]topology.Port{},
		fastestBetween: map[[2]topology.GUID]uint64{}, namesakes: map[string]int{}, labelRows: map[string]topology.LabelRow{},
	}
	f.Links = slices.DeleteFunc(slices.Clone(stored.Links), topology.Link.IsMissing)
	isCabled := map[topology.GUID]bool{}
	for i := range f.Links {
		link := &f.Links[i]
		for _, end := range []topology.End{link.A, link.B} {
			f.linkAt[end.Port], f.byPortGUID[end.PortGUID], isCabled[end.Node] = link, end.Port, true
		}
		pair := [2]topology.GUID{link.A.Node, link.B.Node}
		f.fastestBetween[pair] = max(f.fastestBetween[pair], link.Rate.CapacityBps())
	}
	f.Nodes = slices.DeleteFunc(slices.Clone(stored.Nodes), func(node topology.Node) bool { return !isCabled[node.GUID] })
	for _, node := range f.Nodes {
		f.namesakes[node.Name]++
	}
	f.find = f.Finder().Nodes
	for _, row := range slices.Backward(f.Labels) {
		// A row of a node that is there may have been refused, so only what that node was given counts.
		switch name, nodes := strings.ToLower(row[topology.LabelNode]), f.find(row[topology.LabelNode]); {
		case nodes == nil:
			f.labelRows[name] = row
		case len(nodes) == 1 || nodes[0].Host != "":
			f.labelRows[name] = f.NodeLabels[nodes[0].GUID]
		}
	}
	return f
}

// ends returns the port's own end of its link and the far one. Both are zero for a port with no link.
func (f *cabling) ends(port topology.Port) (near, far topology.End) {
	switch link := f.linkAt[port]; {
	case link == nil:
		return near, far
	case link.A.Port == port:
		return link.A, link.B
	default:
		return link.B, link.A
	}
}

func (f *cabling) peer(port topology.Port) topology.Port {
	_, far := f.ends(port)
	return far.Port
}

// lookUp also takes a switch's name with a domain, or with the /U1 that topology files add.
func (f *cabling) lookUp(name string) []*topology.Node {
	if nodes := f.find(name); nodes != nil {
		return nodes
	}
	name = strings.TrimSuffix(name, "/U1")
	if !strings.ContainsAny(name, " /:[,;") {
		return f.find(jobs.HostKey(name))
	}
	return nil
}

// isInternal reports a link that nobody cables: to a SHARP aggregation node, or between the chips of one switch.
func (f *cabling) isInternal(link *topology.Link) bool {
	a, b := f.Node(link.A.Node), f.Node(link.B.Node)
	switchA, chipA := a.Chip()
	switchB, chipB := b.Chip()
	return a.Aggregation || b.Aggregation || switchA == switchB && chipA != chipB
}
