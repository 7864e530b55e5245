package path

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// pair is what a path is asked for.
type pair struct {
	fabric   *topology.Fabric
	src, dst port
	lid      uint16
	// planes has the two ends of each plane that cables join.
	planes [][2]topology.End
}

// Find takes hosts, node names, GUIDs or lid:N. Of hosts with several ports, it takes the first two that cables join.
// It follows all the planes of a port that has several.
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
			p, err := pair{fabric: network.Fabric, src: out, dst: in, lid: cmp.Or(to.lid, in.lid())}.joinPlanes(asBuilt).trace(asBuilt)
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

// avoid gives each link its state. Traffic that spreads over paths or planes takes what is left without the links
// that are out, if anything is. A path of one plane by the tables stays where they lead.
func (p *Path) avoid(stateOf func(topology.Link) string) {
	states := map[topology.Port]string{}
	for _, link := range p.pair.fabric.Links {
		states[link.A.Port] = stateOf(link)
		states[link.B.Port] = states[link.A.Port]
	}
	mark := func(h *Hop) { h.State = states[h.src()] }
	p.amend(mark)
	if !p.Broken || p.Routing == ByTables && p.Planes == 1 {
		return
	}
	around, err := p.pair.trace(networkWithout(p.pair.fabric, func(link topology.Link) bool { return Hop{State: states[link.A.Port]}.isOut() }))
	if err != nil {
		return
	}
	p.notes = append(p.notes, "Down or missing, and so left out: "+nameLinks(p.linksWhere(Hop.isOut))+".")
	if p.Routing == ByTables && slices.ContainsFunc(p.linksWhere(Hop.isOut), p.isBetweenSwitches) {
		p.notes = append(p.notes, mayBeRerouted)
	}
	p.Hops, p.Links, p.Planes = around.Hops, around.Links, around.Planes
	p.amend(mark)
}

// ways returns the ways out of the planes that can carry traffic.
func (p port) ways(network *routing.Network) (ways []routing.Way) {
	for _, plane := range p.planes {
		if way, isCabled := network.Leaving(plane.Port); isCabled && plane.LID == p.lid() {
			ways = append(ways, way)
		}
	}
	return ways
}

// joinPlanes returns the pair with its planes.
func (r pair) joinPlanes(network *routing.Network) pair {
	for _, ends := range network.PairPlanes(r.src.ways(network), r.dst.ways(network)) {
		r.planes = append(r.planes, [2]topology.End{network.Directions[ends.Src].From, network.Directions[ends.Dst].From})
	}
	return r
}

// trace follows each plane that joins the two ports, and gives each an equal share of the traffic.
func (r pair) trace(network *routing.Network) (*Path, error) {
	p := &Path{Routing: ByTables, pair: r}
	if network.Fabric.Adaptive {
		p.Routing = Adaptive
	} else if network.Spreads {
		p.Routing = WithoutTables
	}
	var firstErr error
	for _, plane := range r.planes {
		src, srcIsCabled := network.Leaving(plane[0].Port)
		dst, dstIsCabled := network.Leaving(plane[1].Port)
		if !srcIsCabled || !dstIsCabled {
			continue
		}
		ways, all, err := network.Path(src, dst, r.lid)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			p.notes = append(p.notes, fmt.Sprintf("The plane at %s is left out: %s.", nameEnd(r.fabric, plane[0]), err))
			continue
		}
		p.addPlane(network, ways, all)
	}
	if p.Planes == 0 {
		return nil, cmp.Or(firstErr, errors.New("no cables join the two"))
	}
	for _, hops := range [][]Hop{p.Hops, p.Links} {
		for i := range hops {
			hops[i].Share /= float64(p.Planes)
		}
	}
	return p, nil
}

// addPlane takes what Network.Path returns.
func (p *Path) addPlane(network *routing.Network, ways []routing.Way, all []routing.Share) {
	p.Planes++
	// Shares come in the order of flow, but for the first link, which is the last but one.
	first := slices.IndexFunc(all, func(s routing.Share) bool { return s.Way == ways[0] })
	all = slices.Concat(all[first:first+1], all[:first], all[first+1:])
	reached, earlierLinks := map[topology.GUID]int{}, len(p.Links)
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
		reached[d.To.Node] = hop.Number
		// Planes whose ways meet in a switch load its links together.
		if i := slices.IndexFunc(p.Links[:earlierLinks], func(h Hop) bool { return h.src() == hop.src() }); i >= 0 {
			p.Links[i].Share += hop.Share
		} else {
			p.Links = append(p.Links, hop)
		}
		if p.Planes == 1 && slices.Contains(ways, share.Way) {
			p.Hops = append(p.Hops, hop)
		}
	}
}
