// Package simulator sends sFlow for made-up jobs on any fabric, and knows the true bytes of every link.
// The same Config always gives the same datagrams.
package simulator

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

// Config describes a simulation.
type Config struct {
	Fabric *topology.Fabric
	Seed   uint64
	// Start begins the first polling interval, and Poll is the length of each.
	Start time.Time
	Poll  time.Duration
	// TrafficFrom and TrafficUntil bound the traffic. Unset, it runs from Start for ever.
	TrafficFrom, TrafficUntil time.Time
	// SteadyUtilization, if set, replaces the jobs with that load on every link.
	SteadyUtilization float64
	// Restless replaces the jobs with a rate for each link that changes every second, and has agents
	// poll a little late at random. It is as hard to compress as real counters, and quick at any size.
	Restless bool
	// Transfers, if set, replace the jobs. None may start before TrafficFrom.
	Transfers []Transfer
	// JobSizes, if set, gives each job's number of hosts. The jobs are then scattered, take the
	// patterns in turn, and have rates that differ a hundredfold.
	JobSizes []int
	// Churn, if set, has jobs of those sizes start, end and change pace.
	Churn *Churn
	// Contention adds two steady jobs that fill one segment.
	Contention bool
	// Jams add jobs that cause back-pressure, which slows the other jobs too. Only a Poller reads the waits.
	Jams []Jam
	// Adaptive spreads each flow over shortest paths. Otherwise flows follow the Fabric's tables, if it has any.
	Adaptive bool
	Sampling Sampling
	// SwitchesOnly leaves adapters and routers without an agent.
	SwitchesOnly bool
	// Poller, if set, sends what ibscope's poller would, in place of the agents.
	Poller *Poller
	// Physical, if set, has that poller read the physical layer too.
	Physical *Physical
	Faults   Faults
	// These change a link, or what is read of it, in the middle of the run.
	Retrainings []Retraining
	Pulls       []Pull
	Misreadings []Misreading
}

// Poller is one of ibscope's pollers. Simulators that differ only in it read the same counters.
type Poller struct {
	Fabric string
	ID     uint32
	// Skew is how far its clock is ahead, and Delay how much later in each interval it reads.
	Skew, Delay time.Duration
}

// Datagram is a UDP payload, and when it reaches the receiver.
type Datagram struct {
	Payload []byte
	Agent   netip.Addr
	Arrival time.Time
}

// Simulator plays a fabric's sFlow agents. It is not safe for concurrent use.
type Simulator struct {
	config  Config
	random  *rand.Rand
	network *network
	// agents are in the order in which they poll, and polls counts those done.
	agents   []*agent
	polls    int
	underWay []Datagram
	datagram schema.Datagram
	// dice is for packet samples alone, so that sampling changes nothing else.
	dice *rand.Rand
	// replies is for the noise and the losses in physical records.
	replies *rand.Rand
}

// New returns a Simulator at its start.
func New(config Config) *Simulator {
	if config.TrafficFrom.IsZero() {
		config.TrafficFrom = config.Start
	}
	s := &Simulator{config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), network: newNetwork(config.Fabric)}
	s.dice, s.replies = rand.New(rand.NewPCG(config.Seed, 1)), rand.New(rand.NewPCG(config.Seed, 2))
	switch {
	case config.Transfers != nil:
		s.network.loadWithTransfers(config)
	case config.Churn != nil:
		s.network.loadWithChurn(config, s.random)
	case config.Restless:
		for _, d := range s.network.byPort {
			d.loadRestlessly(config.Seed)
		}
	case config.SteadyUtilization > 0:
		for _, d := range s.network.byPort {
			d.loadSteadily(config.SteadyUtilization)
		}
	default:
		s.network.loadWithJobs(config, s.random)
	}
	s.applyLinkFaults()
	s.applyChanges()
	s.applyDecays()
	address := netip.MustParseAddr("198.18.0.0") // Set aside for benchmarks by RFC 2544.
	for i := range config.Fabric.Nodes {
		node := &config.Fabric.Nodes[i]
		address = address.Next()
		if node.Kind == topology.Switch || !config.SwitchesOnly {
			s.agents = append(s.agents, s.newAgent(node, address))
		}
	}
	slices.SortStableFunc(s.agents, func(a, b *agent) int { return cmp.Compare(a.phase, b.phase) })
	return s
}

func (s *Simulator) newAgent(node *topology.Node, address netip.Addr) *agent {
	const day = 24 * time.Hour
	a := &agent{
		node: node, address: address, phase: s.upTo(s.config.Poll),
		boot: s.config.Start.Add(-day - s.upTo(30*day)), samples: s.random.Uint32N(1 << 20), datagrams: s.random.Uint32N(1 << 20),
	}
	if wrap := s.config.Faults.WrapAt; !wrap.IsZero() {
		a.boot = wrap.Add(-time.Millisecond<<32 + s.upTo(s.config.Poll))
		a.samples = -uint32(wrap.Sub(s.config.Start) / s.config.Poll)
		a.datagrams = a.samples
	}
	for _, out := range s.network.leaving[node.GUID] {
		const longUse = 1 << 50
		a.ports = append(a.ports, &agentPort{out: out, txOffset: 4 * (longUse + s.random.Uint64N(longUse)), rxOffset: 4 * (longUse + s.random.Uint64N(longUse))})
	}
	return a
}

// upTo returns a random whole number of milliseconds below limit.
func (s *Simulator) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(max(1, limit.Milliseconds()))) * time.Millisecond
}

// Advance emits, in order, every datagram that arrives before until and has not been emitted.
func (s *Simulator) Advance(until time.Time, emit func(Datagram) error) error {
	const pollsBetweenDeliveries = 1024
	for len(s.agents) > 0 {
		a := s.agents[s.polls%len(s.agents)]
		now := s.config.Start.Add(time.Duration(s.polls/len(s.agents))*s.config.Poll + a.phase)
		if s.config.Poller != nil {
			now = now.Add(s.config.Poller.Delay)
		}
		if !now.Before(until) {
			break
		}
		if s.config.Restless {
			now = now.Add(s.lateness(s.polls))
		}
		for _, payload := range s.poll(a, now) {
			s.send(a, payload, now)
		}
		s.polls++
		if s.polls%pollsBetweenDeliveries == 0 {
			if err := s.deliver(now, emit); err != nil {
				return err
			}
		}
	}
	return s.deliver(until, emit)
}

// send puts a datagram on the network, with all that can happen to it there.
func (s *Simulator) send(a *agent, payload []byte, now time.Time) {
	faults := &s.config.Faults
	silent := slices.ContainsFunc(faults.Silences, func(silence Silence) bool {
		return silence.Node == a.node.GUID && !now.Before(silence.From) && now.Before(silence.Until)
	})
	if silent || s.random.Float64() < faults.Loss {
		return
	}
	for again := s.random.Float64() < faults.Repeat; ; again = false {
		delay := s.upTo(faults.MaxDelay)
		if s.random.Float64() < faults.Late {
			delay = faults.MaxDelay + s.config.Poll + s.upTo(s.config.Poll)
		}
		s.underWay = append(s.underWay, Datagram{payload, a.address, now.Add(delay)})
		if !again {
			return
		}
	}
}

func (s *Simulator) deliver(until time.Time, emit func(Datagram) error) error {
	slices.SortStableFunc(s.underWay, func(a, b Datagram) int { return a.Arrival.Compare(b.Arrival) })
	for ; len(s.underWay) > 0 && s.underWay[0].Arrival.Before(until); s.underWay = s.underWay[1:] {
		if err := emit(s.underWay[0]); err != nil {
			return err
		}
	}
	return nil
}

// carried returns the bytes that have crossed a direction by a time. Hardware counts 4-byte words.
func (s *Simulator) carried(d *direction, t time.Time) uint64 {
	bytes := s.offered(d, t)
	for _, outage := range d.outages {
		if t.After(outage.From) {
			bytes -= s.offered(d, slices.MinFunc([]time.Time{t, outage.Until}, time.Time.Compare)) - s.offered(d, outage.From)
		}
	}
	return bytes
}

// trafficMs returns for how long traffic has run by a time.
func (s *Simulator) trafficMs(t time.Time) int64 {
	if until := s.config.TrafficUntil; !until.IsZero() && t.After(until) {
		t = until
	}
	return max(0, t.Sub(s.config.TrafficFrom).Milliseconds())
}

// planned returns the bytes that a direction's own flows have sent by a time, at the rate that it started with.
func (s *Simulator) planned(d *direction, t time.Time) uint64 {
	ms := s.trafficMs(t)
	bytes := d.restless.upTo(ms)
	for _, l := range d.loads {
		bytes += uint64(l.bytesPerMs*l.job.work(ms)) &^ 3
	}
	return bytes
}

// Bytes returns what a cabled port truly sent between two times.
func (s *Simulator) Bytes(port topology.Port, from, until time.Time) uint64 {
	d := s.network.byPort[port]
	return s.carried(d, until) - s.carried(d, from)
}

// AgentMap returns the CSV file that maps the agents to their nodes.
func (s *Simulator) AgentMap() string {
	var csv strings.Builder
	csv.WriteString("agent,node\n")
	for _, a := range s.agents {
		fmt.Fprintf(&csv, "%s,%s\n", a.address, a.node.GUID)
	}
	return csv.String()
}
