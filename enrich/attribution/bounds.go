package attribution

import (
	"math/bits"

	"github.com/ibscope/ibscope/enrich/routing"
)

// hostSet is some of a stream's terminals, a bit for each. Past 64 they share bits, which only loosens a bound.
type hostSet uint64

// bounder finds the most that a stream can have on each link: no more than the hosts behind the link sent, or those beyond it received.
// The time fit needs that. A flow that congestion holds to a steady rate would otherwise go to any steady job, however little that job sent.
// It holds only scratch space, which is all zero between calls.
type bounder struct {
	into          []int32
	throughSwitch []hostSet
	// onWay has the sources and the sinks of the flows that may cross each link direction.
	onWay [][2]hostSet
}

func newBounder(f *routeFit) *bounder {
	return &bounder{into: f.into, throughSwitch: make([]hostSet, len(f.throughSwitch)), onWay: make([][2]hostSet, len(f.into))}
}

// bound sets load.most for each of the stream's loads.
func (b *bounder) bound(s *stream) {
	// slack allows for counters that are read at different moments.
	const slack = 1.03
	bitOf, most := s.terminalBits()
	through, into, onWay := b.throughSwitch, b.into, b.onWay
	for _, set := range s.flowSets {
		for i, source := range set.sources {
			if set.bytes[i] > 0 {
				through[s.terminals[source].at] |= bitOf[source]
			}
		}
		for i := len(set.used) - 1; i >= 0; i-- {
			h := set.used[i]
			sources, sink := through[h.at], bitOf[set.sink]
			for _, way := range set.tree.Next[h.at] {
				through[into[way]] |= sources
				onWay[way][sent] |= sources
				onWay[way][received] |= sink
			}
			through[h.at] = 0
		}
	}
	sum := func(hosts hostSet, side int) (bytes float64) {
		for ; hosts != 0; hosts &= hosts - 1 {
			bytes += most[side][bits.TrailingZeros64(uint64(hosts))]
		}
		return bytes
	}
	for i := range s.loads {
		l := &s.loads[i]
		if hosts := b.onWay[l.way]; hosts[sent] != 0 {
			l.most = float32(slack * min(sum(hosts[sent], sent), sum(hosts[received], received)))
		} else {
			l.most = float32(slack * s.mostAt[l.way])
		}
		b.onWay[l.way] = [2]hostSet{}
	}
}

// terminalBits gives each terminal a bit, and each bit the most that its links carried. A link can be in several terminals, and counts for one bit.
func (s *stream) terminalBits() (bitOf []hostSet, most [2][64]float64) {
	var given [2]int
	bitOfWay := map[routing.Way]hostSet{}
	for _, t := range s.terminals {
		var own hostSet
		fresh := given[t.side] % 64
		for _, way := range t.ways {
			if bitOfWay[way] == 0 {
				bitOfWay[way] = 1 << fresh
				most[t.side][fresh] += s.mostAt[way]
			}
			own |= bitOfWay[way]
		}
		bitOf, given[t.side] = append(bitOf, own), given[t.side]+1
	}
	return bitOf, most
}
