package health

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/hostlist"
)

// mostPatterns bounds the work, since each pattern is tried on every name.
const mostPatterns = 100

// Targets is what a mute is for.
type Targets struct {
	// Ports has the number 0 for all of a node's.
	Ports []topology.Port
	// Unmatched are the items of a list that name nothing, or several things.
	Unmatched []string
}

// FindTargets reads a place as FindPlace does. Only a text that names none is taken for a host list or a pattern.
func FindTargets(fabric *topology.Fabric, text string) (t Targets, err error) {
	place, err := fabric.FindPlace(text)
	if err == nil || !strings.ContainsAny(text, "[],*?") {
		for _, node := range place.Nodes {
			t.Ports = append(t.Ports, topology.Port{Node: node, Number: place.Port})
		}
		return t, err
	}
	items, err := splitList(text)
	if err != nil {
		return t, fmt.Errorf("the list %.60q: %w", text, err)
	}
	names, seen := indexNames(fabric), map[topology.Port]bool{}
	for _, item := range items {
		ports := names.find(item)
		if len(ports) == 0 {
			t.Unmatched = append(t.Unmatched, item)
		}
		for _, port := range ports {
			if !seen[port] {
				seen[port], t.Ports = true, append(t.Ports, port)
			}
		}
	}
	if len(t.Ports) == 0 {
		return t, fmt.Errorf("no node or host of the fabric matches %.60q", text)
	}
	return t, nil
}

func isPattern(text string) bool { return strings.ContainsAny(text, "*?") }

func splitList(text string) ([]string, error) {
	if !strings.ContainsAny(text, "[],") {
		return []string{text}, nil
	}
	// A blank parts a host list, so "leaf07 [23]", as reports write a port, would mute the whole switch.
	if text = strings.ReplaceAll(strings.TrimSpace(text), ", ", ","); strings.ContainsAny(text, " \t") {
		return nil, errors.New("it has a blank; write a port as NODE:PORT, and put commas between names")
	}
	list, err := hostlist.Parse(text)
	items := list.Expand()
	if patterns := slices.DeleteFunc(slices.Clone(items), func(item string) bool { return !isPattern(item) }); len(patterns) > mostPatterns {
		return nil, fmt.Errorf("it has more than %d patterns", mostPatterns)
	}
	return items, err
}

// nodesByName is made once for a whole list, where FindPlace would go through the fabric for each item. Its keys are in lower case.
type nodesByName struct {
	fabric *topology.Fabric
	nodes  map[string][]*topology.Node
}

func indexNames(fabric *topology.Fabric) nodesByName {
	index := nodesByName{fabric, map[string][]*topology.Node{}}
	for i := range fabric.Nodes {
		node := &fabric.Nodes[i]
		for _, name := range []string{node.Name, WithoutChip(node.Name), node.Host, jobs.HostKey(node.Host)} {
			if name = strings.ToLower(name); name != "" && !slices.Contains(index.nodes[name], node) {
				index.nodes[name] = append(index.nodes[name], node)
			}
		}
	}
	return index
}

// find takes a name, a GUID or a pattern, with an optional port.
func (x nodesByName) find(item string) (ports []topology.Port) {
	name, number := item, uint64(0)
	if colon := strings.LastIndexByte(item, ':'); colon > 0 && x.named(item) == nil {
		if parsed, err := strconv.ParseUint(item[colon+1:], 10, 8); err == nil && parsed > 0 {
			name, number = item[:colon], parsed
		}
	}
	nodes := x.named(name)
	if nodes == nil && isPattern(name) {
		nodes = x.matching(name)
	}
	for _, node := range nodes {
		if uint8(number) <= node.Ports {
			ports = append(ports, topology.Port{Node: node.GUID, Number: uint8(number)})
		}
	}
	return ports
}

// named returns a node, a host's adapters or a switch's chips. A name that several of those share gives nothing.
func (x nodesByName) named(name string) []*topology.Node {
	if guid, isGUID := topology.ParseGUID(name); isGUID && x.fabric.Node(guid) != nil {
		return []*topology.Node{x.fabric.Node(guid)}
	}
	nodes := x.nodes[strings.ToLower(name)]
	if nodes == nil && !isPattern(name) && !strings.Contains(name, ":") {
		nodes = x.nodes[jobs.HostKey(name)]
	}
	owner := func(node *topology.Node) string { return cmp.Or(node.Host, switchOf(node)) }
	if slices.ContainsFunc(nodes, func(node *topology.Node) bool { return owner(node) != owner(nodes[0]) }) {
		return nil
	}
	return nodes
}

func (x nodesByName) matching(pattern string) (nodes []*topology.Node) {
	quoted := regexp.QuoteMeta(strings.ToLower(strings.ToValidUTF8(pattern, "?")))
	matcher, err := regexp.Compile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(quoted) + "$")
	if err != nil {
		return nil // It is too long to be any name.
	}
	for name, named := range x.nodes {
		if matcher.MatchString(name) {
			nodes = append(nodes, named...)
		}
	}
	slices.SortFunc(nodes, func(a, b *topology.Node) int { return cmp.Compare(a.GUID, b.GUID) })
	return nodes
}

// FindRack returns the nodes that the labels put in a rack.
func FindRack(fabric *topology.Fabric, rack string) (t Targets, err error) {
	racks := map[string]bool{}
	for _, node := range fabric.Nodes {
		label := fabric.NodeLabels[node.GUID][topology.LabelRack]
		if label == "" {
			continue
		}
		racks[label] = true
		if strings.EqualFold(label, rack) {
			t.Ports = append(t.Ports, topology.Port{Node: node.GUID})
		}
	}
	switch {
	case len(racks) == 0:
		return t, errors.New(`no node has a rack; give them one with "ibscope topology load --labels"`)
	case len(t.Ports) == 0:
		return t, fmt.Errorf("no node is in rack %q; the labels have %s", rack, describe.SomeOf(slices.Sorted(maps.Keys(racks))))
	}
	return t, nil
}
