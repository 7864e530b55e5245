package sflow

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// Decoder decodes datagrams. The zero value is ready. It is not safe for concurrent use.
//
// It walks the framing itself, because goflow2 lets one odd sample cost the rest of a datagram, and
// trusts the counts that it reads. It also reads the counter records, for which goflow2 would allocate.
type Decoder struct {
	// Stats is the caller's to read and reset.
	Stats      Stats
	Enterprise Enterprise
	record     bytes.Buffer
	// fabric is the last name that a poller gave, kept so that the next is not allocated again.
	fabric string
}

// Decode replaces d with the payload's contents, and reports whether it was sFlow version 5.
// The sender stands in for an agent that gives no address of its own. The receive time is left empty, and
// so is the fabric unless a poller names it.
func (dec *Decoder) Decode(payload []byte, sender netip.Addr, d *schema.Datagram) bool {
	d.ResetVT()
	r := reader{rest: payload}
	if first := r.uint32(); first != version && !r.short {
		dec.Stats.Skipped[lookalike(first)]++
		return false
	}
	agent, known := readAgent(&r, sender)
	d.SubAgent, d.Sequence, d.UptimeMs = r.uint32(), r.uint32(), r.uint32()
	samples := r.uint32()
	switch {
	case r.short:
		dec.Stats.Skipped[ShortHeader]++
		return false
	case !known:
		dec.Stats.Skipped[BadAgentAddress]++
		return false
	}
	agent, sender = agent.Unmap().WithZone(""), sender.Unmap().WithZone("")
	if isAnonymous(agent, sender) {
		d.StatedAgent, _ = agent.AppendBinary(d.StatedAgent)
		agent = sender
	}
	d.Agent, _ = agent.AppendBinary(d.Agent)

	for range samples {
		tag, body := r.element()
		if r.short {
			dec.Stats.Skipped[Truncated]++
			break
		}
		switch tag {
		case counterSample, expandedCounterSample:
			dec.Stats.CounterSamples++
			dec.decodeCounterSample(reader{rest: body}, tag == expandedCounterSample, d)
		case flowSample, expandedFlowSample:
			dec.Stats.FlowSamples++
			dec.decodeFlowSample(reader{rest: body}, tag == expandedFlowSample, d)
		default:
			dec.Stats.Skipped[UnknownSample]++
		}
	}
	return true
}

func readAgent(r *reader, sender netip.Addr) (netip.Addr, bool) {
	switch r.uint32() {
	case addressUnknown:
		return sender, sender.IsValid()
	case addressIPv4:
		return netip.AddrFromSlice(r.bytes(4))
	case addressIPv6:
		return netip.AddrFromSlice(r.bytes(16))
	}
	return netip.Addr{}, false
}

// isAnonymous reports whether an agent's address is one that any unconfigured device may give, while its sender's says more.
func isAnonymous(agent, sender netip.Addr) bool {
	return sender.IsValid() && (agent.IsUnspecified() || agent.IsLoopback() && !sender.IsLoopback())
}

// readSource reads a sample's data source. Only class 0 is an ifIndex.
func readSource(r *reader, expanded bool) (class, index uint32) {
	if expanded {
		return r.uint32(), r.uint32()
	}
	source := r.uint32()
	return source >> compactIndexBits, source & (1<<compactIndexBits - 1)
}

func (dec *Decoder) decodeCounterSample(r reader, expanded bool, d *schema.Datagram) {
	sequence := r.uint32()
	class, index := readSource(&r, expanded)
	var generic, infiniBand, host, reading, portInfo []byte
	for records := r.uint32(); records > 0; records-- {
		tag, body := r.element()
		if r.short {
			break
		}
		switch {
		case tag == interfaceRecord && len(body) >= interfaceRecordBytes:
			generic = body
		case tag == infiniBandRecord && len(body) == otherInfiniBandLayoutBytes:
			dec.Stats.Skipped[InfiniBand80Bytes]++
		case tag == infiniBandRecord && len(body) >= infiniBandRecordBytes:
			infiniBand = body
		case tag == interfaceRecord || tag == infiniBandRecord:
			dec.Stats.Skipped[ShortRecord]++
		case tag == hostRecord:
			host = body
		case tag == dec.Enterprise.tag(nodeRecord):
			dec.decodeNode(reader{rest: body}, d)
		case tag == dec.Enterprise.tag(readingRecord):
			reading = body
		case tag == dec.Enterprise.tag(portInfoRecord):
			portInfo = body
		case tag == dec.Enterprise.tag(physicalRecord):
			dec.decodePhysical(reader{rest: body}, d)
		case tag == dec.Enterprise.tag(sensorRecord):
			dec.decodeSensors(reader{rest: body}, d)
		case tag == dec.Enterprise.tag(peerRecord):
			dec.decodePeers(reader{rest: body}, d)
		default:
			dec.Stats.Skipped[UnknownRecord]++
		}
	}
	if r.short {
		dec.Stats.Skipped[MalformedSample]++
		return
	}
	// A hypervisor sends a host record for each guest too, under a class of its own.
	const virtualMachineClass = 3
	if host != nil && class != virtualMachineClass {
		dec.decodeHost(reader{rest: host}, d)
	}
	switch {
	case generic == nil && infiniBand == nil && reading == nil:
	case class != 0:
		dec.Stats.Skipped[NotAnInterface]++
	default:
		sample := sampleFor(d, index, generic != nil, infiniBand != nil)
		sample.Sequence = sequence
		if generic != nil {
			decodeInterface((*[interfaceRecordBytes]byte)(generic), sample)
		}
		if infiniBand != nil {
			decodeInfiniBand((*[infiniBandRecordBytes]byte)(infiniBand), sample)
		}
		if reading != nil {
			dec.decodeReading(reader{rest: reading}, sample)
		}
		if portInfo != nil {
			dec.decodePortInfo(reader{rest: portInfo}, sample)
		}
	}
}

// sampleFor returns a new sample, or the one before if an agent sent one port's records apart.
func sampleFor(d *schema.Datagram, ifIndex uint32, hasInterface, hasInfiniBand bool) *schema.CounterSample {
	if n := len(d.Counters); n > 0 {
		last := d.Counters[n-1]
		if last.Ifindex == ifIndex && last.HasInterface != hasInterface && last.HasInfiniband != hasInfiniBand {
			return last
		}
	}
	sample := d.AddCounters()
	sample.Ifindex = ifIndex
	return sample
}

func decodeInterface(body *[interfaceRecordBytes]byte, sample *schema.CounterSample) {
	word := func(i int) uint32 { return binary.BigEndian.Uint32(body[4*i:]) }
	long := func(i int) uint64 { return binary.BigEndian.Uint64(body[4*i:]) }
	sample.HasInterface = true
	sample.IfType, sample.IfStatus = word(1), word(5)
	if speed := long(2); speed != schema.Unknown {
		sample.IfSpeed = speed
	}
	sample.InOctets, sample.InPackets = long(6), sumPackets(word(8), word(9), word(10))
	sample.OutOctets, sample.OutPackets = long(14), sumPackets(word(16), word(17), word(18))
}

func sumPackets(unicast, multicast, broadcast uint32) uint64 {
	if unicast == unsupported32 {
		return schema.Unknown
	}
	for _, count := range [...]uint32{multicast, broadcast} {
		if count != unsupported32 {
			unicast += count
		}
	}
	return uint64(unicast)
}

func decodeInfiniBand(body *[infiniBandRecordBytes]byte, sample *schema.CounterSample) {
	sample.HasInfiniband = true
	sample.PortXmitPkts, sample.PortRcvPkts = binary.BigEndian.Uint64(body[:]), binary.BigEndian.Uint64(body[8:])
	var counts [schema.StandardErrorCounters]uint64
	for i := range counts {
		counts[i] = uint64(binary.BigEndian.Uint32(body[16+4*i:]))
		if counts[i] == unsupported32 {
			counts[i] = schema.Unknown
		}
	}
	sample.Errors = append(sample.Errors, counts[:]...)
}

func (dec *Decoder) decodeHost(r reader, d *schema.Datagram) {
	name := r.bytes(r.uint32())
	if r.short || len(name) > maxHostNameBytes {
		dec.Stats.Skipped[ShortRecord]++
		return
	}
	// Protobuf strings must be UTF-8.
	d.HostName = strings.ToValidUTF8(string(bytes.TrimRight(name, "\x00 ")), "?")
}
