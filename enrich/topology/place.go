package topology

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Place is what an operator points at: some nodes, and one port of them or all.
type Place struct {
	Nodes []GUID
	// Port is 0 for all.
	Port uint8
}

// Has reports whether the port is in the place.
func (p Place) Has(port Port) bool {
	return (p.Port == 0 || p.Port == port.Number) && slices.Contains(p.Nodes, port.Node)
}

// Between returns the ends of the links from one place to another. A far place with no nodes stands for any.
func (f *Fabric) Between(near, far Place) (ends [][2]Port) {
	for _, link := range f.Links {
		for _, pair := range link.Directions() {
			if near.Has(pair[0]) && (far.Nodes == nil || far.Has(pair[1])) {
				ends = append(ends, pair)
			}
		}
	}
	return ends
}

// printedPort is how reports and notices name a port, such as "leaf07 [23]" or "leaf07 [23] (panel 1/12/1)".
var printedPort = regexp.MustCompile(`^(.+) \[(\d+)\](?: \([^()]+\))?$`)

// FindPlace reads a GUID, a node's name or a host's, with an optional port number after a colon or as reports print it.
// The name of a switch with several chips stands for them all.
func (f *Fabric) FindPlace(text string) (Place, error) { return f.Finder().Place(text) }

// Finder looks up many names, and goes through the fabric only once for them all.
type Finder struct{ names nameIndex }

// Finder indexes the names that the fabric has now.
func (f *Fabric) Finder() Finder { return Finder{newNameIndex(f)} }

// Nodes returns all that a GUID, a name, a host or a description can mean. The name of a switch with several chips gives them all.
func (f Finder) Nodes(text string) []*Node {
	if chips := f.names.chipsOf(text); chips != nil {
		return chips
	}
	return f.names.find(text)
}

// Place is the same as FindPlace.
func (f Finder) Place(text string) (Place, error) {
	names, place := f.names, Place{}
	name := text
	if colon := strings.LastIndexByte(text, ':'); len(names.find(text)) == 0 && colon > 0 {
		if port, err := strconv.ParseUint(text[colon+1:], 10, 8); err == nil && port > 0 {
			name, place.Port = text[:colon], uint8(port)
		}
	}
	if printed := printedPort.FindStringSubmatch(text); printed != nil && len(names.find(text)) == 0 {
		return f.Place(printed[1] + ":" + printed[2])
	}
	nodes := names.chipsOf(name)
	isOneSwitch := nodes != nil
	if !isOneSwitch {
		nodes = names.find(name)
	}
	if len(nodes) == 0 {
		return Place{}, fmt.Errorf("the fabric has no node or host %q; give a name or a GUID, and for one port add :NUMBER", text)
	}
	for _, node := range nodes {
		switch {
		case len(nodes) > 1 && !isOneSwitch && (node.Host == "" || hostKey(node.Host) != hostKey(nodes[0].Host)):
			return Place{}, fmt.Errorf("%d nodes are named %q; give a GUID, such as %s", len(nodes), text, node.GUID)
		case place.Port > node.Ports:
			return Place{}, fmt.Errorf("%s has no port %d", node.Name, place.Port)
		}
		place.Nodes = append(place.Nodes, node.GUID)
	}
	return place, nil
}
