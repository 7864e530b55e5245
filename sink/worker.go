// Package sink consumes datagrams from Kafka, enriches them, and stores the rows exactly once.
//
// ClickHouse, not Kafka, records how far each partition has come. Before a batch's rows, a worker
// stores its plan, and of rival plans with one number only the first is kept. The plan fixes the
// rows and their deduplication token, so whoever takes the partition over can build the last batch
// again and send it again, to no effect on the tables that have it.
package sink

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	// sessionTimeout is how long a dead worker's partitions stand still.
	sessionTimeout = 10 * time.Second
	// drainTimeout is how long a partition that is given up may take to store what it has read.
	drainTimeout = 8 * time.Second
	// concurrentInserts bounds the memory for rows, however many partitions a worker has.
	concurrentInserts = 3
)

// Config is a Worker's settings.
type Config struct {
	Counters counters.Settings
	// A partition's batch is stored when it has BatchRows rows, or is BatchWait old.
	BatchRows int
	BatchWait time.Duration
	// RollupWait is how long a busy partition adds up minutes and hours before it stores them.
	// Storing them with every batch would cost several times what the raw rows do.
	RollupWait time.Duration
	// CheckpointEvery bounds how much a new owner of a partition has to read again.
	CheckpointEvery time.Duration
}

// DefaultConfig returns the settings that suit most sites.
func DefaultConfig() Config {
	return Config{Counters: counters.DefaultSettings(), BatchRows: 50_000, BatchWait: 1500 * time.Millisecond, RollupWait: 30 * time.Second, CheckpointEvery: time.Minute}
}

func (c Config) check() error {
	if c.Counters.MaxGap < time.Second || c.Counters.MaxGap > 24*time.Hour {
		return errors.New("the longest gap must be from 1s to 24h")
	}
	if min(c.BatchRows, c.Counters.MaxAgents, c.Counters.MaxPorts) < 1 || min(c.BatchWait, c.RollupWait, c.CheckpointEvery) <= 0 {
		return errors.New("a worker's limits, batch size and times must be above zero")
	}
	return nil
}

// Worker is one member of the consumer group.
type Worker struct {
	config   Config
	kafka    *clients.KafkaClient
	store    *store.Store
	catalog  *catalog
	builders chan *enrich.RowBuilder
	metrics  *metrics
	log      *zap.Logger
	joined   atomic.Bool
	// checkpointing keeps the copies of baselines in memory to one partition's.
	checkpointing sync.Mutex
}

// NewWorker returns a Worker that has not joined its group yet.
func NewWorker(config Config, client *clients.KafkaClient, db *store.Store, log *zap.Logger, registry prometheus.Registerer) (*Worker, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	w := &Worker{
		config: config, kafka: client, store: db, catalog: newCatalog(db, log),
		builders: make(chan *enrich.RowBuilder, concurrentInserts), metrics: newMetrics(registry), log: log,
	}
	for range concurrentInserts {
		w.builders <- &enrich.RowBuilder{}
	}
	return w, nil
}

// Ready reports whether the worker has found both servers in order and joined its group.
// It stays true through rebalances and outages, which the worker rides out by itself.
func (w *Worker) Ready() bool { return w.joined.Load() }

// Run works until ctx ends, then stores what it has read and leaves the group.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.awaitServers(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: w.kafka.Group, Brokers: w.kafka.Brokers, Dialer: w.kafka.Dialer, Topics: []string{w.kafka.Topic},
		SessionTimeout: sessionTimeout, HeartbeatInterval: time.Second, RebalanceTimeout: 2 * drainTimeout,
		JoinGroupBackoff: time.Second, WatchPartitionChanges: true, StartOffset: kafka.FirstOffset,
	})
	if err != nil {
		return fmt.Errorf("joining group %s: %w", w.kafka.Group, err)
	}
	var partitions sync.WaitGroup
	for ctx.Err() == nil {
		generation, err := group.Next(ctx)
		if err != nil {
			if ctx.Err() == nil {
				w.log.Warn("cannot join the consumer group; will retry", zap.Error(err))
			}
			continue
		}
		w.joined.Store(true)
		assignments := generation.Assignments[w.kafka.Topic]
		w.log.Info("joined the consumer group", zap.Int32("generation", generation.ID), zap.Int("partitions", len(assignments)))
		for _, assignment := range assignments {
			partitions.Add(1)
			generation.Start(func(owned context.Context) {
				defer partitions.Done()
				newPartition(w, generation, assignment).run(owned)
			})
		}
	}
	w.joined.Store(false)
	err = group.Close()
	partitions.Wait()
	return err
}

// awaitServers waits for the schema and the topic. Joining before the topic exists can hang for good.
func (w *Worker) awaitServers(ctx context.Context) error {
	for backoff := (timing.Backoff{}); ; {
		err := w.store.CheckSchema(ctx)
		if err == nil {
			_, err = w.kafka.Partitions(ctx)
		}
		if err == nil || errors.Is(err, store.ErrSchemaTooNew) {
			return err
		}
		if ctx.Err() == nil {
			w.log.Warn("waiting for the servers", zap.Error(err))
		}
		if !backoff.Wait(ctx) {
			return nil
		}
	}
}
