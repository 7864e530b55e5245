package chaos_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

const (
	partitions = 4
	fabricName = "chaos"
)

var tree = simulator.FatTree{Leaves: 6, Spines: 3, HostsPerLeaf: 6, Cables: 2, Rate: "4xHDR"}

// rig is an installation whose every connection to a server goes through a proxy with a trap.
type rig struct {
	*teststack.Pipeline
	t          *testing.T
	seed       uint64
	random     *rand.Rand
	kafka      brokers
	clickHouse *teststack.ClickHouse
	trap       trap
	simulator  *simulator.Simulator
	started    time.Time

	// bootstrap is what the next receiver or worker gets as --kafka.
	bootstrap   []string
	receivers   [2]receiver
	workers     [3]worker
	workerFlags []string
	// workerLogs has those of the workers that have gone too.
	workerLogs []*teststack.Output

	// acknowledged is what receivers that have gone had last said that Kafka took.
	acknowledged    float64
	outages         map[string]int
	changes         int
	slowestRecovery time.Duration
}

type receiver struct {
	*teststack.Process
	address string
}

type worker struct {
	*teststack.Process
	databaseProxy string
}

func newRig(t *testing.T, startBrokers brokerStarter, seed uint64, workerFlags ...string) *rig {
	t.Helper()
	r := &rig{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 1)), outages: map[string]int{}, workerFlags: workerFlags}
	r.kafka = startBrokers(t, r.trap.watchKafka)
	for _, proxy := range r.kafka.proxies {
		r.bootstrap = append(r.bootstrap, proxy.Address)
	}
	r.clickHouse = teststack.StartClickHouse(t, "")
	r.Pipeline = teststack.Open(t, r.kafka.settings, r.clickHouse.Settings)
	r.createTopicAndTables()

	for i := range r.receivers {
		r.receivers[i].address = "127.0.0.1:0"
		r.startReceiver(i)
		r.receivers[i].address = r.receivers[i].SFlowAddress()
	}
	for i := range r.workers {
		r.workers[i].databaseProxy = teststack.StartProxy(t, r.clickHouse.Settings.Addresses[0], r.trap.watchClickHouse(i)).Address
		r.startWorker(i)
	}

	// The simulator starts last, since samples that wait for a slow start would come late.
	r.started = time.Now().Truncate(time.Millisecond)
	config := simulator.Config{Fabric: teststack.Fabric(t, tree.Dump()), Seed: seed, Start: r.started, Poll: time.Second}
	config.Faults = simulator.Faults{Loss: 0.02, Repeat: 0.02, Late: 0.02, MaxDelay: 100 * time.Millisecond}
	config.Sampling.AtSwitches = 1 << 21
	for _, link := range config.Fabric.Links {
		config.Faults.Errors = append(config.Faults.Errors, simulator.Errors{Port: link.B.Port, Counter: schema.PortRcvErrors, From: r.started, PerSecond: 1.5})
	}
	r.simulator = simulator.New(config)
	r.Load(fabricName, tree.Dump(), r.simulator.AgentMap(), r.started)
	return r
}

// createTopicAndTables leaves the number of replicas to migrate, and waits until every broker has one of each partition.
func (r *rig) createTopicAndTables() {
	teststack.Eventually(r.t, "every broker is known", func() bool {
		cluster, err := r.Kafka.Metadata(r.t.Context(), &kafka.MetadataRequest{})
		return err == nil && len(cluster.Brokers) == len(r.kafka.proxies)
	})
	teststack.Ibscope(r.t, "migrate", fmt.Sprint("--partitions=", partitions)).With(r.Flags("kafka", "clickhouse")...).Succeeds()
	r.awaitReplicas()
}

// flags reach the servers through the proxies.
func (r *rig) flags(databaseProxy string, servers ...string) []string {
	proxied := *r.Pipeline
	proxied.KafkaSettings.Brokers, proxied.ClickHouseSettings.Addresses = r.bootstrap, []string{databaseProxy}
	return append(proxied.Flags(servers...), "--http=127.0.0.1:0")
}

func (r *rig) startReceiver(i int) {
	r.receivers[i].Process = teststack.Ibscope(r.t, "ingest", "--fabric", fabricName, "--listen", r.receivers[i].address).With(r.flags("", "kafka")...).Launch()
	r.receivers[i].HTTPAddress()
}

func (r *rig) startWorker(i int) {
	r.workers[i].Process = teststack.Ibscope(r.t, "worker", "--batch-wait=600ms", "--rollup-wait=1500ms", "--checkpoint-every=4s").
		With(r.flags(r.workers[i].databaseProxy, "kafka", "clickhouse")...).With(r.workerFlags...).Launch()
	r.workers[i].HTTPAddress()
	r.workerLogs = append(r.workerLogs, &r.workers[i].Err)
}

// assertNoIncident holds because no fault takes a message out of Kafka, or a plan out of ClickHouse.
func (r *rig) assertNoIncident() {
	for _, log := range r.workerLogs {
		assert.Empty(r.t, regexp.MustCompile(`.*"incident":"(log_replaced|offsets_lost|plans_expired)".*`).FindString(log.String()))
	}
}

func (r *rig) noteAcknowledged(i int) {
	r.acknowledged += teststack.Metric(r.t, r.receivers[i], "ibscope_receiver_sent_datagrams_total")
}

func (r *rig) stopReceivers() float64 {
	for i := range r.receivers {
		r.noteAcknowledged(i)
		r.receivers[i].Stop()
	}
	return r.acknowledged
}

// startTraffic sends each datagram to either receiver, so that one port's samples overtake each other.
func (r *rig) startTraffic() (stop func()) {
	conn, err := new(net.ListenConfig).ListenPacket(r.t.Context(), "udp", "127.0.0.1:0")
	require.NoError(r.t, err)
	var targets [len(r.receivers)]*net.UDPAddr
	for i := range targets {
		targets[i], err = net.ResolveUDPAddr("udp", r.receivers[i].address)
		require.NoError(r.t, err)
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		defer conn.Close()
		for random := rand.New(rand.NewPCG(r.seed, 2)); timing.Sleep(ctx, 20*time.Millisecond); {
			assert.NoError(r.t, r.simulator.Advance(time.Now(), func(d simulator.Datagram) error {
				_, err := conn.WriteTo(d.Payload, targets[random.IntN(len(targets))])
				return err
			}))
		}
	})
	r.t.Cleanup(sending.Wait)
	return func() {
		cancel()
		sending.Wait()
	}
}

// loadOtherRate stores a snapshot that would give every row of the run another capacity.
func (r *rig) loadOtherRate() {
	r.changes++
	rate := fmt.Sprintf("%dxNDR", 4+r.changes%200)
	require.NotNil(r.t, r.Load(fabricName, strings.ReplaceAll(tree.Dump(), tree.Rate, rate), "", r.started).Snapshot)
}
