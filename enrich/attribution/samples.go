package attribution

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// negligible is the part of a link below which a user is folded at once, which bounds memory.
const negligible = 1e-4

// merged returns one claim for each user.
func merged(users []claim) []claim {
	places := map[Who]int{}
	var all []claim
	for _, user := range users {
		if place, seen := places[user.Who]; seen {
			all[place].weight, all[place].samples = all[place].weight+user.weight, all[place].samples+user.samples
		} else {
			places[user.Who], all = len(all), append(all, user)
		}
	}
	return all
}

// sample pools a link's samplers. Each sees all of the link at its own rate, so the sampled bytes
// give the shares, and the counters give the whole. That is why no packet can count twice.
func sample(packets []Packets, roster roster) map[topology.Port]*claims {
	links := map[topology.Port]*claims{}
	for _, p := range packets {
		if links[p.Link] == nil {
			links[p.Link] = &claims{}
		}
		links[p.Link].add(claim{roster.pair(p.From, p.To), float64(p.Bytes), float64(p.Count)}, 0)
	}
	for _, link := range links {
		link.users = merged(link.users)
	}
	return links
}

// chances returns each way's chance that a packet on it is sampled, by the samplers at either end.
func chances(network *routing.Network, packets []Packets) []float64 {
	count, standFor := make([][2]float64, len(network.Directions)), make([][2]float64, len(network.Directions))
	for _, p := range packets {
		if way, known := network.Leaving(p.Link); known && p.Rate > 0 {
			end := 0
			if p.Outbound {
				end = 1
			}
			count[way][end], standFor[way][end] = count[way][end]+float64(p.Count), standFor[way][end]+float64(p.Count)*p.Rate
		}
	}
	chance := make([]float64, len(count))
	for way := range chance {
		chance[way] = count[way][0]/max(1, standFor[way][0]) + count[way][1]/max(1, standFor[way][1])
	}
	return chance
}

// flow is all that was sampled between two LIDs, anywhere.
type flow struct {
	claim
	src, dst routing.Way
	dlid     uint16
}

func flows(network *routing.Network, packets []Packets, roster roster) []*flow {
	byLIDs := map[[2]uint16]*flow{}
	for _, p := range packets {
		src, fromHost := network.Owner(p.SLID)
		dst, toHost := network.Owner(p.DLID)
		if _, onLink := network.Leaving(p.Link); !fromHost || !toHost || !onLink || p.Rate == 0 {
			continue
		}
		key := [2]uint16{p.SLID, p.DLID}
		if byLIDs[key] == nil {
			byLIDs[key] = &flow{claim{Who: roster.pair(p.From, p.To)}, src, dst, p.DLID}
		}
		byLIDs[key].weight, byLIDs[key].samples = byLIDs[key].weight+float64(p.Bytes), byLIDs[key].samples+float64(p.Count)
	}
	// In this order, neighbours have the same route between switches.
	return slices.SortedFunc(maps.Values(byLIDs), func(a, b *flow) int {
		d := network.Directions
		return cmp.Or(cmp.Compare(d[a.dst].Into, d[b.dst].Into), cmp.Compare(d[a.src].Into, d[b.src].Into),
			cmp.Compare(a.dlid, b.dlid), cmp.Compare(a.src, b.src), cmp.Compare(a.weight, b.weight))
	})
}

// route carries each flow along its route. Its bytes are its sampled bytes over the chances of all
// the samplers on that route together, so being sampled at several hops only makes them surer.
func route(network *routing.Network, packets []Packets, rates []float64, roster roster) []claims {
	links, chance := make([]claims, len(network.Directions)), chances(network, packets)
	var shares []routing.Share
	var tree *routing.Tree
	first := int32(-1)
	for _, f := range flows(network, packets, roster) {
		nextTree, nextFirst := network.Toward(f.dst, f.dlid), network.Directions[f.src].Into
		if !nextTree.Reaches(nextFirst) {
			continue
		}
		if nextTree != tree || nextFirst != first {
			tree, first, shares = nextTree, nextFirst, append(network.Between(nextTree, nextFirst), routing.Share{Part: 1}, routing.Share{Part: 1})
		}
		shares[len(shares)-2].Way, shares[len(shares)-1].Way = f.src, f.dst.Back()
		var seen float64
		for _, share := range shares {
			seen += share.Part * chance[share.Way]
		}
		for _, share := range shares {
			if seen > 0 && rates[share.Way] > 0 {
				links[share.Way].add(claim{f.Who, share.Part * f.weight / seen, share.Part * f.samples}, negligible*rates[share.Way])
			}
		}
	}
	for way := range links {
		link := &links[way]
		link.users = merged(link.users)
		// A shortfall that chance explains is shared out. A larger one is traffic that nobody samples.
		const standardErrors = 3
		if weight, samples := link.total(); weight*(1+standardErrors/math.Sqrt(samples)) >= rates[way] {
			link.whole = weight
		} else if weight > 0 {
			link.whole = rates[way]
		}
	}
	return links
}
