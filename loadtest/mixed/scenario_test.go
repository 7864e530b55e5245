package mixed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

const (
	fabricName = "mixed"
	poll       = 10 * time.Second
	// skew is how far the second poller's clock is ahead.
	skew = 2 * time.Second
	// length is how long ago the run starts. It goes on in real time for as long as a test asks about the present.
	length = 32 * time.Minute

	waitShare, errorsPerSecond, errorsLast = 0.3, 1, 5 * time.Minute
)

// tickNs is the length of a wait tick at each rate that a scenario may have, from ibdiagnet's manual.
var tickNs = map[string]float64{"4xEDR": 10.24, "4xHDR": 0.32, "4xNDR": 0.16}

// scenario is a fabric on which, in an order and at places that the seed chooses, all of this happens:
// two readings are wrong, a port's counters are cleared, an agent restarts, one link trains down to one lane and
// stays, another does and recovers, a cable is pulled, a port has errors and another waits, datagrams are lost and
// repeated, a poller joins the agents and hands over to another, the agents pause, and jobs come and go.
type scenario struct {
	random *rand.Rand
	start  time.Time
	rate   string
	dump   string
	fabric *topology.Fabric
	peers  map[topology.Port]topology.Port
	// unused are the links that no fault has yet, each by its port at a leaf.
	unused []topology.Port

	config simulator.Config
	// truth is never advanced. The sources are the agents and two pollers, which all read its counters.
	truth   *simulator.Simulator
	sources []*simulator.Simulator

	slowed, recovered, pulled, waiting, erring topology.Port
	pulledAt, sweptAt, pollerFrom              time.Time
	// breaks has, for each port, the moments at which it loses an interval or two.
	breaks map[topology.Port][]time.Time
	jobs   []job
	// arounds remembers what around has worked out.
	arounds map[string]around
}

func newScenario(t *testing.T, seed uint64) *scenario {
	t.Helper()
	s := &scenario{
		random: rand.New(rand.NewPCG(seed, 0)), start: time.Now().UTC().Truncate(time.Minute).Add(-length),
		rate: []string{"4xEDR", "4xHDR", "4xNDR"}[seed%3], peers: map[topology.Port]topology.Port{}, breaks: map[topology.Port][]time.Time{},
		arounds: map[string]around{},
	}
	s.dump = simulator.FatTree{Leaves: 4, Spines: 2, HostsPerLeaf: 4, Cables: 2, Rate: s.rate}.Dump()
	s.fabric = teststack.Fabric(t, s.dump)
	for _, link := range s.fabric.Links {
		for _, ends := range link.Directions() {
			if s.peers[ends[0]] = ends[1]; s.node(ends[0]).Tier == 1 {
				s.unused = append(s.unused, ends[0])
			}
		}
	}
	s.random.Shuffle(len(s.unused), func(i, j int) { s.unused[i], s.unused[j] = s.unused[j], s.unused[i] })
	s.config = simulator.Config{
		Fabric: s.fabric, Seed: seed, Start: s.start, Poll: poll, JobSizes: []int{5, 5, 5}, Adaptive: true,
		Faults: simulator.Faults{Loss: 0.005, Repeat: 0.02}, Physical: &simulator.Physical{Every: 2 * time.Minute, Registers: true, LostReplies: 0.02},
	}
	s.truth = simulator.New(s.config)
	s.pollerFrom = s.between(2, 5)
	s.changeLinks(t)
	s.spoilCounters(t)
	s.truth = simulator.New(s.config)
	s.makeSources()
	s.makeJobs()
	return s
}

func (s *scenario) node(port topology.Port) *topology.Node { return s.fabric.Node(port.Node) }

func (s *scenario) minute(n int) time.Time { return s.start.Add(time.Duration(n) * time.Minute) }

// between returns a whole second from one minute of the run until another.
func (s *scenario) between(from, until int) time.Time {
	return s.minute(from).Add(time.Duration(s.random.IntN(60*(until-from))) * time.Second)
}

// load returns a port's highest utilization in the run.
func (s *scenario) load(port topology.Port) (highest float64) {
	for at := s.start; at.Before(s.start.Add(2 * length)); at = at.Add(poll) {
		highest = max(highest, float64(s.truth.Bytes(port, at, at.Add(poll)))*8/poll.Seconds()/float64(s.truth.CapacityBps(port, s.start)))
	}
	return highest
}

// take hands out an unused link from a leaf to a tier. It carries traffic, without which a wrong figure would not show.
func (s *scenario) take(t *testing.T, tier uint8, suits ...func(topology.Port) bool) topology.Port {
	t.Helper()
	i := slices.IndexFunc(s.unused, func(port topology.Port) bool {
		return s.node(s.peers[port]).Tier == tier && s.load(port) > 0.001 && (len(suits) == 0 || suits[0](port))
	})
	require.GreaterOrEqual(t, i, 0, "the seed leaves no link for a fault")
	port := s.unused[i]
	s.unused = slices.Delete(s.unused, i, i+1)
	return port
}

// sibling returns the other cable of a leaf's segment. The two are on ports 5 and 6, or 7 and 8.
func sibling(port topology.Port) topology.Port {
	return topology.Port{Node: port.Node, Number: (port.Number - 1) ^ 1 + 1}
}

func (s *scenario) changeLinks(t *testing.T) {
	t.Helper()
	s.pulled = s.take(t, 2, func(port topology.Port) bool {
		return s.load(port)+s.load(sibling(port)) < 0.95 && s.load(s.peers[port])+s.load(s.peers[sibling(port)]) < 0.95
	})
	s.unused = slices.DeleteFunc(s.unused, func(port topology.Port) bool { return port == sibling(s.pulled) })
	s.pulledAt = s.between(10, 14)
	s.config.Pulls = []simulator.Pull{{Port: s.pulled, At: s.pulledAt, Sibling: sibling(s.pulled).Number}}

	// No sweep follows the retrainings, so only the poller knows of them.
	s.sweptAt = s.pulledAt.Add(time.Minute)
	full, _ := topology.ParseRate(s.rate)
	oneLane := topology.Rate{Lanes: 1, Speed: full.Speed}
	s.slowed = s.take(t, 2)
	s.recovered = s.take(t, 0)
	s.config.Retrainings = []simulator.Retraining{
		{Port: s.slowed, At: s.between(16, 20), Rate: oneLane},
		{Port: s.recovered, At: s.between(16, 19), Rate: oneLane}, {Port: s.recovered, At: s.between(23, 26), Rate: full},
	}
}

func (s *scenario) spoilCounters(t *testing.T) {
	t.Helper()
	breakAt := func(port topology.Port) time.Time {
		s.breaks[port] = append(s.breaks[port], s.between(3, 27))
		return s.breaks[port][len(s.breaks[port])-1]
	}
	for _, value := range []uint64{0, 1 << 63} {
		port := s.take(t, 0)
		s.config.Misreadings = append(s.config.Misreadings, simulator.Misreading{Port: port, At: breakAt(port), Value: value})
	}
	cleared := s.take(t, 2)
	s.config.Faults.Clears = []simulator.Clear{{Port: cleared, At: breakAt(cleared)}}
	adapter := s.peers[s.take(t, 0)]
	s.config.Faults.Restarts = []simulator.Restart{{Node: adapter.Node, At: breakAt(adapter)}}

	s.waiting, s.erring = s.take(t, 0), s.take(t, 2)
	s.config.Faults.Waits = map[topology.Port]float64{s.waiting: waitShare * 1e9 / tickNs[s.rate]}
	from := s.between(6, 20)
	s.config.Faults.Errors = []simulator.Errors{{Port: s.erring, Counter: schema.PortRcvErrors, From: from, Until: from.Add(errorsLast), PerSecond: errorsPerSecond}}
}

// makeSources has the pollers read only switches, so that a host's link has one source while the agents pause.
func (s *scenario) makeSources() {
	never, handover, pause := s.start.AddDate(1, 0, 0), s.between(8, 24), s.between(7, 15)
	add := func(poller *simulator.Poller, silences ...[2]time.Time) {
		config := s.config
		if config.Poller, config.SwitchesOnly = poller, poller != nil; poller == nil {
			config.Sampling = simulator.Sampling{AtHosts: 1 << 22}
		}
		for _, node := range s.fabric.Nodes {
			for _, silence := range silences {
				config.Faults.Silences = append(config.Faults.Silences, simulator.Silence{Node: node.GUID, From: silence[0], Until: silence[1]})
			}
		}
		s.sources = append(s.sources, simulator.New(config))
	}
	add(nil, [2]time.Time{pause, pause.Add(8 * time.Minute)})
	add(&simulator.Poller{Fabric: fabricName, ID: 1}, [2]time.Time{s.start, s.pollerFrom}, [2]time.Time{handover, never})
	add(&simulator.Poller{Fabric: fabricName, ID: 2, Skew: skew, Delay: 700 * time.Millisecond}, [2]time.Time{s.start, handover})
}

// dumpWithoutThePulledCable drops the two lines that name one of its ends as their peer.
func (s *scenario) dumpWithoutThePulledCable() string {
	lines := strings.SplitAfter(s.dump, "\n")
	for _, end := range []topology.Port{s.pulled, s.peers[s.pulled]} {
		peer := fmt.Sprintf(`"S-%016x"[%d]`, uint64(end.Node), end.Number)
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, peer) })
	}
	return strings.Join(lines, "")
}
