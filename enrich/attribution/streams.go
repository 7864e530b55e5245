package attribution

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// stream is flows that rise and fall together, such as a job's among its hosts, or its writes to the file servers.
type stream struct {
	// pace is the part of its bytes that falls in each step. It adds up to 1.
	pace  []float32
	bytes float64
	// peakedness is the length of pace, as a vector. Of two streams with the same bytes, the one in bursts has more.
	peakedness float32
	// guessed is the part of each step that rests on shared or unmeasured ports, from 0 to 1.
	guessed []float32
	// portBytes is what it has on one of its mean ports. Its errors on a link come in lumps of about that size.
	portBytes float64
	// mayChange is set for the traffic among a job's hosts, which can take up another pattern.
	mayChange bool

	terminals []terminal
	flowSets  []flowSet
	loads     []load
	// mostAt is the most that each of its hosts' links can have carried for it.
	mostAt map[routing.Way]float64
	// work is what one improvement of its flows costs.
	work int
	// breakdowns has one for each of the loads, or is nil if all the flows have the same label.
	breakdowns []breakdown
	// hidden is how much of it uses no known connection.
	hidden float64
}

// group is host ports with one tenant, or with none.
type group struct {
	tenant *tenant
	ports  []hostPort
}

// exchange is the possible flows from one group to another, with a first guess at their bytes.
type exchange struct {
	from, to group
	bytes    float64
}

const (
	// maxServers bounds the work where many jobs are missing from the list, so that their hosts look like servers.
	// A port counts as a server only if it carries leastServer of what the busiest one does.
	maxServers, leastServer = 256, 0.01
	// serverGuess is how much of a job's balanced traffic is first taken to be reads and writes at once.
	serverGuess = 0.02
	// leastUnclaimed is how much of the servers' traffic must be unclaimed for that to be tried. It triples the work.
	leastUnclaimed = 0.05
)

// servers returns the ports that jobs may use besides their own: those labelled as storage, and the busiest that have no job.
// A host that is labelled compute serves nobody, so what it does with no job stays with no job.
func (h *hostTraffic) servers() group {
	role := func(p hostPort) string {
		return h.network.Fabric.NodeLabels[h.network.Directions[p.way].From.Node][topology.LabelRole]
	}
	total := func(p hostPort) float64 { return p.bytes[sent] + p.bytes[received] }
	var ports []hostPort
	for _, port := range h.joblessPorts {
		if role(port.hostPort) != "compute" {
			ports = append(ports, port.hostPort)
		}
	}
	slices.SortStableFunc(ports, func(a, b hostPort) int { return cmp.Compare(total(b), total(a)) })
	var servers group
	for rank, port := range ports {
		if role(port) == "storage" || rank < maxServers && total(port) >= leastServer*total(ports[0]) {
			servers.ports = append(servers.ports, port)
		}
	}
	return servers
}

// streams returns up to three for each team, and some for the ports with no job.
func (h *hostTraffic) streams() []*stream {
	teams, servers := h.teams(), h.servers()
	all := make([]paces, len(teams))
	for i, team := range teams {
		all[i] = h.pacesOf(team)
	}
	unclaimed := h.unclaimedBy(all)
	// A job that reads and writes at once has no surplus to show for it, but its servers then have traffic that nobody claims.
	unclaimedBytes, _ := sumOf(unclaimed)
	serversSent, _ := sumOf(h.jobless.bytes[sent])
	serversReceived, _ := sumOf(h.jobless.bytes[received])
	muchIsUnclaimed := unclaimedBytes > leastUnclaimed*(serversSent+serversReceived)/2

	var streams []*stream
	for i, team := range teams {
		streams = append(streams, h.streamsOf(team, all[i], servers, muchIsUnclaimed)...)
	}
	streams = append(streams, h.joblessStreams(unclaimed, muchIsUnclaimed)...)
	return slices.DeleteFunc(streams, func(s *stream) bool { return s.flowSets == nil })
}

// unclaimedBy returns what the ports with no job both sent and received in each step, beyond the teams' reads and writes.
func (h *hostTraffic) unclaimedBy(all []paces) []float32 {
	out, in := slices.Clone(h.jobless.bytes[sent]), slices.Clone(h.jobless.bytes[received])
	for _, p := range all {
		addScaled(out, p.surplus[received], -1)
		addScaled(in, p.surplus[sent], -1)
	}
	for step := range out {
		out[step] = max(0, min(out[step], in[step]))
	}
	return out
}

// streamsOf returns a team's writes, its reads, and the rest.
func (h *hostTraffic) streamsOf(team []*tenant, p paces, servers group, mayHideServers bool) []*stream {
	var ports int
	var rest, writes, reads []exchange
	for _, t := range team {
		own, size := group{t, t.ports}, float64(len(t.ports))
		ports += len(t.ports)
		for _, peer := range team {
			rest = append(rest, exchange{own, group{peer, peer.ports}, size * float64(len(peer.ports))})
		}
		writes, reads = append(writes, exchange{own, servers, size}), append(reads, exchange{servers, own, size})
	}
	if mayHideServers || ports == 1 {
		for _, e := range slices.Concat(writes, reads) {
			rest = append(rest, exchange{e.from, e.to, e.bytes * float64(ports) * serverGuess})
		}
	}
	balanced := h.newStream(p.balanced, p.guessed, ports, rest)
	balanced.mayChange = true
	return []*stream{h.newStream(p.surplus[sent], p.guessed, ports, writes), h.newStream(p.surplus[received], p.guessed, ports, reads), balanced}
}

// newStream takes a pace in bytes, and exchanges whose bytes are only in proportion.
func (h *hostTraffic) newStream(pace, guessed []float32, ports int, exchanges []exchange) *stream {
	bytes, _ := sumOf(pace)
	s := &stream{pace: pace, guessed: guessed, bytes: bytes, portBytes: bytes / float64(ports)}
	if bytes == 0 {
		return s
	}
	for step := range pace {
		pace[step] /= float32(bytes)
	}
	s.peakedness = lengthOf(pace)
	planner := flowPlanner{Window: h.Window, stream: s}
	planner.from, planner.until = s.activeTime(h.Window)
	planner.plan(exchanges, bytes)
	return s
}

func (s *stream) activeTime(w *Window) (from, until time.Time) {
	first, after := slices.IndexFunc(s.pace, func(p float32) bool { return p > 0 }), len(s.pace)
	for s.pace[after-1] == 0 {
		after--
	}
	return w.timeOf(first), w.timeOf(after)
}
