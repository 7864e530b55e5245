package counters

// maxDelayMs is how far an agent's clock and the receiver's may disagree before that needs
// explaining. Below it, the difference is taken for delay in transit.
const maxDelayMs = 15_000

// lastingDriftMs is how long rows must stay behind receive time for that to be more than delay.
const lastingDriftMs = 120_000

// stamp is the three things that say when a sample was taken. Each of them can be wrong.
type stamp struct {
	receivedMs int64
	uptimeMs   uint32
	sequence   uint32
	polledStamp
}

// step is the distance from one stamp to another, by each measure. Wraps are undone.
type step struct {
	byReceive, byUptime, samples int64
}

func (s stamp) to(next stamp) step {
	return step{
		byReceive: next.receivedMs - s.receivedMs,
		byUptime:  int64(int32(next.uptimeMs - s.uptimeMs)),
		samples:   int64(int32(next.sequence - s.sequence)),
	}
}

// delay is how much later the sample came than its uptime promised.
func (s step) delay() int64 { return s.byReceive - s.byUptime }

// couldBeLate reports a step back of both uptime and sequence, as far as a late sample's would be.
// Agents sample a port at most once a second.
func (s step) couldBeLate(maxGapMs int64) bool {
	return s.byUptime < 0 && s.byUptime >= -maxGapMs && s.samples < 0 && s.samples >= s.byUptime/1000-2
}

// clock orders one port's samples and lays its rows end to end.
type clock struct {
	last stamp
	// endMs is where the last row ended.
	endMs int64
	// behindSinceMs starts the present run of rows that ended long before they were received, or is 0.
	behindSinceMs int64
	// periodMs is the last time between two consecutive samples, or 0 before the first row.
	periodMs int64
	// restartUptimeMs is how long the agent had been up when it last restarted, if restarted is set.
	restarted       bool
	restartUptimeMs uint32
	// wrapped is set once the uptime has wrapped, after which a small one is no sign of a restart.
	wrapped bool
	// rejectedSinceMs starts the present run of samples that do not fit the baseline's clock, or is 0.
	rejectedSinceMs int64
	// slowSamples is the present run of samples in which uptime ran slow, and slowMs what it lost.
	slowSamples uint32
	slowMs      int64
}

// advance judges a sample. For a Row it returns the row's length, and endMs is then its end.
// After any outcome but Duplicate and Late, the sample is the new baseline.
func (c *clock) advance(now stamp, maxGapMs int64) (int64, Outcome) {
	step := c.last.to(now)
	outcome := Row
	switch {
	case c.predatesRestart(now, step, maxGapMs):
		return 0, Late
	case c.followsRestart(now, step, maxGapMs):
		outcome = Restart
		c.noteRestart(now, step)
	case isOld(step, maxGapMs):
		outcome = c.reject(now, step, maxGapMs)
		if outcome != ClockConflict {
			return 0, outcome
		}
	case step.samples < 0:
		outcome = SequenceReset
	}

	var duration int64
	if outcome == Row {
		switch duration = c.duration(step); {
		case duration > maxGapMs:
			outcome = Silence
		case duration <= 0:
			outcome = ClockConflict
		default:
			c.periodMs = max(1, duration/max(1, step.samples))
			c.wrapped = c.wrapped || now.uptimeMs < c.last.uptimeMs
		}
	}
	c.last, c.rejectedSinceMs = now, 0
	c.endMs += duration
	if outcome != Row || c.hasDrifted(maxGapMs) {
		c.anchor()
	}
	return duration, outcome
}

func (c *clock) noteRestart(now stamp, step step) {
	c.restarted, c.wrapped = true, false
	c.restartUptimeMs = c.last.uptimeMs + uint32(max(0, step.byReceive-int64(now.uptimeMs))) + maxDelayMs
}

// anchor takes a poller's read time, unless that poller's clock is plainly wrong.
func (c *clock) anchor() {
	c.endMs, c.behindSinceMs = c.last.receivedMs, 0
	if abs(c.last.readMs-c.endMs) <= maxDelayMs {
		c.endMs = c.last.readMs
	}
}

// hasDrifted reports rows that have strayed from receive time. Delay explains rows that are behind
// for a while, but never rows that are ahead.
func (c *clock) hasDrifted(maxGapMs int64) bool {
	behind := c.last.receivedMs - c.endMs
	if behind <= maxDelayMs {
		c.behindSinceMs = 0
		return behind < -maxDelayMs
	}
	if c.behindSinceMs == 0 {
		c.behindSinceMs = c.endMs
	}
	return behind > maxGapMs || c.endMs-c.behindSinceMs >= max(lastingDriftMs, 4*c.periodMs)
}

// predatesRestart reports a sample from the last minutes before the agent restarted.
func (c *clock) predatesRestart(now stamp, step step, maxGapMs int64) bool {
	beforeRestart := int64(int32(c.restartUptimeMs - now.uptimeMs))
	return c.restarted && step.delay() < -maxDelayMs && beforeRestart >= 0 && beforeRestart <= maxGapMs
}

// followsRestart reports an agent that booted after the baseline was taken.
func (c *clock) followsRestart(now stamp, step step, maxGapMs int64) bool {
	bootAfterBaseline := now.receivedMs - int64(now.uptimeMs) - min(c.last.receivedMs, c.endMs)
	switch {
	case step.byUptime > 0 && step.byUptime <= maxGapMs && step.samples > 0:
		return false // The port carries on, perhaps through a wrap of the uptime.
	case abs(step.delay()) <= maxDelayMs:
		return false // A young agent's delayed sample also seems to have booted later.
	case c.wrapped && step.couldBeLate(maxGapMs):
		return false
	case now.uptimeMs >= c.last.uptimeMs:
		return step.samples <= 0 && step.byUptime > 0 && bootAfterBaseline > 0
	case abs(step.delay()) > maxGapMs:
		return bootAfterBaseline > -maxDelayMs // The baseline itself may have been delayed.
	default:
		return bootAfterBaseline > 0
	}
}

// isOld reports a sample that was taken no later than the baseline.
func isOld(step step, maxGapMs int64) bool {
	if step.byUptime <= 0 {
		return step.byUptime < 0 || step.samples <= 0
	}
	// Uptime and sequence both far ahead of real time: this is from before a restart that we missed.
	sequenceFits := step.samples >= 0 && step.samples <= step.byReceive/1000+2
	return step.byUptime > maxGapMs && step.delay() < -maxDelayMs && !sequenceFits
}

// reject drops an old sample, unless samples that do not fit the baseline have been all that came
// for so long that the baseline is what must be wrong: its receiver's clock was off, say.
func (c *clock) reject(now stamp, step step, maxGapMs int64) Outcome {
	switch {
	case abs(step.delay()) <= maxDelayMs:
	case c.rejectedSinceMs == 0 || now.receivedMs < c.rejectedSinceMs:
		c.rejectedSinceMs = now.receivedMs
	case now.receivedMs-c.rejectedSinceMs >= maxGapMs/2:
		c.restarted = false
		return ClockConflict
	}
	if step.byUptime == 0 && step.samples == 0 {
		return Duplicate
	}
	return Late
}

// duration is the agent's own interval, or the receiver's where the agent's is implausible.
func (c *clock) duration(step step) int64 {
	if 2*step.byReceive > 3*step.byUptime {
		c.slowSamples, c.slowMs = c.slowSamples+1, c.slowMs+step.delay()
	} else {
		c.slowSamples, c.slowMs = 0, 0
	}
	// Delay cannot keep growing. An uptime that keeps losing is not in milliseconds.
	if step.byUptime == 0 || c.slowSamples >= 3 && c.slowMs > maxDelayMs {
		return step.byReceive
	}
	if abs(step.delay()) <= maxDelayMs {
		return step.byUptime
	}
	// One of the two clocks jumped. The sequence number casts the deciding vote.
	expected := c.periodMs * max(1, step.samples)
	if c.periodMs > 0 && abs(step.byUptime-expected) <= abs(step.byReceive-expected) {
		return step.byUptime
	}
	return step.byReceive
}

func abs(x int64) int64 { return max(x, -x) }
