package counters

import "github.com/ibscope/ibscope/schema"

// statusRepeatMs is how often a status that stays the same is confirmed.
const statusRepeatMs = 60_000

// silentAfterMs is the default of the threshold silent_seconds.
const silentAfterMs = 180_000

// The bits of ifStatus.
const adminUp, operUp = 1, 2

// Status says that a port has been as it is since some time, and was still heard from at another.
type Status struct {
	Interface
	schema.PortStatus
}

// statusBaseline is a port's status as it was last reported.
type statusBaseline struct {
	info                 schema.PortInfo
	speedBps             uint64
	sinceMs, confirmedMs int64
	// polledBps is the rate in a poller's last sample. Every sample has it, also those without PortInfo.
	polledBps uint64
}

// polledRate returns the rate at which the link ran up to a sample, as the poller read it, or zeros.
// A link that trained again in between gets the higher of its two rates, which both parts of the interval fit.
func (b *statusBaseline) polledRate(sample *schema.CounterSample) (bps uint64, lanes uint8, speed schema.Speeds) {
	bps = max(b.polledBps, sample.IfSpeed)
	info, hasInfo := sample.Info()
	switch {
	case hasInfo && sample.IfSpeed == bps:
	case b.speedBps == bps:
		info = b.info
	default:
		return bps, 0, 0 // The datagram with this rate's PortInfo was lost.
	}
	return bps, info.Width.Widest(), info.Speed
}

// observe reports whether the status is new or due to be confirmed. A poller reads PortInfo only now
// and then, and between those times the last one stands.
func (b *statusBaseline) observe(sample *schema.CounterSample, polled bool, nowMs int64) bool {
	info, hasInfo := sample.Info()
	speedBps := sample.IfSpeed
	if polled {
		b.polledBps = speedBps
	}
	switch {
	case hasInfo:
	case polled || !sample.HasInterface:
		info, speedBps = b.info, b.speedBps
	case sample.IfStatus&operUp != 0:
		info.State = schema.Active
	case sample.IfStatus&adminUp != 0:
		info.State = schema.Down
	default:
		info.State, info.PhysicalState = schema.Down, schema.Disabled
	}
	// A port that is down cycles through physical states, and names a rate that it does not run at.
	if info.State == schema.Down {
		info.Width, info.Speed, info.MTU, speedBps = 0, 0, 0, 0
	}
	stillDown := info.State == schema.Down && b.info.State == schema.Down
	changed := b.sinceMs == 0 || !stillDown && (info != b.info || speedBps != b.speedBps)
	b.info, b.speedBps = info, speedBps
	if changed {
		b.sinceMs = nowMs
	}
	due := changed || abs(nowMs-b.confirmedMs) >= statusRepeatMs
	if due {
		b.confirmedMs = nowMs
	}
	return due
}
