package attribution

import (
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/routing"
)

// load is a stream's bytes on one link direction, over the whole window.
type load struct {
	way routing.Way
	// guess is by the first guess at the flows, and routed by the flows as they are now.
	guess, routed float32
	// fitted is what the link's own counters make of routed, or NaN if it was not measured. variance is its square error.
	fitted, variance float32
	// most is what its hosts' counters allow.
	most float32
}

// best is the load by the link's own counters, or by the flows if it has none.
func (l *load) best() float32 {
	if isUnknown(l.fitted) {
		return l.routed
	}
	return l.fitted
}

// routeFit finds flows, none negative, whose routes add up to a stream's fitted loads. It uses multiplicative updates
// (Richardson-Lucy). Each follows a whole tree of routes at once, because storing each flow's route would take too much memory.
// It holds only scratch space, which all streams share.
type routeFit struct {
	// into is the switch that each link direction leads to. The network has it too, but less densely.
	into  []int32
	loads []load
	// isUsed, onWay and throughSwitch are all zero between calls.
	isUsed               []bool
	onWay, throughSwitch []float64
	atTerminal           []float64
	// toRoot is the sum from each switch on to the destination's switch, averaged over parallel routes.
	wayRatios, terminalRatios, toRoot []ratioSum
}

// ratioSum is the sum of fitted/routed over the measured links of a route, and how many those links are.
type ratioSum struct{ ratio, links float32 }

func (a ratioSum) plus(b ratioSum) ratioSum { return ratioSum{a.ratio + b.ratio, a.links + b.links} }

func newRouteFit(network *routing.Network) *routeFit {
	ways, switches := len(network.Directions), network.Switches()
	into := make([]int32, ways)
	for way, d := range network.Directions {
		into[way] = d.Into
	}
	return &routeFit{
		into: into, isUsed: make([]bool, switches), onWay: make([]float64, ways), throughSwitch: make([]float64, switches),
		wayRatios: make([]ratioSum, ways), toRoot: make([]ratioSum, switches),
	}
}

// begin finds the switches and the link directions that a stream's first guess uses.
func (f *routeFit) begin(s *stream) {
	f.atTerminal = zeroed(f.atTerminal, len(s.terminals))
	var used []hop
	for i := range s.flowSets {
		set := &s.flowSets[i]
		used = used[:0]
		for j, source := range set.sources {
			if set.bytes[j] > 0 {
				used = f.appendUsed(used, set.tree, s.terminals[source].at)
			}
		}
		set.used = slices.Clone(used)
		for _, h := range used {
			f.isUsed[h.at] = false
			s.work += 8 + 4*len(set.tree.Next[h.at])
		}
		s.work += 6 * len(set.sources)
		f.spread(s, set)
	}
	f.spreadTerminals(s)
	f.loads = f.loads[:0]
	for way, bytes := range f.onWay {
		if float32(bytes) > 0 {
			f.loads = append(f.loads, load{way: routing.Way(way), guess: float32(bytes), routed: float32(bytes), fitted: float32(math.NaN())})
		}
	}
	s.loads = slices.Clone(f.loads)
	s.work += 8 * len(s.loads)
	clear(f.onWay)
}

// appendUsed appends the switches from one on to the tree's root that are not marked yet, each after all that it forwards to.
func (f *routeFit) appendUsed(used []hop, tree *routing.Tree, at int32) []hop {
	if f.isUsed[at] {
		return used
	}
	f.isUsed[at] = true
	for _, way := range tree.Next[at] {
		if next := f.into[way]; !f.isUsed[next] {
			used = f.appendUsed(used, tree, next)
		}
	}
	if len(tree.Next[at]) == 1 {
		return append(used, hop{at, tree.Next[at][0]})
	}
	return append(used, hop{at, -1})
}

// spread adds a set's flows to onWay for the links between switches, and to atTerminal.
func (f *routeFit) spread(s *stream, set *flowSet) {
	for i, source := range set.sources {
		bytes := float64(set.bytes[i])
		f.throughSwitch[s.terminals[source].at] += bytes
		f.atTerminal[source] += bytes
		f.atTerminal[set.sink] += bytes
	}
	onWay, through, into := f.onWay, f.throughSwitch, f.into
	for i := len(set.used) - 1; i >= 0; i-- {
		h := set.used[i]
		bytes := through[h.at]
		through[h.at] = 0
		if h.only >= 0 {
			onWay[h.only] += bytes
			through[into[h.only]] += bytes
			continue
		}
		next := set.tree.Next[h.at]
		part := bytes / float64(len(next))
		for _, way := range next {
			onWay[way] += part
			through[into[way]] += part
		}
	}
}

// spreadTerminals moves atTerminal onto the hosts' links.
func (f *routeFit) spreadTerminals(s *stream) {
	for i, t := range s.terminals {
		for j, way := range t.ways {
			f.onWay[way] += f.atTerminal[i] * float64(t.weights[j])
		}
		f.atTerminal[i] = 0
	}
}

// route sets the stream's routed loads from its flows.
func (f *routeFit) route(s *stream) {
	f.atTerminal = zeroed(f.atTerminal, len(s.terminals))
	for i := range s.flowSets {
		f.spread(s, &s.flowSets[i])
	}
	f.spreadTerminals(s)
	for i := range s.loads {
		l := &s.loads[i]
		l.routed, f.onWay[l.way] = float32(f.onWay[l.way]), 0
	}
}

// improve scales each flow by the mean ratio of fitted to routed on its route.
func (f *routeFit) improve(s *stream) {
	for _, l := range s.loads {
		if l.routed > 0 && !isUnknown(l.fitted) {
			f.wayRatios[l.way] = ratioSum{min(l.fitted/l.routed, 1e6), 1}
		}
	}
	f.terminalRatios = f.terminalRatios[:0]
	for i := range s.terminals {
		f.terminalRatios = append(f.terminalRatios, f.rebalance(&s.terminals[i]))
	}
	for _, set := range s.flowSets {
		f.sumToRoot(&set)
		last := f.terminalRatios[set.sink]
		for i, source := range set.sources {
			first, between := f.terminalRatios[source], f.toRoot[s.terminals[source].at]
			// A tiny flow would shrink into a subnormal float, which is slow to multiply. One that
			// crosses no measured link has no evidence for it.
			if links := first.links + between.links + last.links; set.bytes[i] < 1e-3 || links == 0 {
				set.bytes[i] = 0
			} else {
				ratio := (first.ratio + between.ratio + last.ratio) / links
				// The second factor nearly doubles the step, which halves the rounds.
				set.bytes[i] *= ratio * min(max(0.2+0.8*ratio, 0.5), 2)
			}
		}
	}
	for _, l := range s.loads {
		f.wayRatios[l.way] = ratioSum{}
	}
	f.route(s)
}

func (f *routeFit) sumToRoot(set *flowSet) {
	ratios, toRoot, into := f.wayRatios, f.toRoot, f.into
	for _, h := range set.used {
		if h.only >= 0 {
			toRoot[h.at] = ratios[h.only].plus(toRoot[into[h.only]])
			continue
		}
		var sum ratioSum
		for _, way := range set.tree.Next[h.at] {
			sum = sum.plus(ratios[way].plus(toRoot[into[way]]))
		}
		count := float32(max(1, len(set.tree.Next[h.at])))
		toRoot[h.at] = ratioSum{sum.ratio / count, sum.links / count}
	}
}

// rebalance returns the terminal's mean ratio, and shifts its weights to the links whose own is higher.
func (f *routeFit) rebalance(t *terminal) (mean ratioSum) {
	for i, way := range t.ways {
		mean = ratioSum{mean.ratio + t.weights[i]*f.wayRatios[way].ratio, mean.links + t.weights[i]*f.wayRatios[way].links}
	}
	for i, way := range t.ways {
		if own := f.wayRatios[way]; own.links > 0 && mean.ratio > 0 {
			t.weights[i] = max(t.weights[i]*own.ratio*mean.links/mean.ratio, 1e-9)
		}
	}
	return mean
}

// favourLargeFlows raises the flows to each sink to the power 1.5, and keeps their sum. Many sets of flows fit
// the counters equally well, and real jobs tend to have a few large flows, not many small ones.
// Known pairs are few already, and stay as they are.
func (f *routeFit) favourLargeFlows(s *stream) {
	for _, set := range s.flowSets {
		var before, after float64
		for _, bytes := range set.bytes {
			before, after = before+float64(bytes), after+float64(bytes)*math.Sqrt(float64(bytes))
		}
		for i, bytes := range set.bytes {
			if bytes > 0 && !set.isPairs {
				set.bytes[i] = float32(float64(bytes) * math.Sqrt(float64(bytes)) * before / after)
			}
		}
	}
	f.route(s)
}
