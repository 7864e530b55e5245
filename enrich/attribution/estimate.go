package attribution

import (
	"math"
	"slices"

	"github.com/ibscope/ibscope/enrich/routing"
)

// estimate reads one minute's shares off a fitted window.
type estimate struct {
	*model
	minute   stretch
	hosts    hostJobs
	maxUsers int
	// users has each job, or list of jobs, once. userPlaces finds the one that flows between two tenants belong to.
	users      []Who
	userPlaces map[tenantPair]int
	// inMinute has one for each stream.
	inMinute []streamMinute
	// The rest is scratch space for one link: a claim for each of the users, those that have any, and the pairs or destinations.
	claims    []claim
	claimants []int
	named     []namedClaim
}

// streamMinute has the part of a stream's bytes that falls in the minute, and how much of that is guessed.
type streamMinute struct {
	part, guessed float64
	// user is the place in estimate.users that gets the stream's bytes, except those that a breakdown gives to another.
	user int
}

func newEstimate(network *routing.Network, minute Minute, hosts hostJobs) *estimate {
	w := minute.Window
	if len(hosts.byHost) == 0 || !w.covers(minute) || len(w.jobs) > mostWindowJobs {
		w = windowOf(network, minute)
	}
	if w.model == nil {
		w.model = fitModel(w)
	}
	e := &estimate{model: w.model, minute: w.stepsOf(minute.Start), hosts: hosts, maxUsers: minute.MaxUsers, userPlaces: map[tenantPair]int{}}
	for _, s := range e.streams {
		for _, set := range s.flowSets {
			e.addUser(set.tenants)
		}
		pace := s.pace[e.minute.first:e.minute.after]
		part, _ := sumOf(pace)
		e.inMinute = append(e.inMinute, streamMinute{part, dot(pace, s.guessed[e.minute.first:]) / part, e.userPlaces[s.flowSets[0].tenants]})
	}
	return e
}

func (e *estimate) addUser(tenants tenantPair) {
	if _, found := e.userPlaces[tenants]; found {
		return
	}
	candidates := slices.Concat(tenants[0].jobsIn(e.minute, e.hosts), tenants[1].jobsIn(e.minute, e.hosts))
	who := userOf(distinctJobs(candidates))
	place := slices.Index(e.users, who)
	if place < 0 {
		place, e.users, e.claims = len(e.users), append(e.users, who), append(e.claims, claim{})
	}
	e.userPlaces[tenants] = place
}

// shortfall is how much of a link's bytes the fit may lack before any are unexplained. Counters are read at different moments.
const shortfall = 0.25

// weigh divides each step's bytes by what the fit expects of the link's members in that step.
func (e *estimate) weigh(way routing.Way) linkWeights {
	members := e.links[way].members
	scales, expected, measured := e.scalesOf(way)
	if expected == 0 || measured == 0 {
		return linkWeights{}
	}
	explained := min(1, expected/measured/(1-shortfall))
	// Tables say which flows can cross a link. If none can bring it its bytes, the tables are wrong or the traffic is not a host's.
	if !e.network.Spreads {
		explained = min(explained, e.links[way].routedPart/(1-shortfall))
	}
	var smallParts uint32
	for _, m := range members {
		own := &e.inMinute[m.stream]
		if own.part == 0 {
			continue
		}
		l, inMinute := e.streams.loadOf(m), own.part
		c := claim{share: float64(l.best()) * dot(scales, e.streams.streamOf(m).pace[e.minute.first:]) / measured * explained}
		if c.share == 0 {
			continue
		}
		c.variance = float64(l.variance)*square(inMinute/expected) + square(guessedPaceError*own.guessed*c.share*(1-c.share))
		// Tables leave a job's loads no freedom beyond its flows, so where no flows give the fitted load, one of the fits is wrong.
		if !e.network.Spreads {
			c.variance += square(float64(l.best()-l.routed) * inMinute / expected)
		}
		smallParts += e.addClaims(m, c)
	}
	return e.takeClaims(math.Hypot((measured-expected)/measured, e.links[way].roughness/2), smallParts)
}

// scalesOf returns each step's measured bytes over its expected bytes, and the sums of both. A link that no poll covers is taken to be as expected.
func (e *estimate) scalesOf(way routing.Way) (scales []float32, expected, measured float64) {
	series := e.series(way)[e.minute.first:e.minute.after]
	scales = make([]float32, len(series))
	for _, m := range e.links[way].members {
		if e.inMinute[m.stream].part > 0 {
			addScaled(scales, e.streams.streamOf(m).pace[e.minute.first:], e.streams.loadOf(m).best())
		}
	}
	if _, count := sumOf(series); count == 0 {
		series = slices.Clone(scales)
	}
	for step, bytes := range series {
		own := scales[step]
		scales[step] = 0
		if isUnknown(bytes) {
			continue
		}
		expected, measured = expected+float64(own), measured+float64(bytes)
		if own > 0 {
			scales[step] = bytes / own
		}
	}
	return scales, expected, measured
}
