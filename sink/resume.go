package sink

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// resume rebuilds the baselines from the checkpoint and the plans after it, and sends the last
// planned batch again, since nobody knows whether it arrived.
func (p *partition) resume(ctx context.Context) error {
	if _, _, err := p.kafka.Bounds(ctx, p.id); err != nil {
		return err // No use loading a checkpoint while Kafka is away.
	}
	ledger, err := p.readLedger(ctx)
	if err != nil {
		return err
	}
	// The bounds are read again after the plans. The last owner may have planned a batch in between,
	// which would lie past the earlier end and look like a log that lost its tail.
	first, end, err := p.kafka.Bounds(ctx, p.id)
	if err != nil {
		return err
	}
	p.reader = p.kafka.Reader(p.id)
	p.dropPending()
	p.stored = ledger.last()
	p.checkpointed, p.checkpointedAt = ledger.checkpoint.Number, time.Now()

	replaced, err := p.logWasReplaced(ctx, first, end)
	if err != nil {
		return err
	}
	if replaced {
		return p.resumeInNewLog(ctx, end)
	}
	if ledger.allExpired {
		if skipped, err := p.skipStoredMessages(ctx, ledger.checkpoint, first, end); skipped || err != nil {
			return err
		}
	}
	if p.stored.Number == 0 {
		p.beginWithoutBaselines(first)
		return nil
	}
	return p.resumeFrom(ctx, ledger, first)
}

// ledgerContents is what ClickHouse has of a partition's progress.
type ledgerContents struct {
	checkpoint store.Checkpoint
	// plans lead to now: from the checkpoint, from a fresh start, or from the last plan that has expired.
	plans []store.Plan
	// allExpired says that batches may have followed the checkpoint, of which no plan is left.
	allExpired bool
}

func (l ledgerContents) last() store.Position {
	if len(l.plans) == 0 {
		return l.checkpoint.Position
	}
	return l.plans[len(l.plans)-1].Position
}

// someExpired reports whether plans are missing between the checkpoint and those that are left.
func (l ledgerContents) someExpired() bool {
	return len(l.plans) > 0 && !l.plans[0].Fresh && l.plans[0].Number != l.checkpoint.Number+1
}

func (p *partition) readLedger(ctx context.Context) (l ledgerContents, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	shard, err := p.ledger.Shard(ctx)
	if err != nil {
		return l, err
	}
	p.shard = p.shards.of(shard)
	if l.checkpoint, err = p.ledger.Checkpoint(ctx); err != nil {
		return l, err
	}
	// Plans expire in order. While the checkpoint's own is there, so are all later ones.
	plans, err := p.ledger.PlansFrom(ctx, l.checkpoint.Number)
	if err != nil {
		return l, err
	}
	l.allExpired = len(plans) == 0 && l.checkpoint.Position != store.Position{}
	for _, plan := range plans {
		if plan.Fresh {
			l.plans = nil
		}
		if plan.Number > l.checkpoint.Number {
			l.plans = append(l.plans, plan)
		}
	}
	return l, checkVersions(l.plans)
}

// resumeFrom goes on in the log that was read before. first is the oldest offset that Kafka has.
func (p *partition) resumeFrom(ctx context.Context, ledger ledgerContents, first int64) (err error) {
	if p.tracker, err = counters.RestoreTracker(p.config.Counters, []byte(ledger.checkpoint.State)); err != nil {
		return err
	}
	// needed is the first offset that has to be read again.
	needed := ledger.checkpoint.ToOffset
	if len(ledger.plans) > 0 {
		needed = ledger.plans[0].FromOffset
	}
	inputLost := needed < first || ledger.someExpired()
	switch {
	case needed < first:
		p.incident(offsetsLost, "Kafka's retention took messages that were still needed; traffic in that time may be missing",
			zap.Int64("needed_offset", needed), zap.Int64("first_offset", first))
	case inputLost:
		p.incident(plansExpired, "some plans since the checkpoint have expired; traffic from just before the pause may be missing",
			zap.Int64("checkpoint_offset", ledger.checkpoint.ToOffset), zap.Int64("offset", needed))
	}
	if p.committed < 0 || p.committed > p.stored.ToOffset {
		p.incident(groupOffsetIgnored, "the consumer group's offset is missing or ahead; going on from what ClickHouse has",
			zap.Int64("group_offset", p.committed), zap.Int64("offset", p.stored.ToOffset))
		p.committed = 0
	}
	if inputLost {
		p.checkpointedAt = time.Time{}
	}
	if inputLost && len(ledger.plans) > 0 {
		// Rows were stored since the checkpoint, and its baselines would count them again.
		p.tracker = counters.NewTracker(p.config.Counters)
	}
	if err := p.replay(ctx, ledger.plans, first, inputLost); err != nil {
		return err
	}
	p.begin(max(p.stored.ToOffset, first))
	return nil
}

// replay reads the plans' messages again as they were read then. That rebuilds the baselines, the rollups
// that were pending and the last batch, which it then delivers. first is the oldest offset that Kafka has.
func (p *partition) replay(ctx context.Context, plans []store.Plan, first int64, inputLost bool) error {
	if len(plans) == 0 {
		return nil
	}
	last := len(plans) - 1
	// The batches from firstPending on are not known to be in the rollups.
	firstPending := last
	for firstPending > 0 && !plans[firstPending-1].RollsUp {
		firstPending--
	}
	next := 0
	var failure error
	openNext := func() {
		if next > firstPending {
			failure = cmp.Or(failure, p.addToPending(ctx, plans[next-1]))
		}
		p.reopen(plans[next])
		next++
	}
	err := p.reader.Read(ctx, max(plans[0].FromOffset, first), plans[last].ToOffset, func(message clients.Message) {
		for next <= last && message.Offset >= plans[next].FromOffset {
			openNext()
		}
		_ = p.observe(message) // A message that cannot be read was counted when it was first met.
	})
	// The last plans may have no messages: an idle partition plans a batch just for its rollups.
	for err == nil && next <= last {
		openNext()
	}
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	p.noteDays()
	return p.deliver(ctx, delivery{plan: plans[last], maybeStored: true, inputLost: inputLost})
}

// reopen starts the open batch as a stored plan started it.
func (p *partition) reopen(plan store.Plan) {
	if plan.Fresh {
		p.tracker = counters.NewTracker(p.config.Counters)
	}
	p.tracker.Settings = settingsOf(plan)
	p.open.Reset()
}

// addToPending adds the open batch, whose raw rows are stored already, to the pending rollups.
func (p *partition) addToPending(ctx context.Context, plan store.Plan) error {
	p.noteDays()
	return p.withRows(ctx, plan, func(rows *schema.Rows) error {
		p.pending.Add(rows.Samples)
		return nil
	})
}

// incident logs and counts something that retrying cannot put right.
func (p *partition) incident(kind incident, message string, fields ...zap.Field) {
	p.metrics.incidents[kind].Inc()
	p.log.Error(message, append(fields, zap.String("incident", incidentNames[kind]))...)
}
