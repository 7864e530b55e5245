// Package topology reads ibnetdiscover dumps, node name maps, labels and agent maps, and says what
// is cabled to what.
package topology

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// GUID identifies a node or a port.
type GUID uint64

// String returns 0x and 16 lower-case hex digits.
func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// MarshalText keeps a GUID whole in JSON, whose numbers are too short for one.
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// ParseGUID reads a GUID as 0x and hex digits, or as 16 hex digits with or without colons.
func ParseGUID(text string) (GUID, bool) {
	digits, prefixed := strings.CutPrefix(strings.ToLower(text), "0x")
	digits = strings.ReplaceAll(digits, ":", "")
	value, err := strconv.ParseUint(digits, 16, 64)
	return GUID(value), err == nil && (prefixed || len(digits) == 16)
}

// NodeKind is switch, adapter or router.
type NodeKind string

// The kinds of node.
const (
	Switch  NodeKind = "switch"
	Adapter NodeKind = "adapter"
	Router  NodeKind = "router"
)

// LinkKind is switch, host or other.
type LinkKind string

// The kinds of link.
const (
	SwitchLink LinkKind = "switch"
	HostLink   LinkKind = "host"
	OtherLink  LinkKind = "other"
)

// Node is a switch, an adapter or a router.
type Node struct {
	GUID        GUID
	Kind        NodeKind
	Description string
	Ports       uint8
	// Name is the labels', else the name map's, else the description without the vendor's wrapping.
	Name string
	// Host is empty unless the node is an adapter whose name or label says which host owns it.
	Host string
	Tier uint8
	// Aggregation marks a SHARP aggregation node: part of a switch, though it looks like an adapter.
	Aggregation bool
}

// HostOrGUID names the node's host, or the node itself if that is unknown.
func (n *Node) HostOrGUID() string {
	if n.Host == "" {
		return n.GUID.String()
	}
	return n.Host
}

func (n *Node) isHostAdapter() bool { return n.Kind == Adapter && !n.Aggregation }

// Port is the key of a port.
type Port struct {
	Node   GUID
	Number uint8
}

func (p Port) String() string { return fmt.Sprintf("%s port %d", p.Node, p.Number) }

// Compare orders ports by their nodes' GUIDs, and then by number.
func (p Port) Compare(other Port) int {
	return cmp.Or(cmp.Compare(p.Node, other.Node), cmp.Compare(p.Number, other.Number))
}

// End is a port with a cable in it.
type End struct {
	Port
	PortGUID GUID
	// Label is what the front panel says, if the dump does.
	Label string
	LID   uint16
	LMC   uint8
}

// LIDs yields the port's LIDs, unless it has none that is valid.
func (e End) LIDs() iter.Seq[uint16] {
	return func(yield func(uint16) bool) {
		const highestLMC = 7
		for lid := e.LID; lid > 0 && lid < FirstMulticastLID && lid-e.LID < 1<<min(e.LMC, highestLMC) && yield(lid); {
			lid++
		}
	}
}

// Link is one cable. A sorts before B.
type Link struct {
	A, B End
	Kind LinkKind
	Rate Rate
	// FormerBps is the capacity that the link once had, if that was higher and nobody has accepted the drop.
	FormerBps uint64
	// MissingSinceMs is when a sweep first lacked the link, or 0 for one that is there.
	MissingSinceMs int64
	// AcceptedBps is the data rate that the link is meant to run at though it could do more, or 0 if nobody has said so.
	AcceptedBps uint64
}

// IsAcceptedAt reports whether a data rate is no lower than the accepted one. The margin is for agents that give FDR's rounded.
func (l Link) IsAcceptedAt(bps uint64) bool {
	return l.AcceptedBps != 0 && float64(bps) >= 0.98*float64(l.AcceptedBps)
}

// IsMissing reports a link that vanished, and that nobody has accepted as gone.
func (l Link) IsMissing() bool { return l.MissingSinceMs != 0 }

// Directions returns the ports that send and receive, for each direction.
func (l Link) Directions() [2][2]Port { return [2][2]Port{{l.A.Port, l.B.Port}, {l.B.Port, l.A.Port}} }

func (l Link) ports() [2]Port { return [2]Port{l.A.Port, l.B.Port} }

func (f *Fabric) sort() {
	slices.SortFunc(f.Nodes, func(a, b Node) int { return cmp.Compare(a.GUID, b.GUID) })
	slices.SortFunc(f.Links, func(a, b Link) int { return cmp.Or(a.A.Compare(b.A.Port), a.B.Compare(b.B.Port)) })
}

// Fabric is a subnet's nodes, sorted by GUID, and its links, sorted by port. It is read-only.
type Fabric struct {
	Nodes []Node
	Links []Link
	// Names is the node name map that was applied.
	Names NameMap
	// Tables is empty if none were loaded. Adaptive says that switches may depart from them.
	Tables   Tables
	Adaptive bool
	// Labels are the rows of the labels file, those for absent nodes too. NodeLabels is what they say of each node.
	Labels     []LabelRow
	NodeLabels map[GUID]LabelRow
	// TieredLinks is how many links there were when the tiers were inferred. While there are fewer, the tiers stand.
	TieredLinks int
	// Moves are the cables that sweeps found away from their ports, sorted by those ports.
	Moves []Move
}

// Node returns the node with that GUID, or nil.
func (f *Fabric) Node(guid GUID) *Node {
	i, found := slices.BinarySearchFunc(f.Nodes, guid, func(n Node, g GUID) int { return cmp.Compare(n.GUID, g) })
	if !found {
		return nil
	}
	return &f.Nodes[i]
}

// Counts is the size of a fabric. Aggregation nodes count among its adapters.
type Counts struct {
	Switches    int `json:"switches"`
	Adapters    int `json:"adapters"`
	Routers     int `json:"routers"`
	Hosts       int `json:"hosts"`
	Links       int `json:"links"`
	SwitchLinks int `json:"switch_links"`
	// SwitchPairs is how many pairs of switches are cabled together. A pair has a segment each way.
	SwitchPairs int `json:"switch_pairs"`
}

// Count returns the fabric's size.
func (f *Fabric) Count() Counts {
	counts := Counts{Links: len(f.Links)}
	hosts, pairs := map[string]bool{}, map[[2]GUID]bool{}
	for _, node := range f.Nodes {
		switch node.Kind {
		case Switch:
			counts.Switches++
		case Adapter:
			counts.Adapters++
		case Router:
			counts.Routers++
		}
		if node.Host != "" {
			hosts[hostKey(node.Host)] = true
		}
	}
	for _, link := range f.Links {
		if link.Kind == SwitchLink {
			counts.SwitchLinks++
			pairs[[2]GUID{link.A.Node, link.B.Node}] = true
		}
	}
	counts.Hosts, counts.SwitchPairs = len(hosts), len(pairs)
	return counts
}

func linkKind(a, b *Node) LinkKind {
	switch {
	case a.Kind == Switch && b.Kind == Switch:
		return SwitchLink
	case a.isHostAdapter() || b.isHostAdapter():
		return HostLink
	default:
		return OtherLink
	}
}
