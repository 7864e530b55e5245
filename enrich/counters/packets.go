package counters

import "github.com/ibscope/ibscope/schema"

// samplerBit keeps a packet sampler's baseline apart from that of the port with the same ifIndex.
const samplerBit = 1 << 32

// Packet is a sampled packet that is neither a repeat nor late.
type Packet struct {
	Agent  *Agent
	TimeMs int64
	schema.Packet
}

// advanceSampler is advance for a packet sample. Many share a datagram, and so an uptime.
func (c *clock) advanceSampler(now stamp, maxGapMs int64) Outcome {
	step := c.last.to(now)
	switch {
	case c.predatesRestart(now, step, maxGapMs):
		return Late
	case c.followsRestart(now, step, maxGapMs):
		c.noteRestart(now, step)
	case isOld(step, maxGapMs):
		if outcome := c.reject(now, step, maxGapMs); outcome != ClockConflict {
			return outcome
		}
	}
	c.wrapped = c.wrapped || step.byUptime > 0 && step.samples > 0 && now.uptimeMs < c.last.uptimeMs
	c.last, c.endMs, c.rejectedSinceMs, c.periodMs = now, now.receivedMs, 0, 1
	return Row
}

func (t *Tracker) observePacket(agent *agentState, now stamp, sample *schema.PacketSample, batch *Batch) Outcome {
	key := samplerBit | uint64(sample.Ifindex)
	switch sampler := agent.ports[key]; {
	case sampler != nil:
		if outcome := sampler.clock.advanceSampler(now, t.Settings.MaxGap.Milliseconds()); outcome != Row {
			return outcome
		}
	case t.ports >= t.Settings.MaxPorts:
		return TooManyPorts
	default:
		agent.ports[key] = &baseline{clock: clock{last: now, endMs: now.receivedMs}}
		t.ports++
	}
	batch.Packets = append(batch.Packets, Packet{agent.identity, now.receivedMs, sample.Value()})
	return Row
}
