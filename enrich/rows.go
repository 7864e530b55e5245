package enrich

import (
	"cmp"
	"slices"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/enrich/internal/waittick"
	"github.com/ibscope/ibscope/schema"
)

// Topologies returns the Mapper of a snapshot by its id.
type Topologies func(id uint32) (*Mapper, error)

// RowBuilder turns batches into rows, reusing its memory. The zero value is ready.
// It is not safe for concurrent use.
type RowBuilder struct {
	// IgnoresDevices is for finishing a batch of a worker that knew neither a switch's own wait tick nor an adapter's planes.
	IgnoresDevices bool

	rows schema.Rows
}

// Build returns the batch's rows, all but the rollups. They are valid until the next call,
// and depend on the batch and the history alone.
func (b *RowBuilder) Build(batch *counters.Batch, history History, topologies Topologies) (*schema.Rows, error) {
	b.rows.Samples, b.rows.Errors, b.rows.States = slices.Grow(b.rows.Samples[:0], len(batch.Intervals)), b.rows.Errors[:0], b.rows.States[:0]
	b.rows.Packets, b.rows.Minutes, b.rows.Hours = b.rows.Packets[:0], nil, nil

	finder := mapperFinder{history: history, topologies: topologies}
	for i := range batch.Intervals {
		interval := &batch.Intervals[i]
		mapper, id, err := finder.at(interval.Agent.Fabric, interval.EndMs)
		if err != nil {
			return nil, err
		}
		attachment, mapping := mapper.locate(interval.Interface)
		capacityBps, waitTickBits := rateOf(interval, attachment)
		if interval.OwnTick != 0 && !b.IgnoresDevices {
			waitTickBits = cmp.Or(waittick.OwnBits(interval.OwnTick, cmp.Or(interval.PolledLanes, attachment.Lanes)), waitTickBits)
		}
		b.rows.Samples = append(b.rows.Samples, schema.PortSample{
			Origin: schema.Origin{Agent: &interval.Agent.Agent, IfIndex: interval.IfIndex, Attachment: attachment},
			EndMs:  interval.EndMs, DurationMs: interval.DurationMs,
			Snapshot: id, Mapping: mapping, Known: interval.Known,
			TxBytes: interval.Traffic[counters.TxBytes], RxBytes: interval.Traffic[counters.RxBytes],
			TxPackets: interval.Traffic[counters.TxPackets], RxPackets: interval.Traffic[counters.RxPackets],
			XmitWaitTicks: interval.Traffic[counters.XmitWait], CapacityBps: capacityBps, WaitTickBits: waitTickBits,
			RecordsAbsence: !interval.FirstRelease,
			LinkAbsent:     (attachment.Missing || interval.Down) && interval.Traffic[counters.TxBytes]|interval.Traffic[counters.RxBytes] == 0,
		})
		// A host can read its multi-plane port as a whole. That sum is wider than the first plane's link, and is not that link's traffic.
		if attachment.IsPlane && attachment.Lanes != 0 && interval.PolledLanes > attachment.Lanes && !b.IgnoresDevices {
			sample := &b.rows.Samples[i]
			sample.Known, sample.TxBytes, sample.RxBytes, sample.TxPackets, sample.RxPackets, sample.XmitWaitTicks = 0, 0, 0, 0, 0, 0
		}
	}
	for _, change := range batch.Errors {
		sample := &b.rows.Samples[change.Interval]
		b.rows.Errors = append(b.rows.Errors, schema.PortError{
			Origin: sample.Origin, EndMs: sample.EndMs, DurationMs: sample.DurationMs,
			Counter: change.Counter, Increase: change.Increase, Saturated: change.Saturated,
		})
	}
	for _, status := range batch.Statuses {
		mapper, _, err := finder.at(status.Agent.Fabric, status.ConfirmedMs)
		if err != nil {
			return nil, err
		}
		if attachment, _ := mapper.locate(status.Interface); attachment != unattached {
			origin := schema.Origin{Agent: &status.Agent.Agent, IfIndex: status.IfIndex, Attachment: attachment}
			b.rows.States = append(b.rows.States, schema.PortStateRow{Origin: origin, PortStatus: status.PortStatus})
		}
	}
	for i := range batch.Packets {
		packet := &batch.Packets[i]
		mapper, _, err := finder.at(packet.Agent.Fabric, packet.TimeMs)
		if err != nil {
			return nil, err
		}
		b.rows.Packets = mapper.appendPacket(b.rows.Packets, packet)
	}
	if err := b.buildPeers(batch, &finder); err != nil {
		return nil, err
	}
	return &b.rows, b.buildPhysical(batch, &finder)
}

// rateOf returns the rate that a link ran at. The poller's reading is newer than the snapshot.
// An agent's ifSpeed comes last, since it may be the signalling rate and not the data rate.
func rateOf(interval *counters.Interval, attachment *schema.Attachment) (capacityBps uint64, waitTickBits uint16) {
	switch {
	case interval.PolledBps != 0 && interval.PolledBps != attachment.CapacityBps:
		return interval.PolledBps, interval.WaitTickBits
	case attachment.CapacityBps != 0:
		return attachment.CapacityBps, cmp.Or(interval.WaitTickBits, attachment.WaitTickBits)
	default:
		return interval.IfSpeed, 0
	}
}

// mapperFinder remembers the last Mapper, which is nearly always the next one too.
type mapperFinder struct {
	history    History
	topologies Topologies
	last       *Mapper
}

// at returns a nil Mapper and 0 for a fabric with no snapshot.
func (f *mapperFinder) at(fabric string, unixMs int64) (_ *Mapper, id uint32, err error) {
	id = f.history.At(fabric, unixMs)
	if id == 0 {
		return nil, 0, nil
	}
	if f.last == nil || f.last.snapshot != id {
		f.last, err = f.topologies(id)
	}
	return f.last, id, err
}
