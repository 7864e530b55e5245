// Package path follows the path between two hosts, and says how each link on it is doing.
package path

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// The ways in which a path is found.
const (
	ByTables      = "tables"
	Adaptive      = "adaptive"
	WithoutTables = "no_tables"
)

// Hop is one link direction of a path. A nil figure is unknown.
type Hop struct {
	SrcGUID topology.GUID `json:"src_guid"`
	SrcPort uint8         `json:"src_port"`
	SrcName string        `json:"src_name"`
	DstGUID topology.GUID `json:"dst_guid"`
	DstPort uint8         `json:"dst_port"`
	DstName string        `json:"dst_name"`
	// Number counts hops from 1, and Share is the part of the pair's traffic that takes this link.
	Number      int      `json:"hop"`
	Share       float64  `json:"share"`
	CapacityBps *uint64  `json:"capacity_bps"`
	Utilization *float64 `json:"utilization"`
	MTU         *uint16  `json:"mtu"`
	// Health is ok, unknown, or the worst severity among Findings.
	Health   string   `json:"health"`
	Findings []string `json:"findings"`
}

// Path is the way from one adapter port to another.
type Path struct {
	Routing string `json:"routing"`
	// Hops is the path; where traffic spreads, one of many. Links then has every link of them all.
	Hops  []Hop `json:"hops"`
	Links []Hop `json:"links"`
	// Bottleneck is the link that leaves the pair the least room.
	Bottleneck *Hop    `json:"bottleneck"`
	MTU        *uint16 `json:"mtu"`
	// OtherPorts is how many more ports the two ends have together.
	OtherPorts int `json:"other_ports"`
}

// end is the ways out of the ports that some text names. The LID is 0 for each one's first.
type end struct {
	ways []routing.Way
	lid  uint16
}

func findEnd(network *routing.Network, text string) (end, error) {
	if number, isLID := strings.CutPrefix(strings.ToLower(text), "lid:"); isLID {
		base := 10
		if digits, isHex := strings.CutPrefix(number, "0x"); isHex {
			number, base = digits, 16
		}
		lid, err := strconv.ParseUint(number, base, 16)
		way, owned := network.Owner(uint16(lid))
		if err != nil || !owned {
			return end{}, fmt.Errorf("no adapter has %s", text)
		}
		return end{[]routing.Way{way}, uint16(lid)}, nil
	}
	place, err := network.Fabric.FindPlace(text)
	guid, isGUID := topology.ParseGUID(text)
	var found end
	for way, d := range network.Directions {
		named := place.Has(d.From.Port) || err != nil && isGUID && d.From.PortGUID == guid
		if named && network.Fabric.Node(d.From.Node).Kind != topology.Switch {
			found.ways = append(found.ways, routing.Way(way))
		}
	}
	if found.ways == nil {
		return found, cmp.Or(err, fmt.Errorf("%s is no adapter with a cable; a path runs between hosts", text))
	}
	name := func(way routing.Way) string { return network.Fabric.Node(network.Directions[way].From.Node).Name }
	slices.SortStableFunc(found.ways, func(a, b routing.Way) int { return cmp.Compare(name(a), name(b)) })
	return found, nil
}

// Find takes hosts, node names, GUIDs or lid:N. Of hosts with several ports, it takes the first two that have a path.
func Find(network *routing.Network, src, dst string) (*Path, error) {
	from, fromErr := findEnd(network, src)
	to, toErr := findEnd(network, dst)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	var firstErr error
	for _, out := range from.ways {
		for _, in := range to.ways {
			ways, all, err := network.Path(out, in, cmp.Or(to.lid, network.Directions[in].From.LID))
			if err == nil {
				path := newPath(network, ways, all)
				path.OtherPorts = len(from.ways) + len(to.ways) - 2
				return path, nil
			}
			firstErr = cmp.Or(firstErr, err)
		}
	}
	return nil, fmt.Errorf("no path from %s to %s: %w", src, dst, firstErr)
}

func newPath(network *routing.Network, ways []routing.Way, all []routing.Share) *Path {
	p := &Path{Routing: ByTables}
	if network.Fabric.Adaptive {
		p.Routing = Adaptive
	} else if network.Spreads {
		p.Routing = WithoutTables
	}
	// Shares come in the order of flow, but for the first link, which is the last but one.
	first := slices.IndexFunc(all, func(s routing.Share) bool { return s.Way == ways[0] })
	all = slices.Concat(all[first:first+1], all[:first], all[first+1:])
	reached := map[topology.GUID]int{}
	for _, share := range all {
		d := network.Directions[share.Way]
		hop := Hop{
			SrcGUID: d.From.Node, SrcPort: d.From.Number, SrcName: network.Fabric.Node(d.From.Node).Name,
			DstGUID: d.To.Node, DstPort: d.To.Number, DstName: network.Fabric.Node(d.To.Node).Name,
			Number: reached[d.From.Node] + 1, Share: share.Part, Health: unknown, Findings: []string{},
		}
		if bps := d.Link.Rate.CapacityBps(); bps > 0 {
			hop.CapacityBps = &bps
		}
		reached[d.To.Node], p.Links = hop.Number, append(p.Links, hop)
		if slices.Contains(ways, share.Way) {
			p.Hops = append(p.Hops, hop)
		}
	}
	p.conclude()
	return p
}

// room is the rate at which the pair would fill the link.
func (h Hop) room() float64 {
	return float64(*h.CapacityBps) * max(0, 1-*cmp.Or(h.Utilization, new(0.0))) / h.Share
}

func (p *Path) conclude() {
	p.Bottleneck, p.MTU = nil, nil
	if !slices.ContainsFunc(p.Links, func(h Hop) bool { return h.CapacityBps == nil }) {
		p.Bottleneck = new(slices.MinFunc(p.Links, func(a, b Hop) int { return cmp.Compare(a.room(), b.room()) }))
	}
	if !slices.ContainsFunc(p.Links, func(h Hop) bool { return h.MTU == nil }) {
		p.MTU = slices.MinFunc(p.Links, func(a, b Hop) int { return cmp.Compare(*a.MTU, *b.MTU) }).MTU
	}
}
