package teststack

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded/replay"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink"
	"github.com/ibscope/ibscope/sink/store"
)

// Patience is how long a test waits for what should take a moment. It is no measure of speed.
const Patience = 90 * time.Second

var pipelines atomic.Int32

// Pipeline is a database and a topic that one test has to itself.
type Pipeline struct {
	TB                 testing.TB
	KafkaSettings      clients.Kafka
	ClickHouseSettings clients.ClickHouse
	Kafka              *clients.KafkaClient
	Store              *store.Store
	// runningViews are the views as they were before StopClock.
	runningViews []string
}

// Unmigrated returns a Pipeline in the embedded stack whose database and topic do not exist yet.
func Unmigrated(tb testing.TB) *Pipeline {
	tb.Helper()
	require.NoError(tb, joinStack())
	p := Open(tb, sharedStack.Kafka, sharedStack.ClickHouse)
	database := p.ClickHouseSettings.Database
	tb.Cleanup(func() { assert.NoError(tb, dropSharedDatabase(database)) })
	return p
}

// dropSharedDatabase ends the merges and upkeep of a finished test's tables, which would slow every later test.
func dropSharedDatabase(name string) error {
	conn, err := sharedStack.ClickHouse.Open()
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(context.Background(), "DROP DATABASE IF EXISTS "+name), conn.Close())
}

// New returns a Pipeline in the embedded stack that is ready for a worker.
func New(tb testing.TB) *Pipeline {
	tb.Helper()
	return Unmigrated(tb).Migrate(2)
}

// Open returns a Pipeline with new names on any servers.
func Open(tb testing.TB, brokers clients.Kafka, clickHouse clients.ClickHouse) *Pipeline {
	tb.Helper()
	name := fmt.Sprintf("test%d", pipelines.Add(1))
	brokers.Topic, brokers.Group, clickHouse.Database = name, name, name
	p := &Pipeline{TB: tb, KafkaSettings: brokers, ClickHouseSettings: clickHouse}
	var err error
	p.Kafka, err = brokers.Open()
	require.NoError(tb, err)
	tb.Cleanup(p.Kafka.Close)
	p.Store, err = store.Open(clickHouse)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, p.Store.Close()) })
	return p
}

// Migrate creates the database and the topic.
func (p *Pipeline) Migrate(partitions int) *Pipeline {
	p.TB.Helper()
	_, err := p.Store.Migrate(p.TB.Context(), schema.Cluster{}, store.Retention{})
	require.NoError(p.TB, err)
	p.CreateTopic(partitions)
	return p
}

// CreateTopic returns once every partition has a leader.
func (p *Pipeline) CreateTopic(partitions int) {
	p.TB.Helper()
	Eventually(p.TB, "the topic is there", func() bool {
		_, createErr := p.Kafka.EnsureTopic(p.TB.Context(), clients.TopicSettings{Partitions: partitions, Replicas: 1})
		progress, err := p.Kafka.Progress(p.TB.Context())
		return createErr == nil && err == nil && len(progress) == partitions
	})
}

// Worker is a worker in the test's own process.
type Worker struct {
	Metrics *prometheus.Registry
	Log     *observer.ObservedLogs
	Ready   func() bool
	// Stop returns when it has drained.
	Stop func()
}

// StartWorker runs a worker, with quick batches unless an edit says otherwise.
func (p *Pipeline) StartWorker(edits ...func(*sink.Config)) *Worker {
	p.TB.Helper()
	config := sink.DefaultConfig()
	config.BatchWait = 100 * time.Millisecond
	for _, edit := range edits {
		edit(&config)
	}
	core, logs := observer.New(zap.InfoLevel)
	w := &Worker{Metrics: prometheus.NewRegistry(), Log: logs}
	worker, err := sink.NewWorker(config, p.Kafka, p.Store, zap.New(core), w.Metrics)
	require.NoError(p.TB, err)
	w.Ready = worker.Ready
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(p.TB, worker.Run(ctx)) })
	w.Stop = func() {
		cancel()
		running.Wait()
	}
	p.TB.Cleanup(func() {
		w.Stop()
		if p.TB.Failed() {
			for _, entry := range logs.All()[max(0, logs.Len()-30):] {
				p.TB.Log("worker:", entry.Message, entry.ContextMap())
			}
		}
	})
	return w
}

// Load stores a dump and an agent map, which may be empty.
func (p *Pipeline) Load(fabric, dump, agents string, validFrom time.Time) topology.Proposal {
	p.TB.Helper()
	update := topology.Update{FabricName: fabric, ValidFrom: validFrom}
	var err error
	update.Dump, err = topology.ReadDump("dump", strings.NewReader(dump))
	require.NoError(p.TB, err)
	if agents != "" {
		update.Agents, err = topology.ReadAgentMap("agents", strings.NewReader(agents))
		require.NoError(p.TB, err)
	}
	proposal, err := p.Store.LoadTopology(p.TB.Context(), update)
	require.NoError(p.TB, err)
	return proposal
}

// Send gives Kafka a simulator's datagrams up to a time.
func (p *Pipeline) Send(fabric string, source *simulator.Simulator, until time.Time) {
	p.TB.Helper()
	ctx, cancel := context.WithTimeout(p.TB.Context(), Patience)
	defer cancel()
	feeder := replay.NewFeeder(p.Kafka, fabric, zaptest.NewLogger(p.TB))
	require.NoError(p.TB, source.Advance(until, func(d simulator.Datagram) error { return feeder.Add(ctx, d.Payload, d.Agent, d.Arrival) }))
	require.NoError(p.TB, feeder.Flush(ctx))
}

// Write gives Kafka's first partition a message that is stamped with a time.
func (p *Pipeline) Write(at time.Time, value []byte) {
	p.TB.Helper()
	response, err := p.Kafka.Produce(p.TB.Context(), &kafka.ProduceRequest{
		Topic: p.Kafka.Topic, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(kafka.Record{Time: at, Value: kafka.NewBytes(value)}),
	})
	require.NoError(p.TB, err)
	require.NoError(p.TB, response.Error)
}

// AwaitStored returns once workers have stored all that Kafka holds.
func (p *Pipeline) AwaitStored() {
	p.TB.Helper()
	ctx, cancel := context.WithTimeout(p.TB.Context(), Patience)
	defer cancel()
	Eventually(p.TB, "all is stored", func() bool { return replay.AwaitStored(ctx, p.Kafka) == nil })
}

// Flags returns the command-line flags for the servers: "kafka", "clickhouse" or both.
func (p *Pipeline) Flags(servers ...string) []string {
	k, c := p.KafkaSettings, p.ClickHouseSettings
	all := map[string][]string{
		"kafka": {
			"=" + strings.Join(k.Brokers, ","), "-topic=" + k.Topic, "-group=" + k.Group, "-sasl=" + k.SASL, "-user=" + k.User, "-password=" + k.Password,
		},
		"clickhouse": {"=" + c.Addresses[0], "-database=" + c.Database, "-user=" + c.User, "-password=" + c.Password},
	}
	var flags []string
	for _, server := range servers {
		for _, flag := range all[server] {
			flags = append(flags, "--"+server+flag)
		}
	}
	return flags
}
