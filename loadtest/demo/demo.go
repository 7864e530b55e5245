// Package demo runs simulated traffic through a real pipeline.
package demo

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/embedded/replay"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	history = time.Hour
	// firstPause is when every port has been polled a few times.
	firstPause = 30 * time.Second
	// largeFabricLinks is the size from which polls are slowed and nothing is sampled, to keep the history quick to store.
	largeFabricLinks = 2000
)

var defaultFabric = simulator.FatTree{Leaves: 8, Spines: 4, HostsPerLeaf: 16, Cables: 2, Rate: "4xHDR"}

// Options are a demo's settings.
type Options struct {
	// Fabric is the name to store it under.
	Fabric string
	Seed   uint64
	// Healthy leaves the faults out.
	Healthy bool
}

// Demo is one simulated fabric.
type Demo struct {
	dump      *topology.Dump
	fabric    *topology.Fabric
	options   Options
	simulator *simulator.Simulator
	// unsentPeers are reports on connections that fell due before nextPeerReport.
	unsentPeers    []simulator.Datagram
	nextPeerReport time.Time
	// sentUntil is how far the simulator has come.
	sentUntil time.Time
}

// New prepares a demo of the dump, or of a made-up fat tree if dump is nil.
func New(dump *topology.Dump, options Options) (*Demo, error) {
	if dump == nil {
		var err error
		if dump, err = topology.ReadDump("fat tree", strings.NewReader(OwnDump())); err != nil {
			return nil, err
		}
	}
	fabric, problems := dump.Build(nil, nil)
	if err := topology.Refusal(problems); err != nil {
		return nil, err
	}
	if len(fabric.Links) == 0 {
		return nil, errors.New("the dump has no links to put traffic on")
	}
	return &Demo{dump: dump, fabric: fabric, options: options}, nil
}

// OwnDump returns the dump of the fabric that a demo makes up.
func OwnDump() string { return defaultFabric.Dump() }

// Counts returns the fabric's size.
func (d *Demo) Counts() topology.Counts { return d.fabric.Count() }

// StoreHistory loads the topology, and sends the past hour, or what is missing of it, through Kafka.
// It returns when a worker has stored it.
func (d *Demo) StoreHistory(ctx context.Context, client *clients.KafkaClient, db *store.Store, log *zap.Logger, messages io.Writer) error {
	return d.StoreHistoryInSteps(ctx, client, db, log, messages, 0, nil)
}

// StoreHistoryInSteps is StoreHistory, and calls pause after the first few polls and then at every step. The database then has
// all that was sent up to that time, and nothing later. It does not pause in the last minutes, or on a large fabric.
func (d *Demo) StoreHistoryInSteps(
	ctx context.Context, client *clients.KafkaClient, db *store.Store, log *zap.Logger, messages io.Writer, step time.Duration, pause func(at time.Time) error,
) error {
	start, err := d.start(ctx, client, db)
	if err != nil {
		return err
	}
	d.simulator = simulator.New(d.simulation(start))
	if err := errors.Join(d.storeTopology(ctx, db, start), d.storeJobs(ctx, db)); err != nil {
		return err
	}

	feeder := replay.NewFeeder(client, d.options.Fabric, log)
	progress := terminal.NewProgress(messages, "Sending "+terminal.Age(time.Since(start))+" of history through Kafka", int64(time.Since(start)))
	defer progress.Done()
	send := func(datagram simulator.Datagram) error {
		progress.Set(int64(datagram.Arrival.Sub(start)))
		return feeder.Add(ctx, datagram.Payload, datagram.Agent, datagram.Arrival)
	}
	for at := start.Add(firstPause); step > 0 && !d.isLarge() && time.Since(at) > peerHistory; at = at.Add(step) {
		if err := errors.Join(d.simulator.Advance(at, send), feeder.Await(ctx)); err != nil {
			return err
		}
		if err := pause(at); err != nil {
			return err
		}
	}
	// Peers go in their place among the counters, so that the topic stays in the order of time.
	d.nextPeerReport = slices.MaxFunc([]time.Time{start, time.Now().Add(-peerHistory)}, time.Time.Compare).Add(time.Minute).Truncate(time.Minute)
	for d.nextPeerReport.Before(time.Now()) && !d.isLarge() {
		at := d.nextPeerReport.Add(time.Millisecond)
		if err := errors.Join(d.simulator.Advance(at, send), d.reportPeers(at, math.MaxInt, send)); err != nil {
			return err
		}
	}
	// The second pass is for the time that the first took.
	for range 2 {
		d.sentUntil = time.Now().Round(0) // By the wall clock, which also counts the time that a laptop sleeps.
		if err := d.simulator.Advance(d.sentUntil, send); err != nil {
			return err
		}
	}
	return feeder.Await(ctx)
}

func (d *Demo) storeTopology(ctx context.Context, db *store.Store, from time.Time) (err error) {
	update := topology.Update{FabricName: d.options.Fabric, ValidFrom: from, Dump: d.dump, Force: true}
	if update.Agents, err = topology.ReadAgentMap("agents", strings.NewReader(d.simulator.AgentMap())); err != nil {
		return err
	}
	if d.fabric.Count().Switches > 0 && !d.isLarge() {
		update.Routes = &topology.Routes{}
		if err := update.Routes.Read("tables", strings.NewReader(d.simulator.Tables())); err != nil {
			return err
		}
	}
	update.Adaptive = new(d.isLarge())
	if _, err := db.LoadTopology(ctx, update); err != nil {
		return err
	}
	broadcast := topology.MulticastGroup{MGID: netip.MustParseAddr("ff12:401b:ffff::ffff:ffff"), MTU: 2048}
	return db.SetMulticastGroups(ctx, d.options.Fabric, []topology.MulticastGroup{broadcast})
}

// storeJobs says that the simulated jobs are still running.
func (d *Demo) storeJobs(ctx context.Context, db *store.Store) error {
	list, err := jobs.Reader{Zone: time.UTC}.Read("jobs", strings.NewReader(d.simulator.Sacct()))
	// Every demo uses the same job ids, and maybe the same hosts. A cluster named after its fabric keeps them apart.
	for i := range list {
		list[i].Cluster = d.options.Fabric
	}
	if err == nil {
		_, err = db.LoadJobs(ctx, list, time.Now())
	}
	return err
}

// Simulator returns what knows the truth, once StoreHistory has begun.
func (d *Demo) Simulator() *simulator.Simulator { return d.simulator }

// Contended names the switches of the segment that two jobs contend for, or nil if the fabric has no room for that.
func (d *Demo) Contended() []string {
	for _, link := range d.fabric.Links {
		for _, ends := range link.Directions() {
			if slices.Contains(d.simulator.Contended(), ends[0]) {
				return []string{d.typeable(ends[0].Node), d.typeable(ends[1].Node)}
			}
		}
	}
	return nil
}

// Jammer returns the job whose incast makes others wait, or "" if the demo has none.
func (d *Demo) Jammer() string {
	if jobs := d.simulator.JamJobs(); len(jobs) > 0 {
		return jobs[0]
	}
	return ""
}

// typeable returns a node's name if that is clear and safe to print, or else its GUID.
func (d *Demo) typeable(guid topology.GUID) string {
	name := d.fabric.Node(guid).Name
	if _, err := d.fabric.FindPlace(name); err != nil || terminal.Safe(name) != name || strings.HasPrefix(name, "-") {
		return guid.String()
	}
	return name
}

func (d *Demo) isLarge() bool { return len(d.fabric.Links) > largeFabricLinks }

// AttributedHistory is how much of the history is worth waiting for before the first answer.
func (d *Demo) AttributedHistory() time.Duration {
	if d.isLarge() {
		return 2 * time.Minute
	}
	return history
}

// start is an hour ago, or just after what an earlier demo left in the database.
func (d *Demo) start(ctx context.Context, client *clients.KafkaClient, db *store.Store) (time.Time, error) {
	if err := replay.AwaitStored(ctx, client); err != nil {
		return time.Time{}, err
	}
	newest, err := store.Value[time.Time](ctx, db, "SELECT max(time) FROM port_samples WHERE fabric = @fabric", store.Params{"fabric": d.options.Fabric})
	if time.Since(newest) < history {
		return newest.Add(time.Second), err
	}
	return time.Now().Add(-history).Truncate(time.Millisecond), err
}

func (d *Demo) simulation(start time.Time) simulator.Config {
	config := simulator.Config{
		Fabric: d.fabric, Seed: d.options.Seed, Start: start, Poll: 10 * time.Second,
		Poller: &simulator.Poller{Fabric: d.options.Fabric}, Faults: simulator.Faults{Loss: 0.002}, Contention: true,
		Physical: &simulator.Physical{Every: 5 * time.Minute, Registers: true},
		// Samples begin late, so that the earlier minutes show estimates.
		Sampling: simulator.Sampling{AtHosts: 1 << 21, From: time.Now().Add(-15 * time.Minute)},
	}
	if d.isLarge() {
		config.Poll, config.Faults.Loss, config.Sampling, config.Adaptive = time.Minute, 0, simulator.Sampling{}, true
	}
	if !d.options.Healthy {
		config.Faults.PlantWithPhysical(d.fabric, time.Now())
		if !d.isLarge() {
			config.Jams = []simulator.Jam{{Kind: simulator.Incast, Remote: true}}
		}
	}
	return config
}

// RunLive sends sFlow to a receiver in real time, and keeps the jobs running, until ctx ends.
// StoreHistory must come first.
func (d *Demo) RunLive(ctx context.Context, receiver string, db *store.Store, log *zap.Logger) error {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", receiver)
	if err != nil {
		return err
	}
	defer conn.Close()
	send := func(datagram simulator.Datagram) error {
		_, err := conn.Write(datagram.Payload)
		return err
	}
	// A minute's reports on peers, or the polls that fell due while the history was attributed, would overflow the receiver's buffer if sent at once.
	const peerReportsAtOnce, timeAtOnce = 8, 250 * time.Millisecond
	for jobsAt := time.Now(); timing.Sleep(ctx, 20*time.Millisecond); {
		d.sentUntil = d.sentUntil.Add(min(time.Since(d.sentUntil), timeAtOnce))
		err := errors.Join(d.simulator.Advance(d.sentUntil, send), d.reportPeers(time.Now(), peerReportsAtOnce, send))
		if err == nil && time.Since(jobsAt) > 10*time.Minute {
			jobsAt, err = time.Now(), d.storeJobs(ctx, db)
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot feed the installation; will go on", zap.Error(err))
			timing.Sleep(ctx, time.Second)
		}
	}
	return nil
}
