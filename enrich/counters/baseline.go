package counters

import "github.com/ibscope/ibscope/schema"

// baseline is a port at its last sample.
type baseline struct {
	clock   clock
	traffic trafficReading
	errors  errorBaseline
	status  statusBaseline
	// former is the baseline before a restart that may have been only a young agent's late sample.
	former *baseline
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
		b.former = &baseline{clock: before, traffic: b.traffic, errors: b.errors, status: b.status}
	}
	return duration, outcome
}

// observe adds to the batch what the port did since the baseline, and moves the baseline on.
func (b *baseline) observe(iface Interface, now stamp, sample *schema.CounterSample, maxGapMs int64, batch *Batch) Outcome {
	duration, outcome := b.advance(now, maxGapMs)
	if outcome.isDrop() {
		return outcome
	}
	reading := readTraffic(sample)
	traffic, known, rising := reading.since(&b.traffic)
	b.traffic = reading
	if outcome == Row && !rising {
		outcome = CounterDecrease
		b.clock.anchor()
	}
	// Of a port with no link, the poller reads PortInfo alone.
	if outcome != Row || !sample.HasInterface && !sample.HasInfiniband {
		b.errors.restart(sample)
		return outcome
	}
	batch.Intervals = append(batch.Intervals, Interval{
		Interface: iface, EndMs: b.clock.endMs, DurationMs: uint32(duration), Traffic: traffic, Known: known, IfSpeed: sample.IfSpeed,
		Down: sample.IfStatus == adminUp,
	})
	b.errors.advance(sample, batch)
	return Row
}
