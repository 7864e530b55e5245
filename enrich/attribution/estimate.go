package attribution

import (
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

const (
	maxRounds, minRounds = 200, 10
	sharpenEvery         = 20
	// workBudget is how many pairs and ways the fit may visit in all: about ten seconds of one core.
	workBudget = 1_200_000_000
	// tolerance is the shortfall on a link that is put down to counters read at different moments.
	tolerance = 0.1
)

// bundle is the possible flows of one user that follow one tree.
type bundle struct {
	who  Who
	tree *routing.Tree
	// Sources and sinks are the ways out of their ports, and rates has a row of sources for each sink.
	sources, sinks []routing.Way
	rates          []float32
	// used is the switches of the tree that any of the flows passes, in its order.
	used []int32
}

// fit finds flows that are never negative, and that add up to what every link measured. It uses
// multiplicative updates (Richardson-Lucy), run down whole trees so that no pair's route is stored.
type fit struct {
	network  *routing.Network
	measured []float64
	bundles  []*bundle
	// modelled is what the flows put on each way, and passing is scratch with a value for each switch.
	modelled, passing []float64
}

// estimate returns each way's users by job, or by destination if the fabric has no jobs.
func estimate(network *routing.Network, measured []float64, roster roster) ([]claims, float64) {
	f := &fit{network: network, measured: measured, modelled: make([]float64, len(measured)), passing: make([]float64, network.Switches())}
	f.bundles = f.possibleFlows(roster)
	work := 1
	for _, b := range f.bundles {
		f.carry(b, func(way routing.Way, rate float64) { f.modelled[way], work = f.modelled[way]+rate, work+2 })
		b.used = slices.DeleteFunc(slices.Clone(b.tree.Order), func(at int32) bool { return f.passing[at] == 0 })
		work += len(f.passing)/2 + len(b.rates)
	}
	rounds := min(maxRounds, max(minRounds, workBudget/work))
	for round := 1; round <= rounds; round++ {
		if round%sharpenEvery == 0 && round <= rounds-2*sharpenEvery {
			f.sharpen()
		}
		f.improve()
	}
	return f.claims(), f.misfit()
}

// crew is the host ports that have the same jobs.
type crew struct {
	jobs           []*jobs.Job
	sources, sinks []routing.Way
}

func (f *fit) crews(roster roster) []*crew {
	var crews []*crew
	byLabel := map[Who]*crew{}
	for i, d := range f.network.Directions {
		if way, node := routing.Way(i), f.network.Fabric.Node(d.From.Node); d.Into >= 0 && node.Kind != topology.Switch && !node.Aggregation {
			own := roster.byHost[jobs.HostKey(node.Host)]
			c := byLabel[label(own)]
			if c == nil {
				c = &crew{jobs: own}
				byLabel[label(own)], crews = c, append(crews, c)
			}
			if f.measured[way] != 0 {
				c.sources = append(c.sources, way)
			}
			if f.measured[way.Back()] != 0 {
				c.sinks = append(c.sinks, way)
			}
		}
	}
	return crews
}

func (f *fit) possibleFlows(roster roster) []*bundle {
	var bundles []*bundle
	crews := f.crews(roster)
	for _, to := range crews {
		var users []Who
		sources := map[Who][]routing.Way{}
		for _, from := range crews {
			if candidates, possible := shared(from.jobs, to.jobs); possible && len(from.sources) > 0 {
				who := label(candidates)
				if sources[who] == nil {
					users = append(users, who)
				}
				sources[who] = append(sources[who], from.sources...)
			}
		}
		for _, user := range users {
			bundles = append(bundles, f.bundle(user, sources[user], to.sinks, len(roster.byHost) == 0)...)
		}
	}
	return bundles
}

func (f *fit) bundle(user Who, sources, sinks []routing.Way, byDestination bool) []*bundle {
	type key struct {
		to   string
		tree *routing.Tree
	}
	var bundles []*bundle
	directions, byKey := f.network.Directions, map[key]*bundle{}
	// The first guess is that the busier two ports are, the more they have to do with each other.
	size := func(way routing.Way) float64 {
		if math.IsNaN(f.measured[way]) {
			return 1e4
		}
		return math.Sqrt(f.measured[way])
	}
	for _, sink := range sinks {
		tree, node := f.network.Toward(sink, directions[sink].From.LID), f.network.Fabric.Node(directions[sink].From.Node)
		if byDestination {
			user.To = node.HostOrGUID()
		}
		b := byKey[key{user.To, tree}]
		if b == nil {
			b = &bundle{who: user, tree: tree, sources: sources}
			byKey[key{user.To, tree}], bundles = b, append(bundles, b)
		}
		b.sinks, b.rates = append(b.sinks, sink), slices.Grow(b.rates, len(sources))
		for _, source := range sources {
			var rate float64
			if source != sink && tree.Reaches(directions[source].Into) {
				rate = size(source) * size(sink.Back()) / float64(len(sources))
			}
			b.rates = append(b.rates, float32(rate))
		}
	}
	return bundles
}

// carry visits each way with what a bundle puts on it, and leaves in passing what passes each switch.
func (f *fit) carry(b *bundle, visit func(routing.Way, float64)) {
	clear(f.passing)
	for column, source := range b.sources {
		var sent float32
		for i := column; i < len(b.rates); i += len(b.sources) {
			sent += b.rates[i]
		}
		if sent > 0 {
			f.passing[f.network.Directions[source].Into] += float64(sent)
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
	f.network.Flow(b.tree, f.passing, visit)
}

// pull adds up, over some ways, how much more they measured than is modelled, and how many they are.
type pull struct{ ratio, ways float32 }

// improve scales each flow by the mean ratio of measured to modelled on its route.
func (f *fit) improve() {
	pulls, toRoot := make([]pull, len(f.measured)), make([]pull, len(f.passing))
	for way, measured := range f.measured {
		if f.modelled[way] > 0 && !math.IsNaN(measured) {
			pulls[way] = pull{float32(min(measured/f.modelled[way], 1e6)), 1}
		}
	}
	clear(f.modelled)
	directions, add := f.network.Directions, func(way routing.Way, rate float64) { f.modelled[way] += rate }
	var fromSource []pull
	for _, b := range f.bundles {
		for _, at := range b.used {
			var sum pull
			for _, way := range b.tree.Next[at] {
				onward := toRoot[directions[way].Into]
				sum = pull{sum.ratio + pulls[way].ratio + onward.ratio, sum.ways + pulls[way].ways + onward.ways}
			}
			count := float32(max(1, len(b.tree.Next[at])))
			toRoot[at] = pull{sum.ratio / count, sum.ways / count}
		}
		fromSource = fromSource[:0]
		for _, source := range b.sources {
			onward := toRoot[directions[source].Into]
			fromSource = append(fromSource, pull{pulls[source].ratio + onward.ratio, pulls[source].ways + onward.ways})
		}
		for row, sink := range b.sinks {
			last, rates := pulls[sink.Back()], b.rates[row*len(b.sources):]
			for i, p := range fromSource {
				// Under a byte a minute is nothing, and would end as a number that is slow to work with.
				if rates[i] < 1e-3 || p.ways+last.ways == 0 {
					rates[i] = 0
				} else {
					ratio := (p.ratio + last.ratio) / (p.ways + last.ways)
					// The second factor nearly doubles the step, which halves the rounds.
					rates[i] *= ratio * min(max(0.2+0.8*ratio, 0.5), 2)
				}
			}
		}
		f.carry(b, add)
	}
}

// sharpen favours each sink's larger flows. Many sets of flows fit the counters, and jobs tend to
// have the sparse ones.
func (f *fit) sharpen() {
	clear(f.modelled)
	for _, b := range f.bundles {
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
		f.carry(b, func(way routing.Way, rate float64) { f.modelled[way] += rate })
	}
}

func (f *fit) claims() []claims {
	links := make([]claims, len(f.measured))
	byUser := map[Who][]*bundle{}
	var users []Who
	for _, b := range f.bundles {
		if byUser[b.who] == nil {
			users = append(users, b.who)
		}
		byUser[b.who] = append(byUser[b.who], b)
	}
	own := make([]float64, len(f.measured))
	for _, user := range users {
		clear(own)
		for _, b := range byUser[user] {
			f.carry(b, func(way routing.Way, rate float64) { own[way] += rate })
		}
		for way, rate := range own {
			if rate > 0 {
				links[way].add(claim{Who: user, weight: rate}, 10*negligible*f.modelled[way])
			}
		}
	}
	for way := range links {
		if f.modelled[way] < (1-tolerance)*f.measured[way] {
			links[way].whole = f.measured[way]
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
