package simulator

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

// Where the values that change are in a datagram's header, and in a sample with an interface record and an InfiniBand one.
const (
	agentAt, datagramNumberAt, uptimeAt, sampleCountAt, headerBytes = 8, 16, 20, 24, 28

	sampleNumberAt, sourceAt, ifIndexAt, speedAt            = 8, 12, 28, 36
	inOctetsAt, inPacketsAt, outOctetsAt, outPacketsAt      = 52, 60, 84, 92
	xmitPacketsAt, receivedPacketsAt, errorsAt, sampleBytes = 124, 132, 140, 188
)

// stream makes datagrams by patching one template, from ports that lie side by side in memory.
type stream struct {
	*Simulator
	// ports is in the order of the agents.
	ports    [][]streamedPort
	template []byte
	// planned counts the polls that are done or waiting. One waits if its agent is late.
	planned int
	waiting []plannedPoll
}

type streamedPort struct {
	tx, rx                          restless
	txOffset, rxOffset, capacityBps uint64
	errors                          []Errors
	number                          uint32
}

type plannedPoll struct {
	agent, round int
	after        time.Duration
}

// Stream is a far quicker Advance, for a Restless simulation with no Poller, no Sampling and no faults but Errors.
// The function that it returns emits what is due before a time since the start. A payload is valid only in its call.
// Each stream begins at the start, and leaves the Simulator as it is, so take none after Advance.
func (s *Simulator) Stream() func(until time.Duration, emit func(agent netip.Addr, payload []byte)) {
	st := &stream{Simulator: s}
	for _, a := range s.agents {
		ports := make([]streamedPort, len(a.ports))
		for i, p := range a.ports {
			ports[i] = streamedPort{p.out.restless, p.out.reverse.restless, p.txOffset, p.rxOffset, p.out.capacityBps, p.out.errors, uint32(p.out.from.Number)}
		}
		st.ports = append(st.ports, ports)
	}
	blank := &schema.CounterSample{
		HasInterface: true, HasInfiniband: true, IfType: sflow.IfTypeInfiniBand, IfStatus: adminUp | operUp, Errors: make([]uint64, schema.StandardErrorCounters),
	}
	st.template = sflow.Append(nil, &schema.Datagram{Agent: make([]byte, 4), Counters: slices.Repeat([]*schema.CounterSample{blank}, sflow.SamplesPerDatagram)})
	return st.advance
}

func (st *stream) advance(until time.Duration, emit func(netip.Addr, []byte)) {
	for ; len(st.agents) > 0; st.planned++ {
		agent, round := st.planned%len(st.agents), st.planned/len(st.agents)
		due := time.Duration(round)*st.config.Poll + st.agents[agent].phase
		if due >= until {
			break
		}
		st.waiting = append(st.waiting, plannedPoll{agent, round, due + st.lateness(st.planned)})
	}
	slices.SortStableFunc(st.waiting, func(a, b plannedPoll) int { return cmp.Compare(a.after, b.after) })
	done := 0
	for ; done < len(st.waiting) && st.waiting[done].after < until; done++ {
		st.emitPoll(st.waiting[done], emit)
	}
	st.waiting = slices.Delete(st.waiting, 0, done)
}

func (st *stream) emitPoll(poll plannedPoll, emit func(netip.Addr, []byte)) {
	a, ports, now := st.agents[poll.agent], st.ports[poll.agent], st.config.Start.Add(poll.after)
	trafficMs, address := st.trafficMs(now), a.address.As4()
	datagramsPerPoll := (len(ports) + sflow.SamplesPerDatagram - 1) / sflow.SamplesPerDatagram
	number := a.datagrams + uint32(poll.round*datagramsPerPoll)
	copy(st.template[agentAt:], address[:])
	binary.BigEndian.PutUint32(st.template[uptimeAt:], uint32(now.Sub(a.boot).Milliseconds()))
	for chunk := range slices.Chunk(ports, sflow.SamplesPerDatagram) {
		number++
		binary.BigEndian.PutUint32(st.template[datagramNumberAt:], number)
		binary.BigEndian.PutUint32(st.template[sampleCountAt:], uint32(len(chunk)))
		for i := range chunk {
			chunk[i].patch((*[sampleBytes]byte)(st.template[headerBytes+i*sampleBytes:]), a.samples+uint32(poll.round)+1, trafficMs, now)
		}
		emit(a.address, st.template[:headerBytes+len(chunk)*sampleBytes])
	}
}

func (p *streamedPort) patch(sample *[sampleBytes]byte, number uint32, trafficMs int64, now time.Time) {
	put32, put64 := binary.BigEndian.PutUint32, binary.BigEndian.PutUint64
	out, in := p.tx.upTo(trafficMs)+p.txOffset, p.rx.upTo(trafficMs)+p.rxOffset
	put32(sample[sampleNumberAt:], number)
	put32(sample[sourceAt:], p.number)
	put32(sample[ifIndexAt:], p.number)
	put64(sample[speedAt:], p.capacityBps)
	put64(sample[inOctetsAt:], in)
	put64(sample[outOctetsAt:], out)
	put32(sample[inPacketsAt:], uint32(in/bytesPerPacket))
	put32(sample[outPacketsAt:], uint32(out/bytesPerPacket))
	put64(sample[receivedPacketsAt:], in/bytesPerPacket)
	put64(sample[xmitPacketsAt:], out/bytesPerPacket)
	clear(sample[errorsAt:])
	for _, errors := range p.errors {
		count := sample[errorsAt+4*int(errors.Counter):]
		put32(count, uint32(min(uint64(binary.BigEndian.Uint32(count))+errors.upTo(now), errors.Counter.NarrowMax())))
	}
}
