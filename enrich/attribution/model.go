package attribution

import (
	"math"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// The words of the estimate, in the order in which the files build on each other:
//
//	step      10 s of a window (window.go)
//	tenant    one run of a job, with its hosts' ports (tenants.go)
//	pace      how a tenant's traffic rises and falls from step to step, as its hosts' links show it (paces.go)
//	stream    flows that share one pace, such as a job's writes to the file servers (streams.go)
//	terminal  the host links of one switch at which some of those flows start or end (flows.go)
//	load      a stream's bytes on one link direction, over the whole window (route_fit.go)
//	member    a stream as one of those that may cross a link direction (time_fit.go)
//	claim     a user's share of a link direction in the minute that is asked for (claims.go)

// model is a window's streams, fitted to all its counters. Two fits take turns. The fit over time divides each
// link among the streams by their paces, and the fit along routes finds each stream's flows from its parts of the links.
//
// The constants of both were chosen on simulated jobs, with other seeds than those that the tests score.
type model struct {
	*Window
	streams streamList
	// links has each link direction.
	links       []link
	inTime      *timeFit
	alongRoutes *routeFit
	// byDestination is set if there are no jobs to name.
	byDestination bool
	// misfit is Result.Misfit.
	misfit float64
}

func fitModel(w *Window) *model {
	hosts := divideHostTraffic(newOccupancy(w))
	m := &model{
		Window: w, streams: hosts.streams(), links: make([]link, len(w.network.Directions)),
		alongRoutes: newRouteFit(w.network), byDestination: len(hosts.tenants) == 0,
	}
	m.inTime = newTimeFit(w, &m.streams)
	bounds := newBounder(m.alongRoutes)
	for _, s := range m.streams {
		m.alongRoutes.begin(s)
		bounds.bound(s)
	}
	m.findMembers()
	m.inTime.maxTerms = m.affordableTerms()
	m.splitAtChanges()
	m.fitInTurns()
	m.compareWithRoutes()
	m.breakDown()
	return m
}

func (m *model) findMembers() {
	counts := make([]int, len(m.links))
	for _, s := range m.streams {
		for _, l := range s.loads {
			counts[l.way]++
		}
	}
	for way := range m.links {
		m.links[way].members = m.links[way].members[:0]
		if counts[way] > cap(m.links[way].members) {
			m.links[way].members = make([]member, 0, counts[way]+2)
		}
	}
	for number, s := range m.streams {
		for place, l := range s.loads {
			m.links[l.way].members = append(m.links[l.way].members, member{int32(number), int32(place)})
		}
	}
}

func (m *model) prepareLinks(errors expectedErrors) {
	m.inTime.errors = errors
	for way := range m.links {
		m.inTime.prepare(routing.Way(way), &m.links[way])
	}
}

func (m *model) fitLinks(lumpiness float64) {
	for way := range m.links {
		m.inTime.fit(&m.links[way], lumpiness)
	}
}

func (m *model) fitInTurns() {
	// The fit does best if it trusts the routes more than they deserve, so the margins take a lumpiness of their own.
	// Adaptive routing cuts flows into smaller lumps.
	lumpiness, forMargins := 0.1, 0.55
	if m.network.Spreads {
		lumpiness, forMargins = 0.05, 0.11
	}
	m.prepareLinks(expectedErrors{ofChange: 0.7, ofBytes: 0.007})
	turns := m.affordableTurns()
	improvements := m.affordableImprovements(turns)
	for turn := 1; turn <= turns; turn++ {
		m.fitLinks(lumpiness)
		for i, s := range m.streams {
			for range dueIn(turn, turns, improvements[i]) {
				m.alongRoutes.improve(s)
			}
			// The later turns go without, so that the flows end up fitting the counters.
			if !m.network.Spreads && turns >= enoughTurns && (turn == turns/4 || turn == turns/2) {
				m.alongRoutes.favourLargeFlows(s)
			}
		}
	}
	for way := range m.links {
		m.inTime.fit(&m.links[way], lumpiness)
		m.inTime.findErrors(&m.links[way], forMargins)
	}
}

// dueIn spreads a count evenly over the turns, from the first on.
func dueIn(turn, turns, count int) int {
	return (count*turn+turns-1)/turns - (count*(turn-1)+turns-1)/turns
}

// routedAndMeasured returns a link direction's bytes by the flows and by its counters, in the steps that were measured.
func (m *model) routedAndMeasured(way routing.Way) (routed, measured float64) {
	series := m.series(way)
	measured, _ = sumOf(series)
	var unmeasured []int
	for step, bytes := range series {
		if isUnknown(bytes) {
			unmeasured = append(unmeasured, step)
		}
	}
	for _, member := range m.links[way].members {
		part := float32(1)
		for _, step := range unmeasured {
			part -= m.streams.streamOf(member).pace[step]
		}
		routed += float64(max(0, part) * m.streams.loadOf(member).routed)
	}
	return routed, measured
}

// compareWithRoutes sets the misfit, and each link's part that the flows can bring to it.
func (m *model) compareWithRoutes() {
	var wrong, all float64
	for way, d := range m.network.Directions {
		routed, measured := m.routedAndMeasured(routing.Way(way))
		m.links[way].routedPart = 1
		if measured > 0 {
			m.links[way].routedPart = routed / measured
		}
		if d.Link.Kind == topology.SwitchLink {
			wrong, all = wrong+math.Abs(measured-routed), all+measured
		}
	}
	// A fit that had to stop early leaves some per cent even with true tables, so only a gross misfit then says anything of them.
	const gross = 0.2
	m.misfit = wrong / all
	if m.affordableTurns() < enoughTurns && m.misfit < gross {
		m.misfit = math.NaN()
	}
}
