package sink

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// attemptTimeout ends each attempt to store a batch. Without it, a worker that was frozen after its claim
// could wake and send rows whose token the tables have since forgotten, which would double them.
const attemptTimeout = time.Minute

// flush plans the open batch, stores it, and opens the next.
func (p *partition) flush(ctx context.Context) error {
	p.noteDays()
	// No table is partitioned more finely than by the day, so each day adds at most one part to it.
	p.plan.Parts = uint32(max(1, len(p.pendingDays)))
	if err := p.storeOpenBatch(ctx); err != nil {
		return err
	}
	p.reportBatch()
	p.stored = p.plan.Position
	if late := time.Since(p.rollUpAt); p.plan.RollsUp && late > 0 {
		// Moving on by whole waits keeps this partition's turn among the others.
		p.rollUpAt = p.rollUpAt.Add(late.Truncate(p.config.RollupWait) + p.config.RollupWait)
	}
	p.begin(p.stored.ToOffset)
	return nil
}

// storeOpenBatch tries once together with other partitions, and from then on alone.
func (p *partition) storeOpenBatch(ctx context.Context) error {
	var d delivery
	err := p.retry(ctx, p.markStart)
	if err == nil && p.plan.Version >= store.CompactPlanVersion {
		p.shard.rounds.store(ctx, member{p, &d})
	}
	p.shard.rounds.forget(p)
	if err == nil && d.plan.Number == 0 {
		err = p.retry(ctx, func(ctx context.Context) (err error) {
			d.plan = p.plan
			d.plan.Token = rand.Uint64()
			d.plan.LastSnapshot, err = p.catalog.latest(ctx)
			return err
		})
	}
	if err != nil {
		return err
	}
	return p.deliver(ctx, d)
}

// markStart saves a checkpoint before a partition's first batch. Plans expire, and this does not.
// Without it, a partition whose first plans are gone would look new.
func (p *partition) markStart(ctx context.Context) error {
	if p.plan.Number > 1 {
		return nil
	}
	return p.ledger.SaveCheckpoint(ctx, store.Position{ToOffset: p.plan.FromOffset, LastUnixMs: time.Now().UnixMilli()}, nil)
}

func (p *partition) reportBatch() {
	p.metrics.countSamples(&p.open)
	p.metrics.ports.WithLabelValues(p.label).Set(float64(p.tracker.Ports()))
	if refused := p.open.Tally[counters.TooManyAgents] + p.open.Tally[counters.TooManyPorts]; refused > 0 && time.Since(p.warnedAt) > time.Minute {
		p.warnedAt = time.Now()
		p.log.Warn("refusing new agents or ports past --max-agents or --max-ports; known ones carry on",
			zap.Uint64("samples", refused), zap.Int("ports", p.tracker.Ports()))
	}
}

// delivery is the state of storing the open batch, which may take several attempts.
type delivery struct {
	// plan is the zero value until the batch has its token and its snapshot.
	plan store.Plan
	// stored says that every table has the batch.
	stored bool
	// maybeStored says that this worker or an earlier one may have stored some of the batch, or used its token, already.
	maybeStored bool
	// inputLost says that messages or plans that the batch depends on are gone. Its rows may then differ
	// from those that were first sent, so not finding them in a table would not show that the batch is missing.
	inputLost bool
	// inPending says that its rows have been added to the pending rollups, which must happen once.
	inPending bool
}

// deliver stores the open batch, and returns nil once every table has it.
func (p *partition) deliver(ctx context.Context, d delivery) (err error) {
	if !d.stored {
		err = p.retry(ctx, func(ctx context.Context) error { return p.attempt(ctx, &d) })
	}
	if err == nil && d.plan.RollsUp {
		p.dropPending()
	}
	return err
}

// attempt claims the plan and inserts its rows. If some may be stored already, it also looks for them in
// each table, and sends what is missing.
func (p *partition) attempt(ctx context.Context, d *delivery) error {
	if err := p.ledger.Claim(ctx, d.plan); err != nil {
		return err
	}
	deduplicates, err := p.tablesDeduplicate(ctx, d)
	if err != nil {
		return err
	}
	lookForRows := d.maybeStored && !d.inputLost
	d.maybeStored = true

	return p.withRows(ctx, d.plan, func(rows *schema.Rows) error {
		p.addRollups(d, rows)
		started := time.Now()
		if deduplicates {
			if err := p.ledger.InsertRows(ctx, d.plan, rows); err != nil {
				return err
			}
		}
		if lookForRows {
			if err := p.ledger.CompleteRows(ctx, d.plan, rows); err != nil {
				return err
			}
		}
		if err := p.noteChanges(ctx, rows); err != nil {
			return err
		}
		p.metrics.countRows(rows, time.Since(started))
		return nil
	})
}

// tablesDeduplicate reports whether the batch can be sent to every table without doubling a row. It cannot
// if so many batches have been stored since its plan that the tables may have forgotten its token.
func (p *partition) tablesDeduplicate(ctx context.Context, d *delivery) (bool, error) {
	if !d.maybeStored {
		return true, nil
	}
	remembered, err := p.ledger.TokenRemembered(ctx, d.plan)
	if err == nil && !remembered {
		p.incident(retryTooOld, "a batch is older than the deduplication window; sending it only to the tables that show none of it",
			zap.Int64("from_offset", d.plan.FromOffset), zap.Int64("to_offset", d.plan.ToOffset))
	}
	return remembered, err
}

func (p *partition) dropPending() {
	p.pending.Reset()
	clear(p.pendingDays)
}

// withRows waits for its turn, and builds the open batch's rows for send.
func (p *partition) withRows(ctx context.Context, plan store.Plan, send func(*schema.Rows) error) error {
	return p.shard.inTurn(ctx, func() error {
		rows, release, err := p.buildRows(ctx, plan)
		if err != nil {
			return err
		}
		defer release()
		return send(rows)
	})
}

var builders = sync.Pool{New: func() any { return new(enrich.RowBuilder) }}

// buildRows returns the open batch's rows, which are valid until release is called. The caller must have a turn.
func (p *partition) buildRows(ctx context.Context, plan store.Plan) (rows *schema.Rows, release func(), err error) {
	history, err := p.catalog.history(ctx, plan.LastSnapshot)
	if err != nil {
		return nil, nil, err
	}
	builder := builders.Get().(*enrich.RowBuilder)
	builder.IgnoresDevices = plan.Version <= ignoresDevicesVersion
	if rows, err = builder.Build(&p.open, history, p.catalog.topologies(ctx)); err != nil {
		return nil, nil, err
	}
	// These rows carry no token, so a retry may have them although the first try did not.
	if p.lacksPhysicalGrants.Load() {
		rows.Physical, rows.Sensors = nil, nil
	}
	if p.lacksPeerGrants.Load() {
		rows.Peers = nil
	}
	return rows, func() {
		rows.Minutes, rows.Hours, rows.Physical, rows.Sensors, rows.Peers = nil, nil, nil, nil, nil // The pool would keep them alive.
		builders.Put(builder)
	}, nil
}

// retry calls attempt until it succeeds, the partition has moved on, or ctx ends.
func (p *partition) retry(ctx context.Context, attempt func(context.Context) error) error {
	for backoff := (timing.Backoff{}); ; {
		limited, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := attempt(limited)
		cancel()
		if err == nil || errors.Is(err, store.ErrSuperseded) || ctx.Err() != nil {
			p.setFailing(false)
			return err
		}
		p.setFailing(true)
		p.metrics.insertErrors.Inc()
		p.log.Warn("cannot store a batch; will retry", zap.Error(err))
		if !backoff.Wait(ctx) {
			return err
		}
	}
}

// noteDays adds the days that the open batch has rows on to pendingDays.
func (p *partition) noteDays() {
	const dayMs = 24 * 60 * 60 * 1000
	last := int64(-1)
	note := func(ms int64) {
		if day := ms / dayMs; day != last {
			p.pendingDays[day], last = true, day
		}
	}
	for i := range p.open.Intervals {
		note(p.open.Intervals[i].StartMs())
		note(p.open.Intervals[i].EndMs)
	}
	for i := range p.open.Packets {
		note(p.open.Packets[i].TimeMs)
	}
}
