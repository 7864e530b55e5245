package sink

import (
	"cmp"
	"context"
	"hash/crc32"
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
	checkpoint, plans, err := p.readLedger(ctx)
	if err != nil {
		return err
	}
	if err := checkVersions(plans); err != nil {
		return err
	}
	// The bounds are read again after the plans. The last owner may have planned a batch in between,
	// which would lie past the earlier end and look like a log that lost its tail.
	first, end, err := p.kafka.Bounds(ctx, p.id)
	if err != nil {
		return err
	}
	p.dropPending()
	p.checkpointed, p.checkpointedAt = checkpoint.Number, time.Now()
	// needed is the first offset that has to be read again.
	needed := checkpoint.ToOffset
	p.stored = checkpoint.Position
	if len(plans) > 0 {
		needed = plans[0].FromOffset
		p.stored = plans[len(plans)-1].Position
	}
	if p.stored.Number == 0 {
		p.beginWithoutBaselines(first)
		return nil
	}
	same, err := p.isSameLog(ctx, first, end)
	if err != nil {
		return err
	}
	if !same {
		return p.resumeInNewLog(ctx, end)
	}
	if p.committed < 0 || p.committed > p.stored.ToOffset {
		p.incident(groupOffsetIgnored, "the consumer group's offset is missing or ahead; going on from what ClickHouse has, with nothing lost",
			zap.Int64("group_offset", p.committed), zap.Int64("offset", p.stored.ToOffset))
		p.committed = 0
	}

	p.tracker, err = counters.RestoreTracker(p.config.Counters, []byte(checkpoint.State))
	if err != nil {
		return err
	}
	if needed < first {
		p.incident(offsetsLost, "Kafka's retention took messages that were still needed; traffic in that time may be missing",
			zap.Int64("needed_offset", needed), zap.Int64("first_offset", first))
		if len(plans) > 0 {
			// Rows were stored since the checkpoint, and its baselines would count them again.
			p.tracker = counters.NewTracker(p.config.Counters)
		}
		p.checkpointedAt = time.Time{}
	}
	if err := p.replay(ctx, plans, first); err != nil {
		return err
	}
	p.begin(max(p.stored.ToOffset, first))
	return nil
}

// readLedger returns the checkpoint, and the plans that lead from it, or from a fresh start, to now.
func (p *partition) readLedger(ctx context.Context) (store.Checkpoint, []store.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	checkpoint, err := p.ledger.Checkpoint(ctx)
	if err != nil {
		return checkpoint, nil, err
	}
	plans, err := p.ledger.PlansFrom(ctx, checkpoint.Number+1)
	for i := len(plans) - 1; i > 0; i-- {
		if plans[i].Fresh {
			return checkpoint, plans[i:], err
		}
	}
	return checkpoint, plans, err
}

// isSameLog reports whether the last message that was stored is still where it was. If retention has
// taken that message, nothing speaks against the log, and it counts as the same.
func (p *partition) isSameLog(ctx context.Context, first, end int64) (bool, error) {
	last := p.stored.ToOffset - 1
	switch {
	case last < first:
		return true, nil
	case last >= end:
		return false, nil
	}
	same := false
	err := p.reader.Read(ctx, last, last+1, func(message clients.Message) {
		same = crc32.ChecksumIEEE(message.Value) == p.stored.LastChecksum
	})
	return same, err
}

// resumeInNewLog goes on from the first message that is newer than the last one stored. It does not start
// at the log's beginning, since a log that only lost its tail still holds messages that are stored.
func (p *partition) resumeInNewLog(ctx context.Context, end int64) error {
	offset, err := p.kafka.OffsetAfter(ctx, p.id, p.stored.LastUnixMs)
	if err != nil {
		return err
	}
	if offset < 0 {
		offset = end
	}
	p.incident(logReplaced, "the topic was recreated or lost its newest messages; going on with new baselines",
		zap.Int64("old_offset", p.stored.ToOffset), zap.Int64("offset", offset))
	p.beginWithoutBaselines(offset)
	return nil
}

// replay reads the plans' messages again as they were read then. That rebuilds the baselines, the rollups
// that were pending and the last batch, which it then delivers. first is the oldest offset that Kafka has.
func (p *partition) replay(ctx context.Context, plans []store.Plan, first int64) error {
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
	return p.deliver(ctx, delivery{plan: plans[last], maybeStored: true, messagesLost: plans[0].FromOffset < first})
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
