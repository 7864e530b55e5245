package congestion

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

const (
	// leastExplained is how much of a link's wait the queues on its next links must account for.
	leastExplained = 0.25
	// leastPortion drops a root whose part of a wait is less than this fraction of the likeliest root's part.
	leastPortion = 0.3
	// mostRoots bounds the roots that one link waits behind.
	mostRoots = 4
	// nearlyFull is the weight of a link that may only have come close to full, beside one that surely has a queue.
	nearlyFull = 0.1
)

// portion is the part of a link's wait that goes to one root, from 0 to 1.
type portion struct {
	root routing.Way
	part float64
}

// trace is what is known of one link direction, and where its waits lead.
type trace struct {
	Reading
	full, blocked float64
	// loads and jobs are the same jobs in two forms. They are worked out only where waits lead.
	loads []Load
	jobs  []jobShare
	// portions add up to 1. isOpen is set while they are being found.
	portions []portion
	isOpen   bool
	// deadEnd is set if its waits lead nowhere, and isInferred if it was named without being seen full.
	deadEnd    Cause
	isInferred bool
}

type tracer struct {
	turns
	ways       []trace
	jobNumbers map[Job]int
}

func newTracer(network *routing.Network, readings map[topology.Port]Reading) *tracer {
	t := &tracer{findTurns(network), make([]trace, len(network.Directions)), map[Job]int{}}
	for way := range t.ways {
		r := readings[network.Directions[way].From.Port]
		t.ways[way] = trace{Reading: r, full: r.fullTime(), blocked: r.blockedTime()}
	}
	return t
}

// rootsOf divides a link's wait among the roots.
func (t *tracer) rootsOf(way routing.Way) []portion {
	w := &t.ways[way]
	if w.portions == nil {
		w.isOpen = true
		w.portions = t.follow(way)
		w.isOpen = false
	}
	return w.portions
}

func (t *tracer) follow(way routing.Way) []portion {
	w := &t.ways[way]
	if t.network.Directions[way].Into < 0 {
		return []portion{{way, 1}}
	}
	portions := make([]portion, 0, 64)
	var explained float64
	leadsToUnknown := false
	for next := range t.after(way) {
		n := &t.ways[next]
		// A link that waits is taken to be a victim, as far as that goes. It is a root only for the wait that is left.
		blocked := min(n.blocked, w.Wait)
		if n.isOpen { // The waits run in a circle.
			blocked = 0
		}
		full := min(n.full, w.Wait-blocked)
		leadsToUnknown = leadsToUnknown || n.full == 0 && !n.isKnown() && (!n.HasLoad || n.Utilization > 0)
		if blocked+full == 0 {
			continue
		}
		explained += blocked + full
		// The square favours a link that accounts for the whole wait over several that each account for a little.
		weight := t.kinship(way, next) * (blocked + full)
		if n.Peak < filledFrom {
			full *= nearlyFull
		}
		if full > 0 {
			portions = append(portions, portion{next, weight * full})
		}
		if blocked > 0 {
			for _, p := range t.rootsOf(next) {
				portions = append(portions, portion{p.root, weight * blocked * p.part})
			}
		}
	}
	if explained >= leastExplained*w.Wait {
		return likeliest(portions)
	}
	w.deadEnd = Unmeasured
	if !leadsToUnknown {
		if next, isFound := t.onlyBusyAfter(way); isFound {
			w.deadEnd, t.ways[next].isInferred = "", true
			return []portion{{next, 1}}
		}
		w.deadEnd = Unexplained
	}
	return []portion{{way, 1}}
}

// onlyBusyAfter is for congestion that is shorter than a poll. Some next link was full for as long as this one
// waited, so its mean is at least that. If one such link stands out, it is the root.
func (t *tracer) onlyBusyAfter(way routing.Way) (busiest routing.Way, isFound bool) {
	const standsOut = 1.5
	w := &t.ways[way]
	var most, second float64
	for next := range t.after(way) {
		n := &t.ways[next]
		if n.Utilization < fullFrom*w.Wait || n.isOpen {
			continue
		}
		if load := n.Peak * math.Sqrt(t.kinship(way, next)); load > most {
			busiest, most, second = next, load, most
		} else {
			second = max(second, load)
		}
	}
	return busiest, most > standsOut*second
}

// likeliest adds up each root's portions, keeps the largest few, and scales them to add up to 1.
func likeliest(portions []portion) []portion {
	kept := portions[:0]
	for _, p := range portions {
		if i := slices.IndexFunc(kept, func(k portion) bool { return k.root == p.root }); i >= 0 {
			kept[i].part += p.part
		} else {
			kept = append(kept, p)
		}
	}
	slices.SortStableFunc(kept, func(a, b portion) int { return cmp.Compare(b.part, a.part) })
	least := leastPortion * kept[0].part
	kept = slices.DeleteFunc(kept[:min(len(kept), mostRoots)], func(p portion) bool { return p.part < least })
	var total float64
	for _, p := range kept {
		total += p.part
	}
	for i := range kept {
		kept[i].part /= total
	}
	return slices.Clone(kept)
}

// gather returns the roots that are to be named, with the links that wait behind them.
// A link that waits for long enough has its likeliest root named, however its wait is divided.
func (t *tracer) gather() map[routing.Way]*Root {
	roots := map[routing.Way]*Root{}
	for way := range routing.Way(len(t.ways)) {
		if wait := t.ways[way].Wait; wait >= namedFrom {
			for i, p := range t.rootsOf(way) {
				if i == 0 || p.part*wait >= namedFrom {
					roots[p.root] = nil
				}
			}
		}
	}
	for way := range roots {
		roots[way] = t.describe(way)
	}
	for way := range routing.Way(len(t.ways)) {
		if wait := t.ways[way].Wait; wait >= listedFrom {
			for _, p := range t.rootsOf(way) {
				if root := roots[p.root]; root != nil && p.part*wait >= listedFrom {
					root.Links = append(root.Links, Waiter{t.network.Directions[way].From.Port, p.part * wait})
					root.noteVictims(t.withJobs(way).loads, p.part*wait*t.ways[way].WaitSeconds)
				}
			}
		}
	}
	return roots
}

func (t *tracer) describe(way routing.Way) *Root {
	w, d := &t.ways[way], &t.network.Directions[way]
	root := &Root{Port: d.From.Port, Cause: Oversubscribed, Loads: t.withJobs(way).loads}
	switch {
	case w.deadEnd != "" && (w.Wait >= namedFrom || w.full == 0):
		root.Cause = w.deadEnd
	case d.Into >= 0:
		root.Inferred = w.isInferred && w.full == 0
	case w.Wait >= namedFrom && w.Utilization < fullFrom || w.full == 0 && !w.isInferred:
		root.Cause = SlowReceiver
	default:
		root.Cause, root.Inferred = Incast, w.full == 0
	}
	return root
}

// countUnread finds the links that may wait behind each root unseen. A full link that only such links lead into becomes a root too.
func (t *tracer) countUnread(roots map[routing.Way]*Root) {
	for way := range routing.Way(len(t.ways)) {
		if !t.ways[way].mayWaitUnread() {
			continue
		}
		var behind []routing.Way
		for next := range t.after(way) {
			n := &t.ways[next]
			if roots[next] == nil && !n.isFilled() && n.Wait < namedFrom || t.kinship(way, next) < 0.5 {
				continue
			}
			if roots[next] == nil && n.isFilled() && n.Wait < hardlyWaits {
				roots[next] = t.describe(next)
			}
			behind = append(behind, next)
			for _, p := range n.portions {
				behind = append(behind, p.root)
			}
		}
		slices.Sort(behind)
		for _, root := range slices.Compact(behind) {
			if roots[root] != nil {
				roots[root].Unread++
			}
		}
	}
}
