package sink

import (
	"context"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// unknownBatches is more than can follow a checkpoint. Leaving out so many numbers keeps
// new batches apart from those whose plans have expired.
const unknownBatches = 1 << 32

// skipStoredMessages is for a checkpoint that has outlived the plans. If its worker crashed, later batches were stored,
// and only the tables still show how far those reached. It opens the next batch past them, and reports whether there were any.
func (p *partition) skipStoredMessages(ctx context.Context, checkpoint store.Checkpoint, first, end int64) (bool, error) {
	from := max(checkpoint.ToOffset, first)
	storedTo, err := p.findStoredEnd(ctx, checkpoint, from, end)
	if err != nil || storedTo == from {
		return false, err
	}
	// Rows that another worker has stored in the meantime have their plans.
	plans, err := p.ledger.PlansFrom(ctx, checkpoint.Number)
	if err == nil && len(plans) > 0 {
		err = store.ErrSuperseded
	}
	if err != nil {
		return false, err
	}
	p.incident(plansExpired, "the plans since the checkpoint have expired; going on past the rows that the tables show, with new baselines",
		zap.Int64("checkpoint_offset", checkpoint.ToOffset), zap.Int64("offset", storedTo))
	p.stored.Number += unknownBatches
	p.beginWithoutBaselines(storedTo)
	return true, nil
}

// findStoredEnd turns messages into rows one by one, and returns the offset after the last that a table has a row of.
func (p *partition) findStoredEnd(ctx context.Context, checkpoint store.Checkpoint, from, end int64) (storedTo int64, err error) {
	var plan store.Plan
	if plan.LastSnapshot, err = p.catalog.latest(ctx); err != nil {
		return 0, err
	}
	if p.tracker, err = counters.RestoreTracker(p.config.Counters, []byte(checkpoint.State)); err != nil {
		return 0, err
	}
	search, storedTo := p.ledger.SearchAfter(checkpoint.Number, p.version()), from
	var rollup enrich.Rollup
	var failure error
	lookFor := func(message clients.Message) {
		p.open.Reset()
		if failure != nil || p.observe(message) != nil {
			return
		}
		failure = p.withRows(ctx, plan, func(rows *schema.Rows) error {
			rollup.Reset()
			rollup.Add(rows.Samples)
			rollup.Fill(rows)
			found, err := search.Finds(ctx, rows)
			if found {
				storedTo = message.Offset + 1
			}
			return err
		})
	}
	const messagesAtOnce = 1000
	for ; from < end && failure == nil && !search.IsOver(); from += messagesAtOnce {
		if err := p.reader.Read(ctx, from, min(end, from+messagesAtOnce), lookFor); err != nil {
			return 0, err
		}
	}
	return storedTo, failure
}
