package simulator

import (
	"math"
	"math/rand/v2"
	"slices"
)

// maxLoad is the share of a link that jobs get at most.
const maxLoad = 0.97

// job is a set of flows that rise and fall together, through a cycle of phases.
type job struct {
	phases  []phase
	cycleMs int64
	// cycleWork is the work of one whole cycle.
	cycleWork float64
}

type phase struct {
	ms int64
	// level is the share of the job's busiest rate.
	level float64
}

func newJob(phases []phase) *job {
	j := &job{phases: phases}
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
		if ms -= p.ms; ms <= 0 {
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

var steady = newJob([]phase{{ms: math.MaxInt64, level: 1}})

// loadSteadily puts one share of its capacity on the direction, all the time.
func (d *direction) loadSteadily(utilization float64) {
	d.loads = []load{{steady, utilization * float64(d.capacityBps) / 8000}}
}

// loadWithJobs gives most hosts to jobs of mixed sizes, placements, patterns and rates.
func (n *network) loadWithJobs(random *rand.Rand) {
	free := slices.Clone(n.hosts)
	for range len(free) / 4 { // A scheduler hands out neighbours, but never only neighbours.
		i, j := random.IntN(len(free)), random.IntN(len(free))
		free[i], free[j] = free[j], free[i]
	}
	var flows []flow
	for idle := len(free) / 10; len(free) >= idle+2; {
		size := min(2+random.IntN(max(2, len(n.hosts)/5)), len(free))
		flows = append(flows, n.jobFlows(free[:size], random)...)
		free = free[size:]
	}
	share(flows)
}

func (n *network) jobFlows(hosts [][]*direction, random *rand.Rand) []flow {
	phases := make([]phase, 8)
	for i := range phases {
		phases[i] = phase{ms: 20_000 + random.Int64N(200_000), level: 0.3 + 0.7*random.Float64()}
	}
	j := newJob(phases)
	// A pattern is whom each rank sends to, counted from itself: a ring, a halo, or all-to-all.
	side := max(1, int(math.Sqrt(float64(len(hosts)))))
	patterns := [][]int{{1}, {1, len(hosts) - 1, side, len(hosts) - side}, random.Perm(len(hosts))[:min(len(hosts), 12)]}
	pattern := patterns[random.IntN(len(patterns))]
	demand := 0.9 * math.Pow(0.05, random.Float64()*random.Float64()) / float64(len(pattern))

	var flows []flow
	for rank, host := range hosts {
		for _, step := range pattern {
			peer := hosts[(rank+step)%len(hosts)]
			for rail, src := range host {
				if dst := peer[rail%len(peer)]; dst != src {
					rate := demand * (0.9 + 0.2*random.Float64()) * float64(src.capacityBps) / 8000
					flows = append(flows, flow{j, n.path(src, dst), rate})
				}
			}
		}
	}
	return flows
}

// share slows each flow to what its fullest link can carry, and puts it on its links.
func share(flows []flow) {
	asked := map[*direction]float64{}
	for _, f := range flows {
		for _, d := range f.path {
			asked[d] += f.bytesPerMs * 8000 / float64(d.capacityBps)
		}
	}
	for _, f := range flows {
		overload := 1.0
		for _, d := range f.path {
			overload = max(overload, asked[d]/maxLoad)
		}
		for _, d := range f.path {
			if len(d.loads) == 0 || d.loads[len(d.loads)-1].job != f.job {
				d.loads = append(d.loads, load{job: f.job})
			}
			d.loads[len(d.loads)-1].bytesPerMs += f.bytesPerMs / overload
		}
	}
}
