package simulator

import (
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

const packetsPerDatagram = 12

// Sampling says where packets are sampled. An agent sends its samples when it polls.
type Sampling struct {
	// AtHosts and AtSwitches are the sampling rates there, or 0 for none. Hosts sample what they
	// send, and switches what they receive.
	AtHosts, AtSwitches uint32
	// From is when sampling begins.
	From time.Time
	// Seen, if set, is told of each sample.
	Seen func(Sample)
}

// Sample is the truth about a sampled packet. Links are given by the ports that send.
type Sample struct {
	Time  time.Time
	Link  topology.Port
	Path  []topology.Port
	User  User
	Bytes uint32
}

// samplePackets returns datagrams for the packets that the agent has sampled since its last poll.
func (s *Simulator) samplePackets(a *agent, now time.Time) (payloads [][]byte) {
	sampling, atSwitch := &s.config.Sampling, a.node.Kind == topology.Switch
	rate := sampling.AtHosts
	if atSwitch {
		rate = sampling.AtSwitches
	}
	if rate == 0 || a.polledAt.IsZero() || now.Before(sampling.From) {
		return nil
	}
	var samples []*schema.PacketSample
	for _, port := range a.ports {
		watched, number := port.out, uint32(port.out.from.Number)
		input, output := uint32(0), number
		if atSwitch {
			watched, input, output = port.out.reverse, number, 0
		}
		for _, f := range watched.flows {
			expected := f.bytesPerMs * s.work(f.job, a.polledAt, now) / float64(f.job.packetBytes) / float64(rate)
			for expected -= s.dice.ExpFloat64(); expected > 0 && watched.stateAt(now) == schema.Active; expected -= s.dice.ExpFloat64() {
				dst := f.path[len(f.path)-1].reverse
				samples = append(samples, &schema.PacketSample{
					Ifindex: number, Input: input, Output: output, SamplingRate: rate, Length: f.job.packetBytes,
					Slid: uint32(f.path[0].lid), Dlid: uint32(dst.lid), HasTransport: true, Pkey: 0xffff, QueuePair: 0x100 + uint32(f.path[0].lid),
				})
				port.packetSamples++
				samples[len(samples)-1].Sequence = port.packetSamples
				s.tell(watched, f, now)
			}
		}
	}
	for chunk := range slices.Chunk(samples, packetsPerDatagram) {
		a.datagrams++
		payloads = append(payloads, sflow.Append(nil, &schema.Datagram{
			Agent: a.address.AsSlice(), Sequence: a.datagrams, UptimeMs: uint32(now.Sub(a.boot).Milliseconds()), Packets: chunk,
		}))
	}
	return payloads
}

func (s *Simulator) tell(at *direction, f *flow, now time.Time) {
	if seen := s.config.Sampling.Seen; seen != nil {
		path := make([]topology.Port, len(f.path))
		for i, d := range f.path {
			path[i] = d.from
		}
		seen(Sample{now, at.from, path, s.user(f), f.job.packetBytes})
	}
}
