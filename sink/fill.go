package sink

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
)

// fill reads until the open batch is full or due, or has stayed empty for a while.
func (p *partition) fill(ctx context.Context) error {
	var held error
	take := func(message clients.Message) bool {
		err := p.observe(message)
		if errors.Is(err, schema.ErrNewerRecord) {
			held = err
			return false
		}
		if p.plan.ToOffset == p.plan.FromOffset {
			p.dueAt, p.plan.LastUnixMs = p.nextDueTime(), 0
			p.plan.Version = p.version() // The grants may have changed while the partition was idle.
			p.shard.rounds.expect(p)
		}
		p.plan.ToOffset, p.plan.LastChecksum = message.Offset+1, crc32.ChecksumIEEE(message.Value)
		p.plan.LastUnixMs = max(p.plan.LastUnixMs, message.Time.UnixMilli())
		p.metrics.countMessage(err)
		return p.open.Len() < p.config.BatchRows
	}
	for wait := idleFetchWait; ; wait = 0 {
		before := p.plan.ToOffset
		end, err := p.reader.Fetch(ctx, before, wait, take)
		if err = errors.Join(err, held); err != nil {
			return err
		}
		p.metrics.lag.WithLabelValues(p.label).Set(float64(max(0, end-p.plan.ToOffset)))
		switch {
		case p.plan.ToOffset == p.plan.FromOffset:
			if end > before {
				timing.Sleep(ctx, idleFetchWait) // The broker sent no message although it has more, and may do so again at once.
			}
			return nil
		case p.open.Len() >= p.config.BatchRows || !time.Now().Before(p.dueAt):
			return nil
		case p.plan.ToOffset >= end || p.plan.ToOffset == before:
			timing.Sleep(ctx, p.untilNextFetch())
		}
	}
}

// nextDueTime is the same for all of a worker's partitions, so that their batches can be stored together.
func (w *Worker) nextDueTime() time.Time {
	return w.startedAt.Add(time.Since(w.startedAt).Truncate(w.config.BatchWait) + w.config.BatchWait)
}

// untilNextFetch lets messages gather, since a broker's work is mostly for each request.
// One fetch comes shortly before the batch is due, which leaves little to read at that time.
func (p *partition) untilNextFetch() time.Duration {
	const longest, lead = 1500 * time.Millisecond, 200 * time.Millisecond
	left := time.Until(p.dueAt)
	if left > 2*lead {
		return min(left-lead, longest)
	}
	return left
}

// observe adds a message to the open batch, or says why it cannot be read.
func (p *partition) observe(message clients.Message) error {
	err := p.datagram.ReadValue(message.Value)
	if err == nil {
		p.tracker.Observe(&p.datagram, &p.open)
	}
	return err
}
