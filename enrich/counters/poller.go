package counters

// missedSweeps is how many a poller may miss before a port follows another.
const missedSweeps = 3

// polledStamp says which poller read a sample, and when by that poller's clock, which never steps.
type polledStamp struct {
	poller, sweepMs uint32
	readMs          int64
}

// advancePolled is advance for a poller's sample. All pollers read the same counters, so a row can
// span a change from one to another, and only their clocks must be kept apart.
func (c *clock) advancePolled(now stamp, maxGapMs int64) (int64, Outcome) {
	last := c.last
	duration, outcome := now.readMs-last.readMs, Row
	switch {
	case now.poller == last.poller && duration == 0:
		return 0, Duplicate
	case now.poller == last.poller && duration < 0:
		return 0, Late
	case now.poller != last.poller:
		duration = now.receivedMs - last.receivedMs
		isFaster := now.sweepMs < last.sweepMs && duration >= int64(now.sweepMs)
		if duration > missedSweeps*int64(last.sweepMs) || isFaster {
			break
		}
		// Only a receiver's clock that was set back can keep every poller out for this long.
		if c.rejectedSinceMs == 0 || now.receivedMs < c.rejectedSinceMs {
			c.rejectedSinceMs = now.receivedMs
		}
		if now.receivedMs-c.rejectedSinceMs < max(maxGapMs/2, missedSweeps*int64(last.sweepMs)) {
			return 0, OtherPoller
		}
		outcome = ClockConflict
	}
	if outcome == Row && duration > maxGapMs {
		outcome = Silence
	}
	c.last, c.rejectedSinceMs, c.periodMs = now, 0, int64(now.sweepMs)
	c.endMs += duration
	if outcome != Row || c.hasDrifted(maxGapMs) {
		c.anchor()
	}
	return duration, outcome
}
