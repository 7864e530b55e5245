package simulator

import (
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

const (
	bytesPerPacket  = 2900
	adminUp, operUp = 1, 2
	// polledPerDatagram is how many ports fit a frame with the poller's records.
	polledPerDatagram = 4
)

// agent is the sFlow agent of one node. A port's ifIndex is its number.
type agent struct {
	node    *topology.Node
	address netip.Addr
	// phase is how far into each polling interval it samples.
	phase    time.Duration
	boot     time.Time
	polledAt time.Time
	// samples and datagrams are its two kinds of sequence number.
	samples, datagrams uint32
	ports              []*agentPort
}

type agentPort struct {
	out *direction
	// txOffset and rxOffset turn the true bytes into the counters' values.
	txOffset, rxOffset uint64
	errorsClearedAt    time.Time
	packetSamples      uint32
}

// poll samples every port, and returns the datagrams.
func (s *Simulator) poll(a *agent, now time.Time) [][]byte {
	s.applyEvents(a, now)
	payloads := s.samplePackets(a, now)
	lastPoll := a.polledAt
	a.polledAt = now
	a.samples++
	perDatagram, poller := sflow.SamplesPerDatagram, s.config.Poller
	if poller != nil {
		perDatagram = polledPerDatagram
	}
	for ports := range slices.Chunk(a.ports, perDatagram) {
		a.datagrams++
		d := &s.datagram
		d.ResetVT()
		d.Agent, d.Sequence, d.UptimeMs = a.address.AsSlice(), a.datagrams, uint32(now.Sub(a.boot).Milliseconds())
		if poller != nil {
			d.Agent, d.SubAgent = schema.NodeAddress(uint64(a.node.GUID)).AsSlice(), poller.ID
			d.Fabric, d.NodeGuid, d.SweepMs = poller.Fabric, uint64(a.node.GUID), uint32(s.config.Poll.Milliseconds())
		}
		for _, port := range ports {
			sample := d.AddCounters()
			s.sample(port, a.samples, now, sample)
			s.misread(port.out.from, lastPoll, now, sample)
		}
		payloads = append(payloads, sflow.Append(make([]byte, 0, 64+192*len(ports)), d))
	}
	return append(payloads, s.readPhysical(a, lastPoll, now)...)
}

func (s *Simulator) sample(port *agentPort, sequence uint32, now time.Time, sample *schema.CounterSample) {
	sample.Ifindex, sample.Sequence = uint32(port.out.from.Number), sequence
	sample.HasInterface, sample.HasInfiniband = true, true
	sample.IfType, sample.IfSpeed, sample.IfStatus = sflow.IfTypeInfiniBand, port.out.capacityAt(now), adminUp
	if port.out.stateAt(now) == schema.Active {
		sample.IfStatus |= operUp
	}
	if poller := s.config.Poller; poller != nil {
		sample.ReadUnixMs = now.Add(poller.Skew).UnixMilli()
		sample.PortXmitWait = uint64(s.config.Faults.Waits[port.out.from]*now.Sub(s.config.Start).Seconds()) + s.waitTicks(port.out, now)
		if slices.Contains(s.config.Faults.FullWaits, port.out.from) {
			sample.PortXmitWait = math.MaxUint32
		}
		sample.SetInfo(port.out.info(now))
		// The poller gives a rate only for a port that is active and names one.
		if port.out.stateAt(now) != schema.Active || port.out.rateAt(now).CapacityBps() == 0 {
			sample.IfSpeed = 0
		}
	}
	sample.OutOctets, sample.InOctets = s.carried(port.out, now)+port.txOffset, s.carried(port.out.reverse, now)+port.rxOffset
	sample.PortXmitPkts, sample.PortRcvPkts = sample.OutOctets/bytesPerPacket, sample.InOctets/bytesPerPacket
	sample.OutPackets, sample.InPackets = uint64(uint32(sample.PortXmitPkts)), uint64(uint32(sample.PortRcvPkts))
	sample.Errors = append(sample.Errors, make([]uint64, schema.StandardErrorCounters)...)
	sample.Errors[schema.LinkDownedCounter] = port.out.timesDowned(port.errorsClearedAt, now)
	for _, errors := range port.out.errors {
		count := &sample.Errors[errors.Counter]
		*count = min(*count+errors.upTo(now)-errors.upTo(port.errorsClearedAt), errors.Counter.NarrowMax())
	}
}

// applyEvents carries out the restarts and clears since the agent's last poll.
func (s *Simulator) applyEvents(a *agent, now time.Time) {
	due := func(at time.Time) bool { return at.After(a.polledAt) && !at.After(now) }
	clearPort := func(port *agentPort, at time.Time, errorsOnly bool) {
		port.errorsClearedAt = at
		if !errorsOnly {
			port.txOffset, port.rxOffset = -s.carried(port.out, at), -s.carried(port.out.reverse, at)
		}
	}
	for _, restart := range s.config.Faults.Restarts {
		if restart.Node == a.node.GUID && due(restart.At) {
			a.boot, a.samples, a.datagrams = restart.At, 0, 0
			for _, port := range a.ports {
				clearPort(port, restart.At, false)
			}
		}
	}
	for _, event := range s.config.Faults.Clears {
		for _, port := range a.ports {
			if event.Port == port.out.from && due(event.At) {
				clearPort(port, event.At, event.ErrorsOnly)
			}
		}
	}
}
