package sflow

import (
	"bytes"
	"encoding/binary"

	goflow "github.com/netsampler/goflow2/v2/decoders/sflow"

	"github.com/ibscope/ibscope/schema"
)

// The flow records that describe an InfiniBand packet.
const (
	rawHeaderRecord = 1
	lrhRecord       = 1031
	grhRecord       = 1032
	bthRecord       = 1033

	infiniBandProtocol = 18
	// internalInterface is the device itself: where a host's packets come from and go to.
	internalInterface = 1<<30 - 1
)

// readInterface returns an ifIndex, or 0 for anything else: none, several, or a discard.
func readInterface(r *reader, expanded bool) uint32 {
	var format uint32
	if expanded {
		format = r.uint32()
	}
	if value := r.uint32(); format == 0 && value != internalInterface && (expanded || value < internalInterface) {
		return value
	}
	return 0
}

func (dec *Decoder) decodeFlowSample(r reader, expanded bool, d *schema.Datagram) {
	s := d.AddPacket()
	s.Sequence = r.uint32()
	class, index := readSource(&r, expanded)
	s.SamplingRate = r.uint32()
	r.bytes(8) // The sample pool and the drops.
	s.Input, s.Output = readInterface(&r, expanded), readInterface(&r, expanded)
	if class == 0 {
		s.Ifindex = index
	}
	for records := r.uint32(); records > 0 && !r.short; records-- {
		if tag, body := r.element(); !r.short && !dec.decodeFlowRecord(tag, reader{rest: body}, s) {
			dec.Stats.Skipped[UnknownRecord]++
		}
	}
	switch {
	case r.short:
		dec.Stats.Skipped[MalformedSample]++
	case s.Slid == 0 || s.Dlid == 0 || s.Slid|s.Dlid > 0xffff:
		dec.Stats.Skipped[NotInfiniBand]++
	default:
		return
	}
	d.Packets = d.Packets[:len(d.Packets)-1]
}

// decodeFlowRecord takes the shorter forms of the GRH and BTH records that some agents send.
func (dec *Decoder) decodeFlowRecord(tag uint32, r reader, s *schema.PacketSample) bool {
	switch {
	case tag == lrhRecord && len(r.rest) >= 16:
		r.uint32()
		s.ServiceLevel, s.Dlid, s.Slid = r.uint32()&0xf, r.uint32(), r.uint32()
	case tag == grhRecord && len(r.rest) >= 40:
		s.Dgid = append(s.Dgid[:0], r.rest[24:40]...)
		r.bytes(44)
		if s.Length == 0 {
			s.Length = r.uint32()
		}
	case tag == bthRecord && len(r.rest) >= 8:
		s.HasTransport, s.Pkey, s.QueuePair = true, r.uint32()&0xffff, r.uint32()&0xffffff
	case tag == rawHeaderRecord:
		dec.decodeRawHeader(r.rest, s)
	default:
		return false
	}
	return true
}

func (dec *Decoder) decodeRawHeader(body []byte, s *schema.PacketSample) {
	dec.record = *bytes.NewBuffer(body)
	record, err := goflow.DecodeFlowRecord(&goflow.RecordHeader{DataFormat: rawHeaderRecord}, &dec.record)
	raw, ok := record.Data.(goflow.SampledHeader)
	if err != nil || !ok {
		return
	}
	// goflow2's OriginalLength is that of the header, and its HeaderData includes the padding.
	s.Length = raw.FrameLength
	if raw.Protocol == infiniBandProtocol && raw.OriginalLength >= 8 && int(raw.OriginalLength) <= len(raw.HeaderData) {
		decodeHeaders(raw.HeaderData[:raw.OriginalLength], s)
	}
}

func decodeHeaders(header []byte, s *schema.PacketSample) {
	const localHeader, globalHeader, lrhBytes, grhBytes = 2, 3, 8, 40
	word := func(b []byte) uint32 { return uint32(binary.BigEndian.Uint16(b)) }
	s.ServiceLevel, s.Dlid, s.Slid = uint32(header[1]>>4), word(header[2:]), word(header[6:])
	// Some agents get the frame's length wrong, and the header has its own.
	if words := word(header[4:]) & 0x7ff; words > 0 {
		s.Length = 4 * words
	}
	next, rest := header[1]&3, header[lrhBytes:]
	if next == globalHeader && len(rest) >= grhBytes {
		s.Dgid, next, rest = append(s.Dgid[:0], rest[24:grhBytes]...), localHeader, rest[grhBytes:]
	}
	if next == localHeader && len(rest) >= 8 {
		s.HasTransport, s.Pkey, s.QueuePair = true, word(rest[2:]), binary.BigEndian.Uint32(rest[4:])&0xffffff
	}
}

// flowSample writes the packet's raw headers, as hsflowd does.
func (w *writer) flowSample(s *schema.PacketSample) {
	put := binary.BigEndian
	header := put.AppendUint16(put.AppendUint16(put.AppendUint16([]byte{0, byte(s.ServiceLevel<<4) | 2}, uint16(s.Dlid)), uint16(s.Length/4)), uint16(s.Slid))
	if len(s.Dgid) > 0 {
		header[1] |= 3
		header = append(append(header, make([]byte, 24)...), s.Dgid...)
	}
	if s.HasTransport {
		header = append(put.AppendUint32(put.AppendUint32(header, s.Pkey), s.QueuePair), 0, 0, 0, 0)
	}
	sample := w.begin(expandedFlowSample)
	w.uint32s(s.Sequence, 0, s.Ifindex, s.SamplingRate, s.Sequence*s.SamplingRate, 0, 0, s.Input, 0, s.Output, 1)
	record := w.begin(rawHeaderRecord)
	w.uint32s(infiniBandProtocol, s.Length, 0)
	w.text(string(header))
	w.end(record)
	w.end(sample)
}
