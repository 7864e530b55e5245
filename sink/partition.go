package sink

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	idleFetchWait = 500 * time.Millisecond
	// heldWait is how often a partition that a newer message or plan holds up says so.
	heldWait = 30 * time.Second
)

// partition reads and stores one Kafka partition. It reads nothing while a batch is being stored,
// so an absent ClickHouse leaves the backlog in Kafka.
type partition struct {
	*Worker
	id         int
	label      string
	log        *zap.Logger
	reader     *clients.PartitionReader
	ledger     store.Ledger
	shard      *shard
	generation *kafka.Generation
	// committed is the group's offset. It is there for people and for lag monitors.
	committed int64

	tracker *counters.Tracker
	// stored is the last batch that is wholly in ClickHouse.
	stored store.Position
	// open is the batch that is being filled, and plan says how far it reaches.
	open     counters.Batch
	plan     store.Plan
	dueAt    time.Time
	datagram schema.Datagram

	// pending is what is in the raw table and not yet in the rollups, on the days in pendingDays.
	pending     enrich.Rollup
	pendingDays map[int64]bool
	rollUpAt    time.Time

	checkpointed   uint64
	checkpointedAt time.Time
	warnedAt       time.Time
	failing        bool
}

func newPartition(w *Worker, generation *kafka.Generation, assignment kafka.PartitionAssignment) *partition {
	return &partition{
		Worker: w, id: assignment.ID, label: strconv.Itoa(assignment.ID), log: w.log.With(zap.Int("partition", assignment.ID)),
		ledger:     w.store.Ledger(w.kafka.Topic, assignment.ID),
		generation: generation, committed: assignment.Offset, pendingDays: map[int64]bool{},
		// Partitions take turns, so that their rollups do not all hold up the raw rows at once.
		rollUpAt: time.Now().Add(w.config.RollupWait * time.Duration(1+assignment.ID*5%8) / 8),
	}
}

// run works until owned ends. After any error it starts again from what ClickHouse has.
func (p *partition) run(owned context.Context) {
	defer p.metrics.forgetPartition(p.label)
	defer p.setFailing(false)
	draining, cancel := timing.Draining(owned, drainTimeout)
	defer cancel()
	// When owned ends, its error is kafka.ErrGenerationEnded. Other packages expect context.Canceled, as reading gives.
	reading, stop := context.WithCancel(draining)
	defer stop()
	defer context.AfterFunc(owned, stop)()

	var backoff timing.Backoff
	for {
		err := p.resume(reading)
		if err == nil {
			p.setFailing(false)
			resumedAt := p.stored
			err = p.consume(reading, draining)
			if p.stored != resumedAt {
				backoff = timing.Backoff{}
			}
		}
		// Neither another worker's progress nor a log with nothing new keeps a row from being stored.
		p.setFailing(!errors.Is(err, store.ErrSuperseded) && !errors.Is(err, errLogBehind))
		switch {
		case reading.Err() != nil:
			return
		case errors.Is(err, schema.ErrNewerRecord):
			p.incident(newerMessage, "holding this partition until a newer worker takes it; upgrade workers before receivers", zap.Error(err))
			timing.Sleep(reading, heldWait)
		case errors.Is(err, errNewerPlan):
			p.incident(newerPlan, "holding this partition until a newer worker takes it; finish the upgrade of the workers", zap.Error(err))
			timing.Sleep(reading, heldWait)
		case errors.Is(err, store.ErrSuperseded):
			p.log.Info("resuming from another worker's progress")
		default:
			p.log.Warn("cannot go on; will resume", zap.Error(err))
		}
		if !backoff.Wait(reading) {
			return
		}
	}
}

// setFailing keeps the worker's count of the partitions that fail.
func (p *partition) setFailing(failing bool) {
	switch {
	case failing && !p.failing:
		p.failingPartitions.Add(1)
	case !failing && p.failing:
		p.failingPartitions.Add(-1)
	}
	p.failing = failing
}

// consume stores batches until reading ends or fails, and leaves a checkpoint.
func (p *partition) consume(reading, draining context.Context) error {
	defer p.shard.rounds.forget(p)
	for {
		p.commit()
		readErr := p.fill(reading)
		idle := p.plan.ToOffset == p.plan.FromOffset
		p.plan.RollsUp = idle || readErr != nil || p.rollupIsDue()
		if !idle || p.pending.Len() > 0 {
			if err := p.flush(draining); err != nil {
				return err
			}
		}
		if p.pending.Len() == 0 && (readErr != nil || time.Since(p.checkpointedAt) >= p.config.CheckpointEvery) {
			p.checkpoint(draining)
		}
		if readErr != nil {
			p.commit()
			return readErr
		}
	}
}

// rollupIsDue reports whether it is time to store the pending rollups, or whether they have grown too large.
// They grow quickly in a backlog, in which many minutes are read in a few seconds.
func (p *partition) rollupIsDue() bool {
	const rowsForTwoMinutes = 4
	return time.Now().After(p.rollUpAt) || p.pending.Len() > max(p.config.BatchRows, rowsForTwoMinutes*p.tracker.Ports())
}

// begin opens the batch after the stored one, at an offset.
func (p *partition) begin(offset int64) {
	p.plan = store.Plan{
		Position:   store.Position{Number: p.stored.Number + 1, ToOffset: offset, LastChecksum: p.stored.LastChecksum, LastUnixMs: p.stored.LastUnixMs},
		FromOffset: offset, Version: p.version(),
		MaxGapMs:  p.config.Counters.MaxGap.Milliseconds(),
		MaxAgents: uint32(p.config.Counters.MaxAgents), MaxPorts: uint32(p.config.Counters.MaxPorts),
	}
	p.tracker.Settings = p.config.Counters
	p.open.Reset()
}

// beginWithoutBaselines is begin for a batch that cannot follow on from earlier samples.
func (p *partition) beginWithoutBaselines(offset int64) {
	p.tracker = counters.NewTracker(p.config.Counters)
	p.begin(offset)
	p.plan.Fresh = true
}

// commit moves the group's offset up to the messages that are in every table, rollups included.
// No worker resumes from that offset, so a failure is only logged, and the next call tries again.
func (p *partition) commit() {
	offset := p.plan.FromOffset
	if offset == p.committed || p.pending.Len() > 0 {
		return
	}
	if err := p.generation.CommitOffsets(map[string]map[int]int64{p.kafka.Topic: {p.id: offset}}); err != nil {
		p.log.Info("cannot commit the group's offset; its lag will read too high for now", zap.Error(err))
		return
	}
	p.committed = offset
}

// checkpoint saves the baselines. The caller makes sure that the open batch is empty and no rollup is pending.
// A failure is only logged: the next owner then starts from an older checkpoint, and reads more again.
func (p *partition) checkpoint(ctx context.Context) {
	p.checkpointedAt = time.Now()
	if p.checkpointed == p.stored.Number || p.plan.Fresh {
		return
	}
	p.shard.checkpointing.Lock()
	defer p.shard.checkpointing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	state, err := p.tracker.Checkpoint()
	if err == nil {
		err = p.ledger.SaveCheckpoint(ctx, p.stored, state)
	}
	if err != nil {
		p.metrics.insertErrors.Inc()
		p.log.Warn("cannot store a checkpoint", zap.Error(err))
		return
	}
	p.checkpointed = p.stored.Number
}
