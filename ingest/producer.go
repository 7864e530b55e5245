// Package ingest gets counters into Kafka.
package ingest

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/ibscope/ibscope/internal/clients"
	"github.com/ibscope/ibscope/schema"
)

const (
	// A batch stays well under Kafka's default limit of 1 MB, so that it is one request a partition
	// and a retry cannot overtake.
	maxBatchBytes    = 512 << 10
	maxBatchMessages = 4096
	// maxBatchSpanMs keeps a batch that is written twice recognisable as such to the workers.
	maxBatchSpanMs = 60_000
)

// Batch is datagrams that are encoded and go to Kafka together. The zero value is empty.
type Batch struct {
	// encoded holds each key and each value behind its length.
	encoded  []byte
	messages int
	firstMs  int64
}

// Len returns how many datagrams the batch holds.
func (b *Batch) Len() int { return b.messages }

// HasRoomFor reports whether d may be added.
func (b *Batch) HasRoomFor(d *schema.Datagram) bool {
	return b.messages == 0 ||
		b.messages < maxBatchMessages && len(b.encoded) < maxBatchBytes && d.ReceivedUnixMs-b.firstMs < maxBatchSpanMs
}

// Add encodes d, and keeps no reference to it.
func (b *Batch) Add(d *schema.Datagram) {
	if b.messages++; b.messages == 1 {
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

func (b *Batch) kafkaMessages() []kafka.Message {
	rest := b.encoded
	field := func() []byte {
		end := 4 + binary.LittleEndian.Uint32(rest)
		value := rest[4:end]
		rest = rest[end:]
		return value
	}
	messages := make([]kafka.Message, b.messages)
	for i := range messages {
		messages[i].Key, messages[i].Value = field(), field()
	}
	return messages
}

// Producer writes batches to Kafka.
type Producer struct {
	writer *kafka.Writer
}

// NewProducer returns a Producer for the client's topic.
func NewProducer(client *clients.KafkaClient) *Producer {
	return &Producer{&kafka.Writer{
		Addr: client.Addr, Transport: client.Transport, Topic: client.Topic,
		// Java's partitioner, so that other tools find a key where they expect it.
		Balancer:     kafka.Murmur2Balancer{},
		RequiredAcks: kafka.RequireAll,
		Compression:  kafka.Snappy,
		BatchSize:    maxBatchMessages,
		BatchTimeout: time.Millisecond,
		MaxAttempts:  1,
	}}
}

// Send returns once all replicas have the batch, which must not be changed afterwards.
// It reports each failed attempt and tries again until ctx ends; then it returns how many
// datagrams may not have arrived. An attempt whose reply was lost is repeated: workers drop repeats.
func (p *Producer) Send(ctx context.Context, batch *Batch, failed func(error)) (unsent int) {
	messages := batch.kafkaMessages()
	for backoff := (clients.Backoff{}); len(messages) > 0; {
		err := p.writer.WriteMessages(ctx, messages...)
		if err == nil {
			return 0
		}
		if partial, ok := errors.AsType[kafka.WriteErrors](err); ok {
			var again []kafka.Message
			for i, messageErr := range partial {
				if messageErr != nil {
					again, err = append(again, messages[i]), messageErr
				}
			}
			messages = again
		}
		if ctx.Err() == nil {
			failed(err)
		}
		if !backoff.Wait(ctx) {
			break
		}
	}
	return len(messages)
}

// Close waits for writes that are under way.
func (p *Producer) Close() error { return p.writer.Close() }
