package counters

import (
	"math"

	"github.com/ibscope/ibscope/enrich/internal/waittick"
	"github.com/ibscope/ibscope/schema"
)

// baseline is a port at its last sample.
type baseline struct {
	clock   clock
	traffic trafficReading
	errors  errorBaseline
	status  statusBaseline
	// former is the baseline before a restart that may have been only a young agent's late sample.
	former *baseline
	// fall is nil unless a counter has just fallen.
	fall *fall
}

// advance is clock.advance, but lets the sample after a doubtful restart take that restart back.
func (b *baseline) advance(now stamp, maxGapMs int64) (int64, Outcome) {
	if now.sweepMs != 0 {
		return b.clock.advancePolled(now, maxGapMs)
	}
	if b.former != nil && abs(b.former.clock.last.to(now).delay()) < abs(b.clock.last.to(now).delay()) {
		*b = *b.former
	}
	before := b.clock
	duration, outcome := b.clock.advance(now, maxGapMs)
	switch {
	case outcome.isDrop():
	case outcome != Restart || !before.last.to(now).couldBeLate(maxGapMs):
		b.former = nil
	case b.former == nil:
		b.former = &baseline{clock: before, traffic: b.traffic, errors: b.errors, status: b.status, fall: b.fall}
	}
	return duration, outcome
}

// observe adds to the batch what the port did since the baseline, and moves the baseline on.
func (b *baseline) observe(iface Interface, now stamp, sample *schema.CounterSample, settings *Settings, batch *Batch) Outcome {
	duration, outcome := b.advance(now, settings.MaxGap.Milliseconds())
	if outcome.isDrop() {
		return outcome
	}
	earlier, earlierErrors, earlierFall := b.traffic, b.errors.values, b.fall
	b.traffic = readTraffic(sample)
	interval := Interval{Interface: iface, DurationMs: uint32(duration), IfSpeed: sample.IfSpeed, Down: sample.IfStatus == adminUp, FirstRelease: settings.FirstRelease}
	var rising bool
	interval.Traffic, interval.Known, rising = b.traffic.since(&earlier)
	doubts := doubts{mostBytes: unlimited}
	if !settings.FirstRelease {
		doubts = newDoubts(earlierFall, duration)
		if iface.Agent.Polled {
			var speed schema.Speeds
			interval.PolledBps, interval.PolledLanes, speed = b.status.polledRate(sample)
			interval.WaitTickBits = waittick.Bits(interval.PolledLanes, speed)
			if sample.WaitTick <= math.MaxUint8 {
				interval.OwnTick = uint8(sample.WaitTick)
			}
		}
	}
	switch {
	case outcome != Row:
	case !rising:
		outcome = CounterDecrease
		b.clock.anchor()
	case !doubts.sift(&b.traffic, &interval):
		outcome = impossible
		b.clock.anchor()
	}
	// Of a port with no link, the poller reads PortInfo alone.
	if outcome != Row || !sample.HasInterface && !sample.HasInfiniband {
		b.errors.restart(sample)
	} else {
		interval.EndMs = b.clock.endMs
		batch.Intervals = append(batch.Intervals, interval)
		b.errors.advance(sample, doubts, batch)
	}
	b.fall = nil
	if !settings.FirstRelease {
		b.fall = earlierFall.next(&earlier, &b.traffic, &earlierErrors, &b.errors.values)
	}
	return outcome
}
