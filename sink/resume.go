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
	// The bounds must be newer than the plans, or the last owner's last batch seems to lie past the end.
	first, end, err := p.kafka.Bounds(ctx, p.id)
	if err != nil {
		return err
	}
	p.dropPending()
	p.stored, p.checkpointed, p.checkpointedAt = checkpoint.Position, checkpoint.Number, time.Now()
	needed := checkpoint.ToOffset
	if len(plans) > 0 {
		p.stored, needed = plans[len(plans)-1].Position, plans[0].FromOffset
	}
	if p.stored.Number == 0 {
		p.begin(first, true)
		return nil
	}
	if same, err := p.isSameLog(ctx, first, end); err != nil || !same {
		if err != nil {
			return err
		}
		return p.resumeInNewLog(ctx, end)
	}
	if p.committed < 0 || p.committed > p.stored.ToOffset {
		p.incident(groupOffsetIgnored, "the consumer group's offset is missing or ahead; going on from what ClickHouse has, with nothing lost",
			zap.Int64("group_offset", p.committed), zap.Int64("offset", p.stored.ToOffset))
		p.committed = 0
	}

	if p.tracker, err = counters.RestoreTracker(p.config.Counters, []byte(checkpoint.State)); err != nil {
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
	p.begin(max(p.stored.ToOffset, first), false)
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

// isSameLog reports whether the last message that was stored is still where it was.
func (p *partition) isSameLog(ctx context.Context, first, end int64) (bool, error) {
	last := p.stored.ToOffset - 1
	if last < first || last >= end {
		return last < first, nil
	}
	same := false
	err := p.reader.Read(ctx, last, last+1, func(message clients.Message) {
		same = crc32.ChecksumIEEE(message.Value) == p.stored.LastChecksum
	})
	return same, err
}

// resumeInNewLog goes by time, since a log that lost its tail still holds messages that are stored.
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
	p.begin(offset, true)
	return nil
}

// replay reads the plans' messages again as they were read then, and delivers the last plan.
func (p *partition) replay(ctx context.Context, plans []store.Plan, first int64) error {
	if len(plans) == 0 {
		return nil
	}
	last := len(plans) - 1
	// The plans from here on are not known to be in the rollups.
	unrolled := last
	for unrolled > 0 && !plans[unrolled-1].RollsUp {
		unrolled--
	}
	next := 0
	var failure error
	enter := func() {
		if next > unrolled {
			p.noteDays()
			failure = cmp.Or(failure, p.withRows(ctx, plans[next-1], func(rows *schema.Rows) error {
				p.pending.Add(rows.Samples)
				return nil
			}))
		}
		plan := plans[next]
		if plan.Fresh {
			p.tracker = counters.NewTracker(p.config.Counters)
		}
		p.tracker.Settings = counters.Settings{
			MaxGap: time.Duration(plan.MaxGapMs) * time.Millisecond, MaxAgents: int(plan.MaxAgents), MaxPorts: int(plan.MaxPorts),
		}
		p.open.Reset()
		next++
	}
	err := p.reader.Read(ctx, max(plans[0].FromOffset, first), plans[last].ToOffset, func(message clients.Message) {
		for next <= last && message.Offset >= plans[next].FromOffset {
			enter()
		}
		_ = p.observe(message) // It was counted the first time.
	})
	for err == nil && next <= last {
		enter()
	}
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	p.noteDays()
	return p.deliver(ctx, plans[last], true, plans[0].FromOffset >= first)
}

// incident makes loud what cannot be exact.
func (p *partition) incident(kind incident, message string, fields ...zap.Field) {
	p.metrics.incidents[kind].Inc()
	p.log.Error(message, append(fields, zap.String("incident", incidentNames[kind]))...)
}
