package sink

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// attemptTimeout stops a worker that was frozen from sending rows whose token has been forgotten.
const attemptTimeout = time.Minute

// flush plans the open batch, stores it, and opens the next.
func (p *partition) flush(ctx context.Context) error {
	p.plan.Token, p.plan.Parts = rand.Uint64(), p.noteDays()
	err := p.retry(ctx, func(ctx context.Context) (err error) {
		p.plan.LastSnapshot, err = p.catalog.latest(ctx)
		return err
	})
	if err == nil {
		err = p.deliver(ctx, p.plan, false, true)
	}
	if err != nil {
		return err
	}
	p.metrics.countSamples(&p.open)
	p.metrics.ports.WithLabelValues(p.label).Set(float64(p.tracker.Ports()))
	if refused := p.open.Tally[counters.TooManyAgents] + p.open.Tally[counters.TooManyPorts]; refused > 0 && time.Since(p.warnedAt) > time.Minute {
		p.warnedAt = time.Now()
		p.log.Warn("refusing new agents or ports past --max-agents or --max-ports; known ones carry on",
			zap.Uint64("samples", refused), zap.Int("ports", p.tracker.Ports()))
	}
	if p.stored = p.plan.Position; p.plan.RollsUp {
		wait := p.config.RollupWait
		if late := time.Since(p.rollUpAt); late > 0 {
			p.rollUpAt = p.rollUpAt.Add(late.Truncate(wait) + wait)
		}
	}
	p.begin(p.stored.ToOffset, false)
	return nil
}

// deliver stores the open batch under a plan. Repeat says that some of it may be stored already,
// and faithful that it is the very batch that was planned.
func (p *partition) deliver(ctx context.Context, plan store.Plan, repeat, faithful bool) error {
	added := false
	err := p.retry(ctx, func(ctx context.Context) error {
		if err := p.ledger.Claim(ctx, plan); err != nil {
			return err
		}
		remembered := true
		if repeat {
			var err error
			if remembered, err = p.ledger.TokenRemembered(ctx, plan); err != nil {
				return err
			}
		}
		if !remembered {
			p.incident(retryTooOld, "a batch is older than the deduplication window; sending it only to the tables that show none of it",
				zap.Int64("from_offset", plan.FromOffset), zap.Int64("to_offset", plan.ToOffset))
		}
		check := repeat && faithful
		repeat = true
		return p.withRows(ctx, plan, func(rows *schema.Rows) (err error) {
			if !added {
				added = true
				p.pending.Add(rows.Samples)
			}
			if plan.RollsUp {
				p.pending.Fill(rows)
				defer func() { rows.Minutes, rows.Hours = nil, nil }()
			}
			started := time.Now()
			if remembered {
				err = p.ledger.InsertRows(ctx, plan, rows)
			}
			if err == nil && check {
				err = p.ledger.CompleteRows(ctx, plan, rows)
			}
			if err == nil {
				p.metrics.countRows(rows, time.Since(started))
			}
			return err
		})
	})
	if err == nil && plan.RollsUp {
		p.dropPending()
	}
	return err
}

func (p *partition) dropPending() {
	p.pending.Reset()
	clear(p.pendingDays)
}

// withRows builds the open batch's rows for send.
func (p *partition) withRows(ctx context.Context, plan store.Plan, send func(*schema.Rows) error) error {
	history, err := p.catalog.history(ctx, plan.LastSnapshot)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case builder := <-p.builders:
		defer func() { p.builders <- builder }()
		rows, err := builder.Build(&p.open, history, p.catalog.topologies(ctx))
		if err != nil {
			return err
		}
		return send(rows)
	}
}

// retry calls attempt until it succeeds, the partition has moved on, or ctx ends.
func (p *partition) retry(ctx context.Context, attempt func(context.Context) error) error {
	for backoff := (timing.Backoff{}); ; {
		limited, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := attempt(limited)
		cancel()
		if err == nil || errors.Is(err, store.ErrSuperseded) || ctx.Err() != nil {
			return err
		}
		p.metrics.insertErrors.Inc()
		p.log.Warn("cannot store a batch; will retry", zap.Error(err))
		if !backoff.Wait(ctx) {
			return err
		}
	}
}

// noteDays adds the open batch's days to the pending ones. Their number bounds the parts that a batch
// adds to a table, none being partitioned more finely.
func (p *partition) noteDays() uint32 {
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
	return uint32(max(1, len(p.pendingDays)))
}
