package simulator

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

// adaptiveParts is how many paths, each chosen at random, an adaptively routed flow takes.
const adaptiveParts = 8

// planner hands hosts to jobs, and makes their flows.
type planner struct {
	*network
	free     []host
	flows    []*flow
	random   *rand.Rand
	adaptive bool
}

func (p *planner) start(hosts []host, phases []phase) *job {
	const firstID, users = 4101, 7
	j, number := newJob(phases), len(p.jobs)
	j.id, j.user, j.hosts = strconv.Itoa(firstID+number), "user"+strconv.Itoa(1+number%users), hosts
	j.packetBytes = []uint32{4096, 2048, 4096, 512}[number%4]
	p.jobs = append(p.jobs, j)
	return j
}

func (p *planner) take(size int) *job {
	phases := make([]phase, 8)
	for i := range phases {
		phases[i] = phase{ms: 20_000 + p.random.Int64N(200_000), level: 0.3 + 0.7*p.random.Float64()}
	}
	hosts := p.free[:size]
	p.free = p.free[size:]
	return p.start(hosts, phases)
}

// connect has each port of a host send a share of its capacity to the peer.
func (p *planner) connect(j *job, from, to host, demand float64) {
	for rail, src := range from {
		dst := to[rail%len(to)]
		if dst == src {
			dst = to[(rail+1)%len(to)]
		}
		if dst == src {
			continue
		}
		rate := demand * (0.9 + 0.2*p.random.Float64()) * float64(src.capacityBps) / 8000
		if !p.adaptive {
			p.flows = append(p.flows, &flow{j, p.path(src, dst, 0), rate})
			continue
		}
		for range adaptiveParts {
			p.flows = append(p.flows, &flow{j, p.path(src, dst, 1|p.random.Uint64()), rate / adaptiveParts})
		}
	}
}

// patterns are whom each rank sends to, counted from itself: a ring, a halo, and all-to-all with up to that many peers.
func (p *planner) patterns(ranks, peers int) [][]int {
	side := max(1, int(math.Sqrt(float64(ranks))))
	return [][]int{{1}, {1, ranks - 1, side, ranks - side}, p.random.Perm(ranks)[:min(ranks, peers)]}
}

func (p *planner) exchange(j *job, pattern []int, demand float64) {
	for rank, host := range j.hosts {
		for _, step := range pattern {
			p.connect(j, host, j.hosts[(rank+step)%len(j.hosts)], demand/float64(len(pattern)))
		}
	}
}

func (p *planner) planUsual() {
	for range len(p.free) / 4 { // A scheduler hands out neighbours, but never only neighbours.
		i, j := p.random.IntN(len(p.free)), p.random.IntN(len(p.free))
		p.free[i], p.free[j] = p.free[j], p.free[i]
	}
	for idle := len(p.free) / 10; len(p.free) >= idle+2; {
		j := p.take(min(2+p.random.IntN(max(2, len(p.hosts)/5)), len(p.free)))
		patterns := p.patterns(len(j.hosts), 12)
		pattern := patterns[p.random.IntN(len(patterns))]
		p.exchange(j, pattern, 0.9*math.Pow(0.05, p.random.Float64()*p.random.Float64()))
	}
}

// planScattered has every fourth job write to two file servers too, if hosts are left for those.
func (p *planner) planScattered(sizes []int) {
	p.random.Shuffle(len(p.free), func(i, j int) { p.free[i], p.free[j] = p.free[j], p.free[i] })
	var taken []*job
	for _, size := range sizes {
		taken = append(taken, p.take(size))
	}
	servers := p.free[:min(2, len(p.free))]
	for i, step := range p.random.Perm(len(taken)) {
		j, demand := taken[i], 0.9*math.Pow(0.01, float64(step)/float64(max(1, len(taken)-1)))
		p.exchange(j, p.patterns(len(j.hosts), 32)[i%4%3], demand)
		for rank, host := range j.hosts {
			if i%4 == 3 && len(servers) > 0 {
				p.connect(j, host, servers[rank%len(servers)], demand/float64(len(j.hosts)))
			}
		}
	}
}

// planContention gives two jobs hosts under the first host's switch, and peers elsewhere that are
// all reached through one neighbour of that switch. The first job asks for twice as much.
func (p *planner) planContention() {
	if len(p.free) == 0 {
		return
	}
	first := p.free[0][0]
	var senders []host
	peers := map[*direction][]host{}
	for _, h := range p.free {
		if path := p.path(first, h[0], 0); h[0].to.Node == first.to.Node {
			senders = append(senders, h)
		} else if path != nil {
			peers[path[1]] = append(peers[path[1]], h)
		}
	}
	var segment []*direction
	for _, d := range p.leaving[first.to.Node] {
		if len(peers[d]) >= 4 && len(segment) < 2 && len(senders) >= 2*(len(segment)+1) && (segment == nil || d.to.Node == segment[0].to.Node) {
			segment = append(segment, d)
		}
	}
	if segment == nil {
		return
	}
	for i, demand := range []float64{0.9, 0.45} {
		j := p.start(nil, steady.phases)
		for cable, d := range segment {
			from, to := senders[2*cable+i], peers[d][(2*cable+i)*len(peers[d])/(2*len(segment))]
			j.hosts = append(j.hosts, from, to)
			p.connect(j, from, to, demand)
			p.free = slices.DeleteFunc(p.free, func(h host) bool { return h[0] == from[0] || h[0] == to[0] })
		}
	}
	p.contended = segment
}
