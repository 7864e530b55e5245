// Package load sends a steady rate of sFlow at an installation, and checks what it stored.
package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/clients"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

// podPorts is how many switch ports a pod has. Each switch has a multiple of 7, so every datagram is full.
const podPorts = 2940

var pod = simulator.FatTree{Leaves: 42, Spines: 14, HostsPerLeaf: 14, Cables: 2, Rate: "4xHDR"}

// quietPolls pass with no traffic at each end of a run, so that samples cover all of it.
const quietPolls = 2

// Config describes a load.
type Config struct {
	// Ports is rounded up to whole pods.
	Ports           int
	Every, Duration time.Duration
}

// Load is a made-up fabric whose switches have sFlow agents.
type Load struct {
	Config
	dump   *topology.Dump
	fabric *topology.Fabric
	// These are set by Begin.
	source *simulator.Simulator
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
	return &Load{Config: config, dump: dump, fabric: fabric}, topology.Refusal(problems)
}

// Rate returns the samples a second.
func (l *Load) Rate() float64 { return float64(l.Ports) / l.Every.Seconds() }

// Samples returns how many a run sends.
func (l *Load) Samples() uint64 { return uint64(l.Ports) * uint64(l.Duration/l.Every) }

// Begin sets when the agents first poll, and returns them. The same start gives the same datagrams.
func (l *Load) Begin(start time.Time) *simulator.Simulator {
	l.start = start.Truncate(time.Millisecond)
	config := simulator.Config{
		Fabric: l.fabric, Seed: 1, Start: l.start, Poll: l.Every, Restless: true, SwitchesOnly: true,
		TrafficFrom: l.start.Add(quietPolls * l.Every), TrafficUntil: l.end().Add(-quietPolls * l.Every),
	}
	for i := 0; i < len(l.fabric.Links); i += 1000 {
		config.Faults.Errors = append(config.Faults.Errors, simulator.Errors{Port: l.fabric.Links[i].A.Port, Counter: schema.SymbolErrorCounter, From: l.start, PerSecond: 0.1})
	}
	l.source = simulator.New(config)
	return l.source
}

func (l *Load) end() time.Time { return l.start.Add(l.Duration) }

// Update returns the topology to store. Begin must come first.
func (l *Load) Update(fabric string) (topology.Update, error) {
	agents, err := topology.ReadAgentMap("agents", strings.NewReader(l.source.AgentMap()))
	return topology.Update{FabricName: fabric, ValidFrom: time.Now(), Dump: l.dump, Agents: agents}, err
}

// ErrSenderBehind means that this machine could not make the load in time, so the run says nothing.
var ErrSenderBehind = errors.New("the sender could not keep up; give it a machine of its own, or fewer ports")

// Send sends the run in real time, from several sockets, and returns how many datagrams that was.
// Begin must come first.
func (l *Load) Send(ctx context.Context, collector string) (datagrams int, err error) {
	const sockets, tick, mostBehind = 16, 5 * time.Millisecond, 2 * time.Second
	var conns [sockets]*ipv4.PacketConn
	var waiting [sockets][]ipv4.Message
	for i := range conns {
		conn, err := new(net.Dialer).DialContext(ctx, "udp", collector)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		conns[i] = ipv4.NewPacketConn(conn.(*net.UDPConn))
	}
	// A sender that fell behind catches up in small steps, since a burst would be its own fault.
	for until := l.start; until.Before(l.end()); {
		if until = until.Add(tick); until.After(l.end()) {
			until = l.end()
		}
		if !clients.Sleep(ctx, time.Until(until)) {
			return datagrams, ctx.Err()
		}
		if time.Since(until) > mostBehind {
			return datagrams, ErrSenderBehind
		}
		err := l.source.Advance(until, func(d simulator.Datagram) error {
			i := d.Agent.As16()[15] % sockets
			waiting[i] = append(waiting[i], ipv4.Message{Buffers: [][]byte{d.Payload}})
			return nil
		})
		for i, conn := range conns {
			for rest := waiting[i]; len(rest) > 0 && err == nil; {
				var sent int
				sent, err = conn.WriteBatch(rest, 0)
				rest = rest[max(0, sent):]
			}
			datagrams, waiting[i] = datagrams+len(waiting[i]), waiting[i][:0]
		}
		if err != nil {
			return datagrams, fmt.Errorf("sending to %s: %w", collector, err)
		}
	}
	return datagrams, nil
}
