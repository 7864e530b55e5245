package schema

import "slices"

// Packet is a PacketSample as a plain value.
type Packet struct {
	IfIndex, Input, Output uint32
	Rate, Bytes            uint32
	SLID, DLID             uint16
	ServiceLevel           uint8
	// HasTransport says that PKey and QueuePair are known.
	HasTransport bool
	PKey         uint16
	QueuePair    uint32
	// DGID is all zeros if the packet has no global route header.
	DGID [16]byte
}

// Value returns a copy that shares no memory with the sample.
func (s *PacketSample) Value() Packet {
	p := Packet{
		IfIndex: s.Ifindex, Input: s.Input, Output: s.Output, Rate: s.SamplingRate, Bytes: s.Length,
		SLID: uint16(s.Slid), DLID: uint16(s.Dlid), ServiceLevel: uint8(s.ServiceLevel),
		HasTransport: s.HasTransport, PKey: uint16(s.Pkey), QueuePair: s.QueuePair,
	}
	copy(p.DGID[:], s.Dgid)
	return p
}

// AddPacket appends an empty sample, reusing one from before the last ResetVT if there is one.
func (d *Datagram) AddPacket() *PacketSample {
	n := len(d.Packets)
	d.Packets = slices.Grow(d.Packets, 1)[:n+1]
	if d.Packets[n] == nil {
		d.Packets[n] = new(PacketSample)
	}
	d.Packets[n].ResetVT()
	return d.Packets[n]
}

// PacketRow is a sampled packet at the port where it was seen.
type PacketRow struct {
	Origin
	Packet
	TimeMs int64
	// Outbound says that the packet left by that port.
	Outbound bool
	// From and To are the LIDs' hosts, or for To a multicast group.
	From, To string
}
