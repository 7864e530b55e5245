package attribution

import (
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

const (
	maxRounds, minRounds = 200, 10
	// favourEvery is the rounds between two calls of favourLargeFlows. The last two such stretches have none,
	// so that the flows end up fitting the counters.
	favourEvery = 20
	// workBudget is how many pairs and ways the fit may visit in all: about ten seconds of one core.
	workBudget = 1_200_000_000
	// tolerance is the shortfall on a link that is put down to counters read at different moments.
	tolerance = 0.1
)

// flowSet is the possible flows of one user whose routes to their destinations form one tree.
type flowSet struct {
	who  Who
	tree *routing.Tree
	// sources and sinks are host ports, each given as the link direction that leaves it. rates is in bytes
	// a minute, with a row for each sink and a column for each source.
	sources, sinks []routing.Way
	rates          []float32
	// used is the switches of the tree that any of the flows passes, in its order.
	used []int32
}

// fit finds rates between hosts that are never negative, and that add up to what every link measured.
// It uses multiplicative updates (Richardson-Lucy). Each update follows a whole tree of routes at once,
// because storing each pair's route would take too much memory.
type fit struct {
	network *routing.Network
	// measured is each link direction's bytes a minute, or NaN if unknown.
	measured []float64
	flowSets []*flowSet
	// modelled is what the flows put on each link direction. throughSwitch is set by spread.
	modelled, throughSwitch []float64
}

// estimate returns each link direction's users, by job or, if the fabric has no jobs, by destination.
// It also returns Result.Misfit.
func estimate(network *routing.Network, measured []float64, hosts hostJobs) ([]linkWeights, float64) {
	f := &fit{network: network, measured: measured, modelled: make([]float64, len(measured)), throughSwitch: make([]float64, network.Switches())}
	f.flowSets = f.possibleFlows(hosts)
	work := 1
	for _, b := range f.flowSets {
		f.spread(b, func(way routing.Way, rate float64) {
			f.modelled[way] += rate
			work += 2
		})
		b.used = slices.DeleteFunc(slices.Clone(b.tree.Order), func(at int32) bool { return f.throughSwitch[at] == 0 })
		work += len(f.throughSwitch)/2 + len(b.rates)
	}
	rounds := min(maxRounds, max(minRounds, workBudget/work))
	for round := 1; round <= rounds; round++ {
		if round%favourEvery == 0 && round <= rounds-2*favourEvery {
			f.favourLargeFlows()
		}
		f.improve()
	}
	return f.weights(), f.misfit()
}

// spread calls visit with each link direction that a set's flows cross, and with their rate on it.
// It leaves their rate through each switch in f.throughSwitch.
func (f *fit) spread(b *flowSet, visit func(routing.Way, float64)) {
	clear(f.throughSwitch)
	for column, source := range b.sources {
		var sent float32
		for i := column; i < len(b.rates); i += len(b.sources) {
			sent += b.rates[i]
		}
		if sent > 0 {
			f.throughSwitch[f.network.Directions[source].Into] += float64(sent)
			visit(source, float64(sent))
		}
	}
	for row, sink := range b.sinks {
		var received float32
		for _, rate := range b.rates[row*len(b.sources) : (row+1)*len(b.sources)] {
			received += rate
		}
		visit(sink.Back(), float64(received))
	}
	f.network.Flow(b.tree, f.throughSwitch, visit)
}

// ratioSum is the sum of measured/modelled over the measured links of a route, and how many those links are.
type ratioSum struct{ ratio, links float32 }

// improve scales each flow by the mean ratio of measured to modelled on its route.
func (f *fit) improve() {
	ratios := make([]ratioSum, len(f.measured))
	// toRoot is the sum from each switch on to the destination's switch, averaged over parallel routes.
	toRoot := make([]ratioSum, len(f.throughSwitch))
	for way, measured := range f.measured {
		if f.modelled[way] > 0 && !math.IsNaN(measured) {
			ratios[way] = ratioSum{float32(min(measured/f.modelled[way], 1e6)), 1}
		}
	}
	clear(f.modelled)
	directions, add := f.network.Directions, func(way routing.Way, rate float64) { f.modelled[way] += rate }
	var fromSource []ratioSum
	for _, b := range f.flowSets {
		for _, at := range b.used {
			var sum ratioSum
			for _, way := range b.tree.Next[at] {
				onward := toRoot[directions[way].Into]
				sum = ratioSum{sum.ratio + ratios[way].ratio + onward.ratio, sum.links + ratios[way].links + onward.links}
			}
			count := float32(max(1, len(b.tree.Next[at])))
			toRoot[at] = ratioSum{sum.ratio / count, sum.links / count}
		}
		fromSource = fromSource[:0]
		for _, source := range b.sources {
			onward := toRoot[directions[source].Into]
			fromSource = append(fromSource, ratioSum{ratios[source].ratio + onward.ratio, ratios[source].links + onward.links})
		}
		for row, sink := range b.sinks {
			last, rates := ratios[sink.Back()], b.rates[row*len(b.sources):]
			for i, p := range fromSource {
				// A tiny rate would shrink into a subnormal float, which is slow to multiply. A flow that
				// crosses no measured link has no evidence for it.
				if rates[i] < 1e-3 || p.links+last.links == 0 {
					rates[i] = 0
				} else {
					ratio := (p.ratio + last.ratio) / (p.links + last.links)
					// The second factor nearly doubles the step, which halves the rounds.
					rates[i] *= ratio * min(max(0.2+0.8*ratio, 0.5), 2)
				}
			}
		}
		f.spread(b, add)
	}
}

// favourLargeFlows raises each sink's flows to the power 1.5, and keeps their sum. Many sets of flows fit
// the counters equally well, and real jobs tend to have a few large flows, not many small ones.
func (f *fit) favourLargeFlows() {
	clear(f.modelled)
	for _, b := range f.flowSets {
		for row := range slices.Chunk(b.rates, len(b.sources)) {
			var before, after float64
			for _, rate := range row {
				before, after = before+float64(rate), after+float64(rate)*math.Sqrt(float64(rate))
			}
			for i, rate := range row {
				if rate > 0 {
					row[i] = float32(float64(rate) * math.Sqrt(float64(rate)) * before / after)
				}
			}
		}
		f.spread(b, func(way routing.Way, rate float64) { f.modelled[way] += rate })
	}
}

// weights returns what each user's flows put on each link direction.
func (f *fit) weights() []linkWeights {
	links := make([]linkWeights, len(f.measured))
	byUser := map[Who][]*flowSet{}
	var users []Who
	for _, b := range f.flowSets {
		if byUser[b.who] == nil {
			users = append(users, b.who)
		}
		byUser[b.who] = append(byUser[b.who], b)
	}
	own := make([]float64, len(f.measured))
	for _, user := range users {
		clear(own)
		for _, b := range byUser[user] {
			f.spread(b, func(way routing.Way, rate float64) { own[way] += rate })
		}
		for way, rate := range own {
			if rate > 0 {
				links[way].add(weighted{Who: user, weight: rate}, 10*negligible*f.modelled[way])
			}
		}
	}
	for way := range links {
		if f.modelled[way] < (1-tolerance)*f.measured[way] {
			links[way].outOf = f.measured[way]
		}
	}
	return links
}

func (f *fit) misfit() float64 {
	var wrong, all float64
	for way, d := range f.network.Directions {
		if d.Link.Kind == topology.SwitchLink && !math.IsNaN(f.measured[way]) {
			wrong, all = wrong+math.Abs(f.measured[way]-f.modelled[way]), all+f.measured[way]
		}
	}
	return wrong / all
}
