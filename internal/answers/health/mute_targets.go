package health

import (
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
	finder := fabric.Finder()
	place, err := finder.Place(text)
	if err == nil || !strings.ContainsAny(text, "[],*?") {
		return Targets{Ports: portsOf(place)}, err
	}
	items, err := splitList(text)
	if err != nil {
		return t, fmt.Errorf("the list %.60q: %w", text, err)
	}
	seen := map[topology.Port]bool{}
	for _, item := range items {
		ports := findItem(fabric, finder, item)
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

// findItem takes what FindPlace does, or else a pattern with an optional port.
func findItem(fabric *topology.Fabric, finder topology.Finder, item string) (ports []topology.Port) {
	if place, err := finder.Place(item); err == nil || !isPattern(item) {
		return portsOf(place)
	}
	pattern, number := item, uint8(0)
	if colon := strings.LastIndexByte(item, ':'); colon > 0 {
		if parsed, err := strconv.ParseUint(item[colon+1:], 10, 8); err == nil && parsed > 0 {
			pattern, number = item[:colon], uint8(parsed)
		}
	}
	quoted := regexp.QuoteMeta(strings.ToLower(strings.ToValidUTF8(pattern, "?")))
	matcher, err := regexp.Compile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(quoted) + "$")
	if err != nil {
		return nil // It is too long to be any name.
	}
	fits := func(name string) bool { return name != "" && matcher.MatchString(strings.ToLower(name)) }
	for i := range fabric.Nodes {
		node := &fabric.Nodes[i]
		if number <= node.Ports && slices.ContainsFunc([]string{node.Name, WithoutChip(node), node.Host, jobs.HostKey(node.Host)}, fits) {
			ports = append(ports, topology.Port{Node: node.GUID, Number: number})
		}
	}
	return ports
}

func portsOf(place topology.Place) (ports []topology.Port) {
	for _, node := range place.Nodes {
		ports = append(ports, topology.Port{Node: node, Number: place.Port})
	}
	return ports
}

// FindRacks returns the nodes that the labels put in any of the racks.
func FindRacks(fabric *topology.Fabric, racks ...string) (t Targets, err error) {
	known := map[string]bool{}
	for _, node := range fabric.Nodes {
		label := fabric.NodeLabels[node.GUID][topology.LabelRack]
		if label == "" {
			continue
		}
		known[label] = true
		if hasFolded(racks, label) {
			t.Ports = append(t.Ports, topology.Port{Node: node.GUID})
		}
	}
	labels := slices.Sorted(maps.Keys(known))
	if len(labels) == 0 {
		return t, errors.New(`no node has a rack; give them one with "ibscope topology load --labels"`)
	}
	for _, rack := range racks {
		if !hasFolded(labels, rack) {
			return t, fmt.Errorf("no node is in rack %q; the labels have %s", rack, describe.SomeOf(labels))
		}
	}
	return t, nil
}

func hasFolded(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
