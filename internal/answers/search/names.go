package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/answers/health"
)

// Names finds a fabric's switches, hosts and adapters by a part of a name. It is safe for concurrent use.
type Names struct {
	fabric  *topology.Fabric
	finder  topology.Finder
	entries []entry
}

type entry struct {
	Match
	// keys are in lower case. The first is the name.
	keys []string
}

// NewNames indexes a fabric.
func NewNames(fabric *topology.Fabric) *Names {
	n, hosts := &Names{fabric: fabric, finder: fabric.Finder()}, map[string]bool{}
	for i := range fabric.Nodes {
		node := &fabric.Nodes[i]
		match := n.describe(topology.Place{Nodes: []topology.GUID{node.GUID}})
		n.entries = append(n.entries, entry{match, []string{strings.ToLower(match.Name), node.GUID.String()}})
		if node.Host != "" && !hosts[node.Host] {
			hosts[node.Host] = true
			n.entries = append(n.entries, entry{hostMatch(node.Host), []string{strings.ToLower(node.Host)}})
		}
	}
	slices.SortStableFunc(n.entries, func(a, b entry) int { return cmp.Compare(a.keys[0], b.keys[0]) })
	return n
}

func hostMatch(host string) Match { return Match{Kind: kindHost, Name: host, Subjects: []string{host}} }

// describe is for a place that is one node, or a port of one.
func (n *Names) describe(place topology.Place) Match {
	node := n.fabric.Node(place.Nodes[0])
	m := Match{Kind: string(node.Kind), Name: describe.Port(node.Name, node.GUID.String(), place.Port), Subjects: []string{node.GUID.String()}}
	if place.Port != 0 {
		m.Kind, m.Subjects[0] = "port", fmt.Sprint(node.GUID, ":", place.Port)
	}
	m.atSwitch, m.host = node.Kind == topology.Switch, node.Host
	return m
}

// exactly takes whatever the commands do.
func (n *Names) exactly(text string) (m Match, found bool) {
	place, err := n.finder.Place(text)
	if _, isLID := health.ParseLID(text); err != nil && (isLID || looksLikeGUID.MatchString(text)) {
		place, err = health.FindPlace(n.fabric, text)
	}
	if err != nil {
		return m, false
	}
	m = n.describe(place)
	switch {
	case place.Port == 0 && m.host != "" && strings.EqualFold(strings.Split(text, ".")[0], strings.Split(m.host, ".")[0]):
		m = hostMatch(m.host)
	case len(place.Nodes) > 1:
		m.Name, m.Subjects = text, []string{text}
	}
	m.Exact = true
	return m, true
}

// containing puts the names that begin with the text first. It leaves out a host's adapters if the host is found too.
func (n *Names) containing(text string) []Match {
	text = strings.ToLower(text)
	// Every GUID has a few digits such as 01 somewhere.
	keys := 1
	if looksLikeGUID.MatchString(text) {
		keys = 2
	}
	var first, rest []Match
	for _, e := range n.entries {
		switch {
		case e.host != "" && strings.Contains(strings.ToLower(e.host), text):
		case strings.HasPrefix(e.keys[0], text):
			first = append(first, e.Match)
		case slices.ContainsFunc(e.keys[:min(keys, len(e.keys))], func(key string) bool { return strings.Contains(key, text) }):
			rest = append(rest, e.Match)
		}
	}
	return append(first, rest...)
}

// like gives what a text names or, failing that, what has it in its name.
func (n *Names) like(text string) []Match {
	if m, found := n.exactly(text); found {
		return []Match{m}
	}
	return n.containing(text)
}
