package counters

import (
	"cmp"
	"maps"
	"math"

	"github.com/ibscope/ibscope/schema"
)

const (
	minuteMs = 60_000
	// usualPhysicalPeriodMs stands for a poller's period until it has read a port twice.
	usualPhysicalPeriodMs = 5 * minuteMs
	// physicalMemoryMs is how long a port that is not read keeps its past, and the longest interval.
	physicalMemoryMs = 7 * 24 * 60 * minuteMs
	// clockSetBackMs is how long readings that go back in time are taken for late ones.
	clockSetBackMs = 30 * minuteMs
)

// PhysicalReading is what a port said of its physical layer, and what it counted since it last did.
type PhysicalReading struct {
	Interface
	schema.BitErrors
	// State is the port's baseline after this reading. It is read-only.
	State     *schema.PhysicalBaseline
	CableRead bool
}

// SensorReading is what a switch said of itself. It is read-only.
type SensorReading struct {
	Agent  *Agent
	TimeMs int64
	Sample *schema.SensorSample
}

type physicalKey struct {
	fabric string
	node   uint64
	port   uint32
}

// observePhysical shares nothing with the baselines of the other counters, so it cannot change their rows.
func (t *Tracker) observePhysical(agent *Agent, d *schema.Datagram, batch *Batch) {
	if d.Sensors != nil {
		batch.Sensors = append(batch.Sensors, SensorReading{agent, readingTime(d.Sensors.ReadUnixMs, d.ReceivedUnixMs), cleanSensors(d.Sensors)})
	}
	for _, sample := range d.Physical {
		key := physicalKey{d.Fabric, d.NodeGuid, sample.Port}
		last := t.physical[key]
		if sample.Port == 0 || sample.Port > math.MaxUint8 || last == nil && len(t.physical) >= t.Settings.MaxPorts {
			continue
		}
		now := &schema.PhysicalBaseline{
			Fabric: agent.Fabric, NodeGuid: d.NodeGuid, Known: cleanPhysical(sample, d.ReceivedUnixMs),
			Poller: d.SubAgent, ReceivedUnixMs: d.ReceivedUnixMs, EndUnixMs: readingTime(sample.ReadUnixMs, d.ReceivedUnixMs),
		}
		now.CountedUnixMs, now.CableSinceUnixMs = now.Known.ReadUnixMs, now.EndUnixMs
		if last != nil && !follows(now, last) {
			continue
		}
		reading := PhysicalReading{Interface: Interface{agent, sample.Port, true}, State: now, CableRead: sample.Cable != nil}
		reading.MeanRawBER = meanRawBER(now.Known.Counts)
		if last != nil {
			reading.advance(last)
		}
		reading.Stuck = reading.Raw == nil && hasOnlyStuckCounter(now.Known)
		t.physical[key], batch.Physical = now, append(batch.Physical, reading)
	}
}

// readingTime believes a source's clock unless it is ahead, or further behind than UFM's oldest sample.
func readingTime(readMs, receivedMs int64) int64 {
	const mostAheadMs, mostBehindMs = 15_000, 15 * minuteMs
	if readMs > receivedMs+mostAheadMs || readMs < receivedMs-mostBehindMs {
		return receivedMs
	}
	return readMs
}

// follows reports whether a reading is the port's next. A port stays with one poller, until that misses a turn or another reads more.
func follows(now, last *schema.PhysicalBaseline) bool {
	waitedMs := now.ReceivedUnixMs - last.ReceivedUnixMs
	if now.Poller == last.Poller {
		return now.Known.ReadUnixMs > last.Known.ReadUnixMs || now.Known.ReadUnixMs < last.Known.ReadUnixMs && abs(waitedMs) > clockSetBackMs
	}
	periodMs := cmp.Or(last.PeriodMs, usualPhysicalPeriodMs)
	switch more := detail(now.Known) - detail(last.Known); {
	case more > 0:
		return true
	case more < 0:
		return abs(waitedMs) > missedSweeps*periodMs
	default:
		return abs(waitedMs) > periodMs*3/2
	}
}

// advance works out what was counted since the last reading, and completes the new baseline from the last.
func (r *PhysicalReading) advance(last *schema.PhysicalBaseline) {
	now := r.State
	known, before := now.Known, last.Known
	samePoller, sinceMs := now.Poller == last.Poller, now.EndUnixMs-last.EndUnixMs
	if samePoller && sinceMs > 0 && sinceMs < physicalMemoryMs {
		now.PeriodMs = sinceMs
	}
	known.Cable = cmp.Or(known.Cable, before.Cable)
	if before.Cable != nil && isSameCable(known.Cable, before.Cable) {
		now.CableSinceUnixMs = last.CableSinceUnixMs
	}
	known.LinkDown, known.ChipNm = cmp.Or(known.LinkDown, before.LinkDown), cmp.Or(known.ChipNm, before.ChipNm)
	known.Lanes, known.Speed = cmp.Or(known.Lanes, before.Lanes), cmp.Or(known.Speed, before.Speed)
	// Another cable, or another rate, makes another link. It owes nothing to the counts and the past of the last.
	if before.Cable != nil && !isSameCable(known.Cable, before.Cable) || before.Speed != "" && (known.Lanes != before.Lanes || known.Speed != before.Speed) {
		return
	}
	known.FecMode = cmp.Or(known.FecMode, before.FecMode)
	now.LastErrors, now.LastingErrors, now.UsualLogErrors, now.UsualMs = last.LastErrors, last.LastingErrors, last.UsualLogErrors, last.UsualMs

	wasPutOff := last.CountedUnixMs != before.ReadUnixMs
	if samePoller && !wasPutOff && detail(known) < detail(before) {
		// A reply was lost. The next interval spans this one, so that its errors are not.
		known.Counts, known.FecHistogram, now.CountedUnixMs = before.Counts, before.FecHistogram, last.CountedUnixMs
		return
	}
	durationMs := now.CountedUnixMs - last.CountedUnixMs
	if !samePoller {
		durationMs = sinceMs + before.ReadUnixMs - last.CountedUnixMs
	}
	// Two pollers' clocks may differ, so only the port's own count of bits makes a rate from their readings.
	counted, ok := countedBetween(before, known, durationMs)
	if !ok || !samePoller && counted.Bits == 0 {
		return
	}
	counted.MeanRawBER = r.MeanRawBER
	r.BitErrors = counted
	if samePoller {
		r.followTrend(before.Counts)
	}
}

func isSameCable(a, b *schema.Cable) bool {
	return a.Serial == b.Serial && (a.Medium == schema.Cable_UNPLUGGED) == (b.Medium == schema.Cable_UNPLUGGED)
}

func (t *Tracker) forgetPhysical(nowMs int64) {
	maps.DeleteFunc(t.physical, func(_ physicalKey, b *schema.PhysicalBaseline) bool {
		return abs(nowMs-b.ReceivedUnixMs) > physicalMemoryMs
	})
}
