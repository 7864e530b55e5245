package enrich

import (
	"cmp"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/schema"
)

// Topologies returns the Mapper of a snapshot by its id.
type Topologies func(id uint32) (*Mapper, error)

// RowBuilder turns batches into rows, reusing its memory. The zero value is ready.
// It is not safe for concurrent use.
type RowBuilder struct {
	rows    schema.Rows
	minutes rollup
	hours   rollup
}

// Build returns the batch's rows, which are valid until the next call.
// They depend on the batch and the history alone.
func (b *RowBuilder) Build(batch *counters.Batch, history History, topologies Topologies) (*schema.Rows, error) {
	b.rows.Samples, b.rows.Errors = b.rows.Samples[:0], b.rows.Errors[:0]
	b.minutes.reset(minuteMs)
	b.hours.reset(hourMs)

	var mapper *Mapper
	for i := range batch.Intervals {
		interval := &batch.Intervals[i]
		id := history.At(interval.Agent.Fabric, interval.EndMs)
		if id == 0 {
			mapper = nil
		} else if mapper == nil || mapper.snapshot != id {
			var err error
			if mapper, err = topologies(id); err != nil {
				return nil, err
			}
		}
		attachment, mapping := mapper.locate(interval)
		b.rows.Samples = append(b.rows.Samples, schema.PortSample{
			Origin: schema.Origin{Agent: &interval.Agent.Agent, IfIndex: interval.IfIndex, Attachment: attachment},
			EndMs:  interval.EndMs, DurationMs: interval.DurationMs,
			Snapshot: id, Mapping: mapping, Known: interval.Known,
			TxBytes: interval.Traffic[counters.TxBytes], RxBytes: interval.Traffic[counters.RxBytes],
			TxPackets: interval.Traffic[counters.TxPackets], RxPackets: interval.Traffic[counters.RxPackets],
			CapacityBps: cmp.Or(attachment.CapacityBps, interval.IfSpeed),
		})
		if mapping == schema.MappedToLink {
			b.minutes.add(&b.rows.Samples[i])
			b.hours.add(&b.rows.Samples[i])
		}
	}
	for _, change := range batch.Errors {
		sample := &b.rows.Samples[change.Interval]
		b.rows.Errors = append(b.rows.Errors, schema.PortError{
			Origin: sample.Origin, EndMs: sample.EndMs, DurationMs: sample.DurationMs,
			Counter: change.Counter, Increase: change.Increase, Saturated: change.Saturated,
		})
	}
	b.rows.Minutes, b.rows.Hours = b.minutes.finish(), b.hours.finish()
	return &b.rows, nil
}
