package attribution

import (
	"cmp"
	"slices"

	"github.com/ibscope/ibscope/enrich/routing"
)

// breakdown divides a routed load among the labels of its flows.
type breakdown struct {
	// parts has the largest first. smallParts counts those that were left out.
	parts      []part
	smallParts uint32
}

// part is one label's bytes in a routed load.
type part struct {
	*labelled
	bytes float32
}

// labelled is all of a stream's flows that have one label.
type labelled struct {
	label
	flows []flowRange
	bytes float64
}

// flowRange is the flows from some of a set's sources to one link of its sink.
type flowRange struct {
	set                    *flowSet
	first, after, sinkLink int
}

const (
	// leastPart is how much of a load a pair or a destination must have to be kept apart, which bounds memory.
	leastPart = 0.002
	// mostHidden is how much of a stream may lie outside its known connections, for these still to be named.
	// If more does, they are not what the job mainly uses, and the little that the fit gives them is chance.
	mostHidden = 0.2
)

// divider breaks streams down. It holds only scratch space, which they all share.
type divider struct {
	*model
	// places finds a link direction among a stream's loads. All three are zero between streams.
	places               []int32
	onWay, throughSwitch []float64
	// touched has the link directions with anything in onWay.
	touched []routing.Way
}

// breakDown divides each stream's loads among its labels, if it has several.
func (m *model) breakDown() {
	d := &divider{model: m, places: make([]int32, len(m.links)), onWay: make([]float64, len(m.links)), throughSwitch: make([]float64, m.network.Switches())}
	for _, s := range m.streams {
		if all := m.labelledFlows(s); len(all) > 1 || len(all) == 1 && all[0].toHost != "" {
			d.divide(s, all)
		}
	}
}

func (d *divider) divide(s *stream, all []*labelled) {
	s.breakdowns = make([]breakdown, len(s.loads))
	for place, l := range s.loads {
		d.places[l.way] = int32(place)
	}
	for _, l := range all {
		for _, flows := range l.flows {
			l.bytes += d.follow(s, flows)
		}
		for _, way := range d.touched {
			bytes, place := float32(d.onWay[way]), d.places[way]
			d.onWay[way] = 0
			if s.loads[place].way != way {
				continue
			}
			if b := &s.breakdowns[place]; bytes >= leastPart*s.loads[place].routed || l.toHost == "" {
				b.parts = append(b.parts, part{l, bytes})
			} else {
				b.smallParts++
			}
		}
		d.touched = d.touched[:0]
	}
	for _, b := range s.breakdowns {
		slices.SortStableFunc(b.parts, func(a, b part) int { return cmp.Compare(b.bytes, a.bytes) })
	}
	clear(d.places)
	clear(d.throughSwitch)
}

func (d *divider) add(way routing.Way, bytes float64) {
	if d.onWay[way] == 0 && bytes > 0 {
		d.touched = append(d.touched, way)
	}
	d.onWay[way] += bytes
}

// labelledFlows names the hosts of known pairs if these carry nearly all of the stream, and the destinations if there are no jobs.
func (m *model) labelledFlows(s *stream) (all []*labelled) {
	byLabel := map[label]*labelled{}
	add := func(l label, flows flowRange) {
		if byLabel[l] == nil {
			byLabel[l] = &labelled{label: l}
			all = append(all, byLabel[l])
		}
		byLabel[l].flows = append(byLabel[l].flows, flows)
	}
	s.hidden = s.hiddenPart()
	for i := range s.flowSets {
		set := &s.flowSets[i]
		for sinkLink, way := range s.terminals[set.sink].ways {
			l := label{tenants: set.tenants}
			if !set.isPairs || s.hidden > mostHidden {
				if m.byDestination {
					l.toHost = m.hostAt(way.Back())
				}
				add(l, flowRange{set, 0, len(set.sources), sinkLink})
				continue
			}
			for j, source := range set.sources {
				l.fromHost, l.toHost = m.hostAt(s.terminals[source].ways[0]), m.hostAt(way.Back())
				add(l, flowRange{set, j, j + 1, sinkLink})
			}
		}
	}
	return all
}

// hiddenPart is how much of the stream's flows use no known connection.
func (s *stream) hiddenPart() float64 {
	var known, all float64
	for _, set := range s.flowSets {
		bytes, _ := sumOf(set.bytes)
		all += bytes
		if set.isPairs {
			known += bytes
		}
	}
	return 1 - known/max(all, 1)
}

// follow adds some flows to each link direction that they cross, and returns their bytes.
// It visits only the switches that their set uses, where Network.Flow would visit all.
func (d *divider) follow(s *stream, flows flowRange) (all float64) {
	set := flows.set
	sink := &s.terminals[set.sink]
	for i := flows.first; i < flows.after; i++ {
		source, bytes := &s.terminals[set.sources[i]], float64(sink.weights[flows.sinkLink])*float64(set.bytes[i])
		d.throughSwitch[source.at] += bytes
		all += bytes
		for j, way := range source.ways {
			d.add(way, bytes*float64(source.weights[j]))
		}
	}
	d.add(sink.ways[flows.sinkLink], all)
	for _, h := range slices.Backward(set.used) {
		bytes, next := d.throughSwitch[h.at], set.tree.Next[h.at]
		d.throughSwitch[h.at] = 0
		for i := 0; bytes > 0 && i < len(next); i++ {
			d.throughSwitch[d.alongRoutes.into[next[i]]] += bytes / float64(len(next))
			d.add(next[i], bytes/float64(len(next)))
		}
	}
	return all
}

func (m *model) hostAt(port routing.Way) string {
	return m.network.Fabric.Node(m.network.Directions[port].From.Node).HostOrGUID()
}
