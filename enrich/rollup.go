package enrich

import (
	"math/bits"
	"slices"

	"github.com/ibscope/ibscope/schema"
)

const (
	minuteMs = 60_000
	hourMs   = 60 * minuteMs

	busyUtilization = 0.8
)

// rollup spreads samples over the periods that they cover, and adds up those of one batch.
type rollup struct {
	periodMs int64
	// rows holds a port's transmit row at the index in places, and its receive row after it.
	rows   []schema.LinkUsage
	places map[rollupKey]int
}

type rollupKey struct {
	attachment *schema.Attachment
	agent      *schema.Agent
	ifIndex    uint32
	period     uint32
}

func (r *rollup) reset(periodMs int64) {
	if r.places == nil {
		r.places = map[rollupKey]int{}
	}
	clear(r.places)
	r.periodMs, r.rows = periodMs, r.rows[:0]
}

func (r *rollup) add(sample *schema.PortSample) {
	startMs := sample.EndMs - int64(sample.DurationMs)
	tx := direction{sample.TxBytes, sample.TxPackets, sample.Known&schema.KnownTxBytes != 0, sample.Known&schema.KnownTxPackets != 0}
	rx := direction{sample.RxBytes, sample.RxPackets, sample.Known&schema.KnownRxBytes != 0, sample.Known&schema.KnownRxPackets != 0}
	for period := startMs / r.periodMs; period*r.periodMs < sample.EndMs; period++ {
		part := slice{
			fromMs:  uint64(max(period*r.periodMs, startMs) - startMs),
			toMs:    uint64(min((period+1)*r.periodMs, sample.EndMs) - startMs),
			wholeMs: uint64(sample.DurationMs),
		}
		place := r.place(sample, period)
		tx.addTo(&r.rows[place], part, sample.CapacityBps)
		rx.addTo(&r.rows[place+1], part, sample.CapacityBps)
		if sample.Known&schema.KnownXmitWait != 0 {
			r.rows[place].XmitWaitTicks += part.of(sample.XmitWaitTicks)
			r.rows[place].WaitMs += uint32(part.toMs - part.fromMs)
		}
	}
}

func (r *rollup) place(sample *schema.PortSample, period int64) int {
	key := rollupKey{sample.Attachment, sample.Agent, sample.IfIndex, uint32(period)}
	place, found := r.places[key]
	if !found {
		place = len(r.rows)
		r.places[key] = place
		tx := schema.LinkUsage{
			Fabric: sample.Agent.Fabric, StartS: period * r.periodMs / 1000,
			Src: &sample.Attachment.Port, Dst: &sample.Attachment.Peer, Kind: sample.Attachment.Kind,
			Source: schema.AgentTx, Observer: observer(sample.Origin),
		}
		rx := tx
		rx.Src, rx.Dst, rx.Source = tx.Dst, tx.Src, schema.AgentRx
		if sample.Agent.Polled {
			tx.Source, rx.Source = schema.PollerTx, schema.PollerRx
		}
		r.rows = append(r.rows, tx, rx)
	}
	return place
}

// finish returns the rows in which anything was measured.
func (r *rollup) finish() []schema.LinkUsage {
	r.rows = slices.DeleteFunc(r.rows, func(row schema.LinkUsage) bool { return row.ByteMs|row.PacketMs|row.WaitMs == 0 })
	return r.rows
}

// observer is the FNV-1a hash of an origin. It is stored, so it must never change.
func observer(origin schema.Origin) uint32 {
	const basis, prime = 2166136261, 16777619
	hash := uint32(basis)
	for i := range len(origin.Agent.Address) {
		hash = (hash ^ uint32(origin.Agent.Address[i])) * prime
	}
	return ((hash^origin.Agent.SubAgent)*prime ^ origin.IfIndex) * prime
}

// slice is a part of an interval, measured from its start.
type slice struct{ fromMs, toMs, wholeMs uint64 }

// of returns the slice's share of total. It is the difference of two rounded-down running shares,
// so the slices of an interval add up to total exactly.
func (s slice) of(total uint64) uint64 {
	upTo := func(ms uint64) uint64 {
		high, low := bits.Mul64(total, ms)
		share, _ := bits.Div64(high, low, s.wholeMs)
		return share
	}
	if s.toMs-s.fromMs == s.wholeMs {
		return total
	}
	return upTo(s.toMs) - upTo(s.fromMs)
}

// direction is what a sample says of one direction of its link.
type direction struct {
	bytes, packets       uint64
	hasBytes, hasPackets bool
}

func (d direction) addTo(row *schema.LinkUsage, part slice, capacityBps uint64) {
	ms := uint32(part.toMs - part.fromMs)
	if d.hasBytes {
		row.Bytes += part.of(d.bytes)
		row.ByteMs += ms
	}
	if d.hasPackets {
		row.Packets += part.of(d.packets)
		row.PacketMs += ms
	}
	if capacityBps == 0 || !d.hasBytes && !d.hasPackets {
		return
	}
	row.RatedMs += ms
	row.CapacityBits += float64(capacityBps) * float64(ms) / 1000
	utilization := float64(d.bytes) * 8000 / (float64(capacityBps) * float64(part.wholeMs))
	row.PeakUtilization = max(row.PeakUtilization, utilization)
	if utilization > busyUtilization {
		row.BusyMs += ms
	}
}
