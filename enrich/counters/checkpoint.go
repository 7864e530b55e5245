package counters

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/ibscope/ibscope/schema"
)

// Checkpoint returns the tracker's whole state, without its settings.
func (t *Tracker) Checkpoint() ([]byte, error) {
	checkpoint, err := (&schema.TrackerState{
		SweptUnixMs: t.sweptMs, DatagramsSinceSweep: t.datagramsSinceSweep, Physical: slices.Collect(maps.Values(t.physical)),
	}).MarshalVT()
	// Protobuf messages that follow each other read as one, so only one agent at a time is held twice.
	for key, agent := range t.agents {
		saved := &schema.AgentState{
			Fabric: key.fabric, Address: key.address.AsSlice(), SubAgent: key.subAgent, NodeGuid: key.nodeGUID,
			HostName: agent.identity.HostName, SeenUnixMs: agent.seenMs,
		}
		for ifIndex, port := range agent.ports {
			saved.Ports = append(saved.Ports, port.save(ifIndex))
		}
		encoded, agentErr := (&schema.TrackerState{Agents: []*schema.AgentState{saved}}).MarshalVT()
		checkpoint, err = append(checkpoint, encoded...), errors.Join(err, agentErr)
	}
	return checkpoint, err
}

// RestoreTracker returns a Tracker that goes on exactly as the one that made the checkpoint would.
func RestoreTracker(settings Settings, checkpoint []byte) (*Tracker, error) {
	var state schema.TrackerState
	if err := state.UnmarshalVT(checkpoint); err != nil {
		return nil, fmt.Errorf("damaged checkpoint: %w", err)
	}
	t := NewTracker(settings)
	t.sweptMs, t.datagramsSinceSweep = state.SweptUnixMs, state.DatagramsSinceSweep
	for _, saved := range state.Agents {
		address, _ := netip.AddrFromSlice(saved.Address)
		agent := t.addAgent(agentKey{saved.Fabric, address, saved.SubAgent, saved.NodeGuid}, saved.HostName)
		agent.seenMs = saved.SeenUnixMs
		for _, port := range saved.Ports {
			agent.ports[port.Ifindex] = restoreBaseline(port)
		}
		t.ports += len(agent.ports)
	}
	for _, saved := range state.Physical {
		if saved.Known != nil {
			t.physical[physicalKey{saved.Fabric, saved.NodeGuid, saved.Known.Port}] = saved
		}
	}
	return t, nil
}

func (b *baseline) save(ifIndex uint64) *schema.Baseline {
	if b == nil {
		return nil
	}
	c, errors, info := &b.clock, b.errors.values, schema.CounterSample{}
	for i := range errors {
		errors[i]++
	}
	info.SetInfo(b.status.info)
	saved := &schema.Baseline{
		Ifindex: ifIndex, Former: b.former.save(ifIndex), Wrapped: c.wrapped,
		ReceivedUnixMs: c.last.receivedMs, UptimeMs: c.last.uptimeMs, Sequence: c.last.sequence,
		EndUnixMs: c.endMs, BehindSinceUnixMs: c.behindSinceMs, PeriodMs: c.periodMs,
		Restarted: c.restarted, RestartUptimeMs: c.restartUptimeMs,
		RejectedSinceUnixMs: c.rejectedSinceMs, SlowSamples: c.slowSamples, SlowMs: c.slowMs,
		Traffic: b.traffic.values[:], ShortPackets: b.traffic.shortPackets,
		Errors: errors[:], StuckErrors: uint32(b.errors.stuck), WideErrors: b.errors.wide,
		Poller: c.last.poller, SweepMs: c.last.sweepMs, ReadUnixMs: c.last.readMs,
		PortInfo: info.PortInfo, SpeedBps: b.status.speedBps, StatusSinceUnixMs: b.status.sinceMs, StatusConfirmedUnixMs: b.status.confirmedMs,
		PolledBps: b.status.polledBps,
	}
	if b.fall != nil {
		saved.TrafficBeforeFall, saved.ErrorsBeforeFall = b.fall.traffic[:], b.fall.errors[:]
	}
	return saved
}

func restoreBaseline(p *schema.Baseline) *baseline {
	if p == nil {
		return nil
	}
	// Another version may have saved fewer counters or more. Those that it lacks are unknown until the
	// port's next sample, and those that this version does not know are dropped.
	var errors [schema.ErrorCounters]uint64
	copy(errors[:], p.Errors)
	for i := range errors {
		errors[i]-- // They are saved as one more, so 0 becomes schema.Unknown.
	}
	traffic := unknownTraffic()
	copy(traffic[:], p.Traffic)
	const knownCounters = 1<<schema.ErrorCounters - 1
	info, _ := (&schema.CounterSample{PortInfo: p.PortInfo}).Info()
	var fallen *fall
	if len(p.TrafficBeforeFall) > 0 {
		fallen = new(fall)
		copy(fallen.traffic[:], p.TrafficBeforeFall)
		copy(fallen.errors[:], p.ErrorsBeforeFall)
	}
	return &baseline{
		status: statusBaseline{info, p.SpeedBps, p.StatusSinceUnixMs, p.StatusConfirmedUnixMs, p.PolledBps},
		fall:   fallen,
		former: restoreBaseline(p.Former),
		clock: clock{
			last:  stamp{p.ReceivedUnixMs, p.UptimeMs, p.Sequence, polledStamp{p.Poller, p.SweepMs, p.ReadUnixMs}},
			endMs: p.EndUnixMs, behindSinceMs: p.BehindSinceUnixMs, periodMs: p.PeriodMs,
			restarted: p.Restarted, restartUptimeMs: p.RestartUptimeMs, wrapped: p.Wrapped,
			rejectedSinceMs: p.RejectedSinceUnixMs, slowSamples: p.SlowSamples, slowMs: p.SlowMs,
		},
		traffic: trafficReading{traffic, p.ShortPackets},
		errors:  errorBaseline{errors, uint16(p.StuckErrors & knownCounters), p.WideErrors},
	}
}
