package attribution

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/routing"
)

// terminal is where flows start or end: host links whose traffic takes the same routes between switches.
// Counters cannot say which of a switch's hosts sent what to whom, so fitting each one's flows would only cost time.
type terminal struct {
	// at is the switch.
	at   int32
	side int
	ways []routing.Way
	// weights is each link's part of the terminal's bytes.
	weights []float32
}

// flowSet is the possible flows to one terminal. Their routes form one tree.
type flowSet struct {
	tenants tenantPair
	// isPairs is set if each source is one port that is known to have a connection to the sink.
	isPairs bool
	tree    *routing.Tree
	// sink and sources are places among the stream's terminals. bytes has a flow for each source, over the whole window.
	sink    int32
	sources []int32
	bytes   []float32
	// used is the switches of the tree that any of the flows passes, in its order.
	used []hop
}

// hop is a switch on a tree.
type hop struct {
	at int32
	// only is the switch's one way on, or -1 if it has none or several. It saves a look into the tree, since tables always give one.
	only routing.Way
}

// tenantPair is the tenants at the two ends of some flows. Between a job and its servers, both are the job's tenant. Without a job, both are nil.
type tenantPair [2]*tenant

func (e exchange) tenants() tenantPair {
	return tenantPair{cmp.Or(e.from.tenant, e.to.tenant), cmp.Or(e.to.tenant, e.from.tenant)}
}

// label says whom some flows belong to. The hosts are empty unless they are known.
type label struct {
	tenants          tenantPair
	fromHost, toHost string
}

const (
	// hiddenGuess is the share of the traffic that the first guess leaves for connections that no host reported, even if every port reports some.
	hiddenGuess = 0.002
	// maxPairs is the most connections that narrow one exchange. A job with more talks to so many that they would say little.
	maxPairs = 20_000
)

// flowPlanner gives a stream its possible flows, with a first guess at each.
type flowPlanner struct {
	*Window
	stream *stream
	// from and until bound the stream's traffic.
	from, until time.Time
}

// plan makes the guesses add up to the stream's bytes.
func (p *flowPlanner) plan(exchanges []exchange, bytes float64) {
	p.stream.mostAt = map[routing.Way]float64{}
	for _, e := range exchanges {
		for side, g := range []group{sent: e.from, received: e.to} {
			for _, port := range g.ports {
				p.stream.mostAt[port.side(side)] = max(p.stream.mostAt[port.side(side)], port.most[side])
			}
		}
		p.addAnyFlows(e, 1-p.addKnownPairs(e))
	}
	var guessed float64
	for _, set := range p.stream.flowSets {
		sum, _ := sumOf(set.bytes)
		guessed += sum
	}
	for _, set := range p.stream.flowSets {
		for i := range set.bytes {
			set.bytes[i] = float32(float64(set.bytes[i]) * bytes / guessed)
		}
	}
}

// weightsOf returns each port's part of what the group has on one side.
func weightsOf(g group, side int) map[routing.Way]float64 {
	var all float64
	for _, port := range g.ports {
		all += port.bytes[side]
	}
	weights := map[routing.Way]float64{}
	for _, port := range g.ports {
		if port.bytes[side] > 0 {
			weights[port.way] = port.bytes[side] / all
		}
	}
	return weights
}

func (p *flowPlanner) treeTo(port routing.Way) *routing.Tree {
	return p.network.Toward(port, p.network.Directions[port].From.LID)
}

// addTerminals joins the ports that have the same key into one terminal. It returns each terminal's place in the stream, and its summed weights.
func addTerminals[Key comparable](p *flowPlanner, weights map[routing.Way]float64, side int, key func(routing.Way) Key) (places []int32, sums []float64) {
	byKey := map[Key]int{}
	for _, port := range slices.Sorted(maps.Keys(weights)) {
		i, found := byKey[key(port)]
		if !found {
			i, byKey[key(port)] = len(places), len(places)
			places, sums = append(places, int32(len(p.stream.terminals))), append(sums, 0)
			p.stream.terminals = append(p.stream.terminals, terminal{at: p.network.Directions[port].Into, side: side})
		}
		t := &p.stream.terminals[places[i]]
		t.ways, t.weights = append(t.ways, hostPort{way: port}.side(side)), append(t.weights, float32(weights[port]))
		sums[i] += weights[port]
	}
	for i, place := range places {
		for j := range p.stream.terminals[place].weights {
			p.stream.terminals[place].weights[j] /= float32(sums[i])
		}
	}
	return places, sums
}

// addAnyFlows lets every port send to every other. The first guess gives two ports more the busier both are.
func (p *flowPlanner) addAnyFlows(e exchange, part float64) {
	sources, sending := addTerminals(p, weightsOf(e.from, sent), sent, func(port routing.Way) int32 { return p.network.Directions[port].Into })
	sinks, receiving := addTerminals(p, weightsOf(e.to, received), received, p.treeTo)
	for i, place := range sinks {
		sink := &p.stream.terminals[place]
		set := flowSet{tenants: e.tenants(), tree: p.treeTo(sink.ways[0].Back()), sink: place, sources: sources}
		set.bytes = make([]float32, len(sources))
		for j := range sources {
			if source := &p.stream.terminals[sources[j]]; set.tree.Reaches(source.at) {
				set.bytes[j] = float32(e.bytes * part * sending[j] * receiving[i] * source.partNotTo(sink))
			}
		}
		if slices.ContainsFunc(set.bytes, func(bytes float32) bool { return bytes > 0 }) {
			p.stream.flowSets = append(p.stream.flowSets, set)
		}
	}
}

// partNotTo leaves out what would go from a port to itself.
func (t *terminal) partNotTo(sink *terminal) float64 {
	part := 1.0
	for i := 0; t.at == sink.at && i < len(t.ways); i++ {
		if j := slices.Index(sink.ways, t.ways[i].Back()); j >= 0 {
			part -= float64(t.weights[i]) * float64(sink.weights[j])
		}
	}
	return max(0, part)
}

// addKnownPairs adds a flow for each connection, and returns how much of the exchange they are first taken to carry.
// That is never more than the ports with a connection did, so a few that are seen do not get the traffic of the rest.
func (p *flowPlanner) addKnownPairs(e exchange) (part float64) {
	if len(p.peers) == 0 {
		return 0
	}
	sending, receiving := weightsOf(e.from, sent), weightsOf(e.to, received)
	sourcesOf, peersWeight, pairs := map[routing.Way][]routing.Way{}, map[routing.Way]float64{}, 0
	sinkWeights := map[routing.Way]float64{}
	for _, port := range e.to.ports {
		sink := port.way
		for _, c := range p.peers[sink] {
			isOpen := c.from.Before(p.until) && c.until.After(p.from)
			if isOpen && receiving[sink] > 0 && sending[c.peer] > 0 && p.treeTo(sink).Reaches(p.network.Directions[c.peer].Into) {
				sourcesOf[sink] = append(sourcesOf[sink], c.peer)
			}
		}
		sourcesOf[sink] = slices.Compact(slices.Sorted(slices.Values(sourcesOf[sink])))
		for _, source := range sourcesOf[sink] {
			peersWeight[source] += receiving[sink]
			sinkWeights[sink] = receiving[sink]
		}
		pairs += len(sourcesOf[sink])
		if pairs > maxPairs {
			return 0
		}
	}
	itself := func(port routing.Way) routing.Way { return port }
	sources, _ := addTerminals(p, peersWeight, sent, itself)
	sinks, _ := addTerminals(p, sinkWeights, received, itself)
	placeOf := map[routing.Way]int32{}
	for _, place := range sources {
		placeOf[p.stream.terminals[place].ways[0]] = place
	}
	for _, place := range sinks {
		sink := p.stream.terminals[place].ways[0].Back()
		set := flowSet{tenants: e.tenants(), isPairs: true, tree: p.treeTo(sink), sink: place}
		for _, source := range sourcesOf[sink] {
			guess := (1 - hiddenGuess) * sending[source] * receiving[sink] / peersWeight[source]
			set.sources, set.bytes, part = append(set.sources, placeOf[source]), append(set.bytes, float32(e.bytes*guess)), part+guess
		}
		p.stream.flowSets = append(p.stream.flowSets, set)
	}
	return part
}
