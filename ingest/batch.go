package ingest

import (
	"encoding/binary"

	"github.com/ibscope/ibscope/schema"
)

const (
	maxBatchBytes = 2 << 20
	// These keep a batch that is written twice recognisable as such to the workers.
	maxBatchMessages = 4096
	maxBatchSpanMs   = 60_000
)

// Batch is datagrams that are encoded and go to Kafka together. The zero value is empty.
type Batch struct {
	// encoded holds each key and each value behind its length.
	encoded []byte
	count   int
	firstMs int64
}

type message struct{ key, value []byte }

// Len returns how many datagrams the batch holds.
func (b *Batch) Len() int { return b.count }

// HasRoomFor reports whether d may be added.
func (b *Batch) HasRoomFor(d *schema.Datagram) bool {
	return b.count == 0 ||
		b.count < maxBatchMessages && len(b.encoded) < maxBatchBytes && d.ReceivedUnixMs-b.firstMs < maxBatchSpanMs
}

// Add encodes d, and keeps no reference to it.
func (b *Batch) Add(d *schema.Datagram) {
	b.count++
	if b.count == 1 {
		b.firstMs = d.ReceivedUnixMs
	}
	b.addField(d.AppendKey)
	b.addField(d.AppendValue)
}

func (b *Batch) addField(appendTo func([]byte) []byte) {
	start := len(b.encoded)
	b.encoded = appendTo(append(b.encoded, 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(b.encoded[start:], uint32(len(b.encoded)-start-4))
}

func (b *Batch) messages() []message {
	rest := b.encoded
	field := func() []byte {
		end := 4 + binary.LittleEndian.Uint32(rest)
		value := rest[4:end]
		rest = rest[end:]
		return value
	}
	messages := make([]message, b.count)
	for i := range messages {
		messages[i].key, messages[i].value = field(), field()
	}
	return messages
}
