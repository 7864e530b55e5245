package path

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

func (h Hop) from() string { return describe.Port(h.SrcName, h.SrcGUID.String(), h.SrcPort) }
func (h Hop) to() string   { return describe.Port(h.DstName, h.DstGUID.String(), h.DstPort) }

// nameLinks names the first few, and counts the rest.
func nameLinks(links []Hop) string {
	const named = 3
	var names []string
	for _, h := range links[:min(named, len(links))] {
		names = append(names, h.from()+" → "+h.to())
	}
	if len(links) > named {
		names = append(names, fmt.Sprintf("and %d more", len(links)-named))
	}
	return strings.Join(names, ", ")
}

// Write gives a line to each hop, which takes together all the links that traffic spreads over there.
func (p *Path) Write(w io.Writer) error {
	var page terminal.Page
	ends := p.Hops[0].from() + " to " + p.Hops[len(p.Hops)-1].to()
	if p.Planes > 1 {
		ends = fmt.Sprintf("%s to %s over %d planes", p.pair.src.name(p.pair.fabric), p.pair.dst.name(p.pair.fabric), p.Planes)
	}
	page.Line("From %s, %s", ends, map[string]string{
		ByTables:      "by the forwarding tables",
		Adaptive:      "spread over all shortest paths, because the fabric routes adaptively",
		WithoutTables: "spread over all shortest paths, because no forwarding tables are loaded",
		StaleTables:   "spread over all shortest paths, because the stored forwarding tables no longer join the two",
	}[p.Routing])
	var rows [][]string
	// One plane's way can be longer than another's.
	for number := range slices.MaxFunc(p.Links, func(a, b Hop) int { return cmp.Compare(a.Number, b.Number) }).Number {
		rows = append(rows, cells(p.linksWhere(func(h Hop) bool { return h.Number == number+1 })))
	}
	page.Table([]string{"HOP", "FROM", "TO", "CAPACITY", "UTILIZATION", "HEALTH"}, rows, len(rows))
	page.Line("")
	switch b := p.Bottleneck; {
	case p.Broken:
		page.Line("The path is broken.")
	case b == nil:
		page.Line("Bottleneck: unknown, as a link's capacity is.")
	case p.RoomBps == nil:
		page.Line("Bottleneck: %s → %s, with room for at most %s. Not every link's load is known.", b.from(), b.to(), terminal.SI(b.room(), "b/s"))
	default:
		page.Line("Bottleneck: %s → %s, with room for %s more.", b.from(), b.to(), terminal.SI(b.room(), "b/s"))
	}
	for _, warning := range p.Warnings {
		page.Line("%s", warning)
	}
	if p.MTU == nil {
		page.Line("MTU: unknown.")
	} else {
		page.Line("MTU: %d.", *p.MTU)
	}
	if p.OtherPorts > 0 {
		page.Line("The two have %s more, with paths of their own. Name an adapter or a LID for those.", terminal.Count(p.OtherPorts, "port"))
	}
	return page.Flush(w)
}

func cells(links []Hop) []string {
	first, health := links[0], "ok"
	var bps uint64
	var findings []string
	var highest *float64
	senders, receivers := map[topology.GUID]string{}, map[topology.GUID]string{}
	for _, h := range links {
		bps, health, findings = bps+*cmp.Or(h.CapacityBps, new(uint64)), worse(health, h.Health), append(findings, h.Findings...)
		if senders[h.SrcGUID], receivers[h.DstGUID] = h.SrcName, h.DstName; h.Utilization != nil && (highest == nil || *h.Utilization > *highest) {
			highest = h.Utilization
		}
	}
	from, to, capacity, utilization := first.from(), first.to(), terminal.SI(float64(bps), "b/s"), terminal.Percent(highest)
	if slices.ContainsFunc(links, func(h Hop) bool { return h.CapacityBps == nil }) {
		capacity = unknown
	}
	if len(links) > 1 {
		from, to = nameNodes(senders), nameNodes(receivers)
		if capacity += fmt.Sprintf(" (%d links)", len(links)); highest != nil {
			utilization = "up to " + utilization
		}
	}
	if !slices.ContainsFunc(links, func(h Hop) bool { return !h.isOut() }) {
		utilization = first.State
	}
	if slices.Sort(findings); findings != nil {
		health += ": " + strings.Join(slices.Compact(findings), ", ")
	}
	return []string{fmt.Sprint(first.Number), from, to, capacity, utilization, health}
}

// nameNodes names one node, or the chips of one switch as "leaf1/U1, U2". It counts any others.
func nameNodes(nodes map[topology.GUID]string) string {
	var names []string
	for guid, name := range nodes {
		names = append(names, describe.Port(name, guid.String(), 0))
	}
	slices.Sort(names)
	ownSwitch, _, _ := strings.Cut(names[0], "/U")
	for i := 1; i < len(names); i++ {
		chip, isOfSameSwitch := strings.CutPrefix(names[i], ownSwitch+"/U")
		if !isOfSameSwitch {
			return terminal.Count(len(names), "switch")
		}
		names[i] = "U" + chip
	}
	return strings.Join(names, ", ")
}
