package ui

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Switch is a point of the map. X and Y are from 0 to 1, with Y downwards.
type Switch struct {
	GUID topology.GUID `json:"guid"`
	Name string        `json:"name"`
	Tier uint8         `json:"tier"`
	// Hosts has each once. An adapter that does not say whose it is counts as no host, and is in UnnamedAdapters by its GUID.
	Hosts           []string `json:"hosts"`
	UnnamedAdapters []string `json:"unnamed_adapters"`
	HostLinks       int      `json:"host_links"`
	X               float64  `json:"x"`
	Y               float64  `json:"y"`

	neighbours []int
	hostPorts  []hostPort
	rack       string
}

// hostPort is a host's end of a link. The device is what the host calls the adapter, such as mlx5_0.
type hostPort struct {
	host, device string
	number       uint8
}

// Segment is a line of the map: the links between two switches, given by their places in Switches.
type Segment struct {
	A     int `json:"a"`
	B     int `json:"b"`
	Links int `json:"links"`
}

// Layout is a snapshot, drawn.
type Layout struct {
	Snapshot uint32          `json:"snapshot"`
	Tiered   bool            `json:"tiered"`
	Switches []Switch        `json:"switches"`
	Segments []Segment       `json:"segments"`
	Counts   topology.Counts `json:"counts"`
	// Groupings has those that the fabric supports.
	Groupings []grouping `json:"groupings"`
}

func newLayout(snapshot *topology.Snapshot) *Layout {
	fabric := snapshot.Fabric
	l := &Layout{Snapshot: snapshot.ID, Switches: []Switch{}, Segments: []Segment{}, Counts: fabric.Count()}
	for _, node := range fabric.Nodes {
		if node.Kind == topology.Switch {
			if topology.IsFactoryName(node.Name) {
				node.Name = node.GUID.String()
			}
			l.Switches = append(l.Switches, Switch{
				GUID: node.GUID, Name: node.Name, Tier: node.Tier, Hosts: []string{}, UnnamedAdapters: []string{},
				rack: fabric.NodeLabels[node.GUID][topology.LabelRack],
			})
		}
	}
	sortByName(l.Switches, func(s Switch) string { return s.Name })
	places, segments := map[topology.GUID]int{}, map[[2]int]int{}
	for i, s := range l.Switches {
		places[s.GUID] = i
	}
	level := 0
	for _, link := range fabric.Links {
		a, isA := places[link.A.Node]
		b, isB := places[link.B.Node]
		switch {
		case link.Kind == topology.HostLink && isA:
			l.Switches[a].addAdapter(fabric.Node(link.B.Node), link.B.Number)
		case link.Kind == topology.HostLink && isB:
			l.Switches[b].addAdapter(fabric.Node(link.A.Node), link.A.Number)
		case isA && isB && a != b:
			if _, seen := segments[[2]int{a, b}]; !seen {
				segments[[2]int{a, b}], l.Segments = len(l.Segments), append(l.Segments, Segment{A: a, B: b})
				l.Switches[a].neighbours, l.Switches[b].neighbours = append(l.Switches[a].neighbours, b), append(l.Switches[b].neighbours, a)
				if l.Switches[a].Tier == l.Switches[b].Tier {
					level++
				}
			}
			l.Segments[segments[[2]int{a, b}]].Links++
		}
	}
	if l.Tiered = len(l.Segments) > 0 && 5*level < len(l.Segments); l.Tiered {
		l.placeByTier()
	} else {
		l.placeByDistance()
	}
	l.Groupings = l.groupings()
	return l
}

// addAdapter notes a link from the switch to a port of a host's adapter.
func (s *Switch) addAdapter(adapter *topology.Node, port uint8) {
	s.HostLinks++
	names := &s.Hosts
	if adapter.Host == "" {
		names = &s.UnnamedAdapters
	}
	if name := adapter.HostOrGUID(); !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
	if _, device, _ := strings.Cut(adapter.Description, " "); adapter.Host != "" && !topology.IsFactoryName(adapter.Description) {
		s.hostPorts = append(s.hostPorts, hostPort{adapter.Host, strings.TrimSpace(device), port})
	}
}

var digits = regexp.MustCompile(`\d+`)

// sortByName puts leaf2 before leaf10.
func sortByName[T any](items []T, nameOf func(T) string) {
	keys := map[string]string{}
	for _, item := range items {
		keys[nameOf(item)] = digits.ReplaceAllStringFunc(nameOf(item), func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(keys[nameOf(a)], keys[nameOf(b)]) })
}
