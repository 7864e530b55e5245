package simulator

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// maxLoad is the share of a link that jobs get at most.
	maxLoad = 0.97
	// Jobs that contend get theirs first. The others then fill no link, but always get a little.
	contendedLoad, calmLoad, leastLoad = 0.87, 0.78, 0.08
)

// job is a set of flows that rise and fall together, through a cycle of phases.
type job struct {
	id, user    string
	hosts       []host
	packetBytes uint32
	phases      []phase
	cycleMs     int64
	// cycleWork is the work of one whole cycle.
	cycleWork float64
	// run is when it has its hosts, if it is part of a Churn.
	run span
}

type phase struct {
	ms int64
	// level is the share of the job's busiest rate.
	level float64
}

func newJob(phases []phase) *job {
	j := &job{phases: phases, packetBytes: bytesPerPacket}
	for _, p := range phases {
		j.cycleMs += p.ms
		j.cycleWork += float64(p.ms) * p.level
	}
	return j
}

// work is how many milliseconds at its busiest would match the job's first ms milliseconds.
func (j *job) work(ms int64) float64 {
	work := float64(ms/j.cycleMs) * j.cycleWork
	ms %= j.cycleMs
	for _, p := range j.phases {
		work += float64(min(ms, p.ms)) * p.level
		ms -= p.ms
		if ms <= 0 {
			break
		}
	}
	return work
}

type flow struct {
	job        *job
	path       []*direction
	bytesPerMs float64
}

// host is a host's directions into the fabric.
type host = []*direction

var steady = newJob([]phase{{ms: math.MaxInt64, level: 1}})

// loadSteadily puts one share of its capacity on the direction, all the time.
func (d *direction) loadSteadily(utilization float64) {
	d.loads = []load{{steady, utilization * float64(d.capacityBps) / 8000}}
	d.flows = nil
}

// loadWithJobs gives most hosts to jobs of mixed sizes, placements, patterns and rates.
func (n *network) loadWithJobs(config Config, random *rand.Rand) {
	p := &planner{network: n, free: slices.Clone(n.hosts), random: random, adaptive: config.Adaptive}
	limit := maxLoad
	if config.Contention {
		p.planContention()
		share(p.flows, contendedLoad)
		p.flows, limit = nil, calmLoad
	}
	if config.JobSizes != nil {
		p.planScattered(config.JobSizes)
	} else {
		p.planUsual()
		p.makeRoomForJams(config)
	}
	share(p.flows, limit)
	if jams := p.planJams(config); jams != nil {
		n.applyJams(jams, p.random)
	}
}

// share slows each flow to what its fullest link can carry, and puts it on its links.
func share(flows []*flow, limit float64) {
	asked, taken := map[*direction]float64{}, map[*direction]float64{}
	for _, f := range flows {
		for _, d := range f.path {
			if _, seen := asked[d]; !seen {
				for _, l := range d.loads {
					taken[d] += l.bytesPerMs * 8000 / float64(d.capacityBps)
				}
			}
			asked[d] += f.bytesPerMs * 8000 / float64(d.capacityBps)
		}
	}
	for _, f := range flows {
		overload := 1.0
		for _, d := range f.path {
			overload = max(overload, asked[d]/max(limit-taken[d], leastLoad))
		}
		f.bytesPerMs /= overload
		f.putOnLinks()
	}
}

func (f *flow) putOnLinks() {
	for _, d := range f.path {
		d.flows = append(d.flows, f)
		if len(d.loads) == 0 || d.loads[len(d.loads)-1].job != f.job {
			d.loads = append(d.loads, load{job: f.job})
		}
		d.loads[len(d.loads)-1].bytesPerMs += f.bytesPerMs
	}
}
