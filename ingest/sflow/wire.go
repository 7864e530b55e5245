// Package sflow reads and writes the parts of sFlow version 5 that ibscope uses.
package sflow

import "encoding/binary"

const (
	version = 5

	addressUnknown = 0
	addressIPv4    = 1
	addressIPv6    = 2

	flowSample            = 1
	counterSample         = 2
	expandedFlowSample    = 3
	expandedCounterSample = 4

	interfaceRecord  = 1
	infiniBandRecord = 9
	hostRecord       = 2000

	interfaceRecordBytes  = 88
	infiniBandRecordBytes = 64
	// otherInfiniBandLayoutBytes is a layout with two data counters in front of the draft's fields.
	otherInfiniBandLayoutBytes = 80

	compactIndexBits = 24
	maxHostNameBytes = 255
	unsupported32    = 1<<32 - 1

	// IfTypeInfiniBand is the IANA ifType of an InfiniBand port.
	IfTypeInfiniBand = 199
)

// reader reads XDR. A read past the end gives zero and sets short, so callers check once.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) bytes(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.rest, r.short = nil, true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) uint32() uint32 {
	if b := r.bytes(4); b != nil {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

func (r *reader) uint64() uint64 { return uint64(r.uint32())<<32 | uint64(r.uint32()) }

// element reads a sample or a record: a tag, a length and that many bytes.
func (r *reader) element() (tag uint32, body []byte) {
	tag = r.uint32()
	return tag, r.bytes(r.uint32())
}

// writer writes XDR.
type writer []byte

func (w *writer) uint32s(values ...uint32) {
	for _, value := range values {
		*w = binary.BigEndian.AppendUint32(*w, value)
	}
}

func (w *writer) uint64(value uint64) { *w = binary.BigEndian.AppendUint64(*w, value) }

func (w *writer) text(text string) {
	w.uint32s(uint32(len(text)))
	*w = append(append(*w, text...), make([]byte, -len(text)&3)...)
}

// begin starts an element, and returns what end needs to fill in its length.
func (w *writer) begin(tag uint32) int {
	w.uint32s(tag, 0)
	return len(*w)
}

func (w *writer) end(start int) { binary.BigEndian.PutUint32((*w)[start-4:], uint32(len(*w)-start)) }
