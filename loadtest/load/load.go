// Package load sends a steady rate of sFlow at an installation, and checks what it stored.
package load

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

// podPorts is how many switch ports a pod has. Each switch has a multiple of 7, so every datagram is full.
const podPorts = 2940

var pod = simulator.FatTree{Leaves: 42, Spines: 14, HostsPerLeaf: 14, Cables: 2, Rate: "4xHDR"}

// quietPolls pass with no traffic at each end of a run, so that samples cover all of it.
const quietPolls = 2

var anyStart = time.Unix(1e9, 0)

// Config describes a load.
type Config struct {
	// Ports is rounded up to whole pods.
	Ports           int
	Every, Duration time.Duration
}

// Load is a made-up fabric whose switches have sFlow agents.
type Load struct {
	Config
	tree   simulator.FatTree
	dump   *topology.Dump
	fabric *topology.Fabric
	// agents start at anyStart. Their datagrams hold no time of day, so they serve a run that starts at any other.
	agents func() *simulator.Simulator
	start  time.Time
}

// New makes the fabric.
func New(config Config) (*Load, error) {
	const mostPorts = 1_100_000
	if config.Ports < 1 || config.Ports > mostPorts || config.Every < 100*time.Millisecond || config.Duration < (2*quietPolls+1)*config.Every {
		return nil, fmt.Errorf("give 1 to %d ports, polls at least 100ms apart, and time for five of them", mostPorts)
	}
	tree := pod
	tree.MorePods = (config.Ports - 1) / podPorts
	config.Ports, config.Duration = (1+tree.MorePods)*podPorts, config.Duration.Truncate(config.Every)
	dump, err := topology.ReadDump("made-up fabric", strings.NewReader(tree.Dump()))
	if err != nil {
		return nil, err
	}
	fabric, problems := dump.Build(nil, nil)
	l := &Load{Config: config, tree: tree, dump: dump, fabric: fabric}
	l.agents = sync.OnceValue(func() *simulator.Simulator { return l.simulate(anyStart) })
	return l, topology.Refusal(problems)
}

// Files returns the dump and the agent map, as "ibscope topology load" takes them.
func (l *Load) Files() (dump, agents string) { return l.tree.Dump(), l.agents().AgentMap() }

// Rate returns the samples a second.
func (l *Load) Rate() float64 { return float64(l.Ports) / l.Every.Seconds() }

// Agents returns how many send.
func (l *Load) Agents() int { return l.fabric.Count().Switches }

// Samples returns how many a run sends.
func (l *Load) Samples() uint64 { return uint64(l.Ports) * uint64(l.Duration/l.Every) }

// Begin sets when the agents first poll, and returns them. The same start gives the same datagrams.
func (l *Load) Begin(start time.Time) *simulator.Simulator {
	l.start = start.Truncate(time.Millisecond)
	return l.simulate(l.start)
}

// BeginSoon is Begin with a start that leaves Send time to get ready.
func (l *Load) BeginSoon() {
	const perPort = 500 * time.Nanosecond
	l.agents()
	l.start = time.Now().Add(200*time.Millisecond + time.Duration(l.Ports)*perPort).Truncate(time.Millisecond)
}

func (l *Load) simulate(start time.Time) *simulator.Simulator {
	config := simulator.Config{
		Fabric: l.fabric, Seed: 1, Start: start, Poll: l.Every, Restless: true, SwitchesOnly: true,
		TrafficFrom: start.Add(quietPolls * l.Every), TrafficUntil: start.Add(l.Duration - quietPolls*l.Every),
	}
	for i := 0; i < len(l.fabric.Links); i += 1000 {
		config.Faults.Errors = append(config.Faults.Errors, simulator.Errors{Port: l.fabric.Links[i].A.Port, Counter: schema.SymbolErrorCounter, From: start, PerSecond: 0.1})
	}
	return simulator.New(config)
}

// trueBytes returns what a port sends in the whole run.
func (l *Load) trueBytes(port topology.Port) uint64 {
	return l.agents().Bytes(port, anyStart, anyStart.Add(l.Duration))
}

func (l *Load) end() time.Time { return l.start.Add(l.Duration) }
