package enrich

import (
	"math"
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
	minutes []portMinute
	places  map[minuteKey]int32
	// last is the place that was added to last. An agent's ports come in the same order every time.
	last int
}

type minuteKey struct {
	attachment *schema.Attachment
	agent      *schema.Agent
	ifIndex    uint32
	minute     uint32
}

type portMinute struct {
	minuteKey
	tx, rx schema.Usage
}

// Len returns how many rows for minutes it holds.
func (r *Rollup) Len() int { return 2 * len(r.minutes) }

// Reset empties it and keeps its memory.
func (r *Rollup) Reset() {
	clear(r.places)
	clear(r.minutes)
	r.minutes, r.last = r.minutes[:0], 0
}

// Add takes the samples that are on links.
func (r *Rollup) Add(samples []schema.PortSample) {
	if r.places == nil {
		r.places = map[minuteKey]int32{}
	}
	for i := range samples {
		if sample := &samples[i]; sample.Mapping == schema.MappedToLink && (!sample.LinkAbsent || sample.RecordsAbsence) {
			r.add(sample)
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
		m := r.find(minuteKey{sample.Attachment, sample.Agent, sample.IfIndex, uint32(period)})
		if sample.LinkAbsent {
			m.tx.AbsentMs += uint32(part.toMs - part.fromMs)
			m.rx.AbsentMs += uint32(part.toMs - part.fromMs)
			continue
		}
		tx.addTo(&m.tx, part, sample.CapacityBps)
		rx.addTo(&m.rx, part, sample.CapacityBps)
		if sample.Known&schema.KnownXmitWait != 0 {
			addWaits(&m.tx, part, sample)
		}
	}
}

func addWaits(row *schema.Usage, part slice, sample *schema.PortSample) {
	ticks, ms := part.of(sample.XmitWaitTicks), uint32(part.toMs-part.fromMs)
	row.XmitWaitTicks += ticks
	row.WaitMs += ms
	if sample.WaitTickBits != 0 && sample.CapacityBps != 0 {
		tickNs := float64(sample.WaitTickBits) * 1e9 / float64(sample.CapacityBps)
		row.WaitedNs += uint64(math.Round(float64(ticks) * tickNs))
		row.TimedWaitMs += ms
	}
}

func (r *Rollup) find(key minuteKey) *portMinute {
	r.last++
	if r.last < len(r.minutes) && r.minutes[r.last].minuteKey == key {
		return &r.minutes[r.last]
	}
	place, found := r.places[key]
	if !found {
		place = int32(len(r.minutes))
		r.places[key], r.minutes = place, append(r.minutes, portMinute{minuteKey: key})
	}
	r.last = int(place)
	return &r.minutes[place]
}

// Fill gives rows its minutes and hours, leaving out those in which nothing was measured.
// An hour is the sum of its minutes, since their shares of a sample add up exactly.
func (r *Rollup) Fill(rows *schema.Rows) {
	hours := Rollup{places: make(map[minuteKey]int32, len(r.minutes)/2)}
	for i := range r.minutes {
		minute, key := &r.minutes[i], r.minutes[i].minuteKey
		key.minute -= key.minute % (hourMs / minuteMs)
		hour := hours.find(key)
		hour.tx.Add(&minute.tx)
		hour.rx.Add(&minute.rx)
	}
	rows.Minutes, rows.Hours = r.Minutes(), hours.Minutes()
}

// Minutes returns the rows that Fill gives as minutes.
func (r *Rollup) Minutes() []schema.LinkUsage {
	rows := make([]schema.LinkUsage, 0, r.Len())
	for i := range r.minutes {
		m := &r.minutes[i]
		tx := schema.LinkUsage{
			Fabric: m.agent.Fabric, StartS: int64(m.minute) * minuteMs / 1000,
			Src: &m.attachment.Port, Dst: &m.attachment.Peer, Kind: m.attachment.Kind,
			Source: schema.AgentTx, Observer: m.observer(), Usage: m.tx,
		}
		rx := tx
		rx.Src, rx.Dst, rx.Source, rx.Usage = tx.Dst, tx.Src, schema.AgentRx, m.rx
		if m.agent.Polled {
			tx.Source, rx.Source = schema.PollerTx, schema.PollerRx
		}
		for _, row := range [...]*schema.LinkUsage{&tx, &rx} {
			if row.ByteMs|row.PacketMs|row.WaitMs|row.AbsentMs != 0 {
				rows = append(rows, *row)
			}
		}
	}
	return rows
}

// observer is the FNV-1a hash of an origin. It is stored, so it must never change.
func (k minuteKey) observer() uint32 {
	const basis, prime = 2166136261, 16777619
	hash := uint32(basis)
	for i := range len(k.agent.Address) {
		hash = (hash ^ uint32(k.agent.Address[i])) * prime
	}
	return ((hash^k.agent.SubAgent)*prime ^ k.ifIndex) * prime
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

func (d direction) addTo(row *schema.Usage, part slice, capacityBps uint64) {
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
