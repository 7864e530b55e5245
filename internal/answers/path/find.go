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
	"github.com/ibscope/ibscope/internal/answers/describe"
)

// end is the ports that some text names.
type end struct {
	ports []topology.End
	// lid is 0 for each port's first.
	lid uint16
	// missing names the ports whose links are missing, which are not among ports.
	missing []string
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
		return end{ports: []topology.End{network.Directions[way].From}, lid: uint16(lid)}, nil
	}
	fabric := network.Fabric
	place, err := fabric.FindPlace(text)
	guid, isGUID := topology.ParseGUID(text)
	var found end
	for _, link := range fabric.Links {
		for _, port := range []topology.End{link.A, link.B} {
			named := place.Has(port.Port) || err != nil && isGUID && port.PortGUID == guid
			switch node := fabric.Node(port.Node); {
			case !named || node.Kind == topology.Switch:
			case link.IsMissing():
				found.missing = append(found.missing, describe.Port(node.Name, node.GUID.String(), port.Number))
			default:
				found.ports = append(found.ports, port)
			}
		}
	}
	if found.ports == nil && found.missing != nil {
		return found, fmt.Errorf("no path reaches %s: the last sweep found no link at %s", text, strings.Join(found.missing, " or "))
	}
	if found.ports == nil {
		return found, cmp.Or(err, fmt.Errorf("%s is no adapter with a cable; a path runs between hosts", text))
	}
	slices.SortStableFunc(found.ports, func(a, b topology.End) int { return cmp.Compare(fabric.Node(a.Node).Name, fabric.Node(b.Node).Name) })
	return found, nil
}

// pair is what a path is asked for.
type pair struct {
	fabric   *topology.Fabric
	src, dst topology.Port
	lid      uint16
}

// Find takes hosts, node names, GUIDs or lid:N. Of hosts with several ports, it takes the first two that cables join.
func Find(network *routing.Network, src, dst string) (*Path, error) {
	from, fromErr := findEnd(network, src)
	to, toErr := findEnd(network, dst)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	// Missing links are followed too, so that the answer can say where they break the path.
	asBuilt := networkWithout(network.Fabric, func(topology.Link) bool { return false })
	var firstErr error
	for _, out := range from.ports {
		for _, in := range to.ports {
			p, err := pair{network.Fabric, out.Port, in.Port, cmp.Or(to.lid, in.LID)}.trace(asBuilt)
			if err != nil {
				firstErr = cmp.Or(firstErr, err)
				continue
			}
			p.OtherPorts = len(from.ports) + len(to.ports) - 2
			for _, port := range slices.Concat(from.missing, to.missing) {
				p.notes = append(p.notes, fmt.Sprintf("The link at %s is missing, so this is another port's path.", port))
			}
			p.avoid(stateInSnapshot)
			return p, nil
		}
	}
	return nil, fmt.Errorf("no path from %s to %s: %w", src, dst, firstErr)
}

func stateInSnapshot(link topology.Link) string {
	if link.IsMissing() {
		return missing
	}
	return unknown
}

// networkWithout has all of a fabric's links, missing or not, but those that are left out.
func networkWithout(fabric *topology.Fabric, isLeftOut func(topology.Link) bool) *routing.Network {
	chosen := *fabric
	chosen.Links = slices.DeleteFunc(slices.Clone(fabric.Links), isLeftOut)
	for i := range chosen.Links {
		chosen.Links[i].MissingSinceMs = 0
	}
	return routing.New(&chosen)
}

// avoid gives each link its state. Traffic that spreads takes what is left without the links that are out,
// if anything is. A path by the tables stays where they lead.
func (p *Path) avoid(stateOf func(topology.Link) string) {
	states := map[topology.Port]string{}
	for _, link := range p.pair.fabric.Links {
		states[link.A.Port] = stateOf(link)
		states[link.B.Port] = states[link.A.Port]
	}
	mark := func(h *Hop) { h.State = states[h.src()] }
	p.amend(mark)
	if !p.Broken || p.Routing == ByTables {
		return
	}
	around, err := p.pair.trace(networkWithout(p.pair.fabric, func(link topology.Link) bool { return Hop{State: states[link.A.Port]}.isOut() }))
	if err != nil {
		return
	}
	p.notes = append(p.notes, "Down or missing, and so left out: "+nameLinks(p.linksWhere(Hop.isOut))+".")
	p.Hops, p.Links = around.Hops, around.Links
	p.amend(mark)
}

func (r pair) trace(network *routing.Network) (*Path, error) {
	src, srcIsCabled := network.Leaving(r.src)
	dst, dstIsCabled := network.Leaving(r.dst)
	if !srcIsCabled || !dstIsCabled {
		return nil, errors.New("an end has no link")
	}
	ways, all, err := network.Path(src, dst, r.lid)
	if err != nil {
		return nil, err
	}
	p := &Path{Routing: ByTables, pair: r}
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
	return p, nil
}
