package enrich

import (
	"math/bits"

	"github.com/ibscope/ibscope/schema"
)

const (
	minuteMs = 60_000
	hourMs   = 60 * minuteMs

	busyUtilization = 0.8
)

// Rollup spreads samples over the minutes and hours that they cover, and adds them up for as many
// batches as it is given. The zero value is empty. It is not safe for concurrent use.
type Rollup struct {
	// rows holds a port's transmit row for a minute at the index in places, and its receive row after it.
	rows   []schema.LinkUsage
	places map[rollupKey]int32
}

type rollupKey struct {
	attachment *schema.Attachment
	agent      *schema.Agent
	ifIndex    uint32
	minute     uint32
}

// Len returns how many rows for minutes it holds.
func (r *Rollup) Len() int { return len(r.rows) }

// Reset empties it and keeps its memory.
func (r *Rollup) Reset() {
	clear(r.places)
	r.rows = r.rows[:0]
}

// Add takes the samples that are on links.
func (r *Rollup) Add(samples []schema.PortSample) {
	if r.places == nil {
		r.places = map[rollupKey]int32{}
	}
	for i := range samples {
		if samples[i].Mapping == schema.MappedToLink && !samples[i].LinkAbsent {
			r.add(&samples[i])
		}
	}
}

func (r *Rollup) add(sample *schema.PortSample) {
	startMs := sample.EndMs - int64(sample.DurationMs)
	tx := direction{sample.TxBytes, sample.TxPackets, sample.Known&schema.KnownTxBytes != 0, sample.Known&schema.KnownTxPackets != 0}
	rx := direction{sample.RxBytes, sample.RxPackets, sample.Known&schema.KnownRxBytes != 0, sample.Known&schema.KnownRxPackets != 0}
	for period := startMs / minuteMs; period*minuteMs < sample.EndMs; period++ {
		part := slice{
			fromMs:  uint64(max(period*minuteMs, startMs) - startMs),
			toMs:    uint64(min((period+1)*minuteMs, sample.EndMs) - startMs),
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

func (r *Rollup) place(sample *schema.PortSample, period int64) int32 {
	key := rollupKey{sample.Attachment, sample.Agent, sample.IfIndex, uint32(period)}
	place, found := r.places[key]
	if !found {
		place = int32(len(r.rows))
		r.places[key] = place
		tx := schema.LinkUsage{
			Fabric: sample.Agent.Fabric, StartS: period * minuteMs / 1000,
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

// Fill gives rows its minutes and hours, leaving out those in which nothing was measured.
// An hour is the sum of its minutes, since their shares of a sample add up exactly.
func (r *Rollup) Fill(rows *schema.Rows) {
	type hourKey struct {
		src      *schema.Port
		source   schema.Source
		observer uint32
		startS   int64
	}
	places := make(map[hourKey]int32, len(r.rows)/2)
	rows.Minutes, rows.Hours = make([]schema.LinkUsage, 0, len(r.rows)), make([]schema.LinkUsage, 0, len(r.rows)/2)
	for i := range r.rows {
		minute := &r.rows[i]
		if minute.ByteMs|minute.PacketMs|minute.WaitMs == 0 {
			continue
		}
		rows.Minutes = append(rows.Minutes, *minute)
		key := hourKey{minute.Src, minute.Source, minute.Observer, minute.StartS - minute.StartS%(hourMs/1000)}
		if place, found := places[key]; found {
			rows.Hours[place].Add(minute)
		} else {
			places[key], rows.Hours = int32(len(rows.Hours)), append(rows.Hours, *minute)
			rows.Hours[places[key]].StartS = key.startS
		}
	}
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
