// Package ingest gets counters into Kafka.
package ingest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/snappy"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/timing"
)

// maxRequestBytes is well under Kafka's default limit of 1 MB.
const maxRequestBytes = 512 << 10

// Counters hardly compress better at kafka-go's default level, which takes twice as long.
func init() { compress.SnappyCodec.Compression = snappy.FasterCompression }

// Producer writes batches to Kafka. It does without kafka-go's Writer, whose own batching would copy
// every message twice.
type Producer struct {
	client *clients.KafkaClient
}

// NewProducer returns a Producer for the client's topic.
func NewProducer(client *clients.KafkaClient) *Producer { return &Producer{client} }

// Send returns once all replicas have the batch. It reports each failed attempt and tries again until
// ctx ends; then it returns how many datagrams may not have arrived. An attempt whose reply was lost is
// repeated: workers drop repeats. A failed attempt may go on reading the batch, so do not change that.
func (p *Producer) Send(ctx context.Context, batch *Batch, failed func(error)) (unsent int) {
	messages := batch.messages()
	for backoff := (timing.Backoff{}); len(messages) > 0; {
		var err error
		if messages, err = p.write(ctx, messages); err == nil {
			break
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

// write makes one attempt on all partitions at once, and returns what is left for the next.
func (p *Producer) write(ctx context.Context, messages []message) ([]message, error) {
	count, err := p.client.Partitions(ctx)
	if err != nil {
		return messages, err
	}
	numbers, shares, errs := make([]int, count), make([][]message, count), make([]error, count)
	for i := range count {
		numbers[i], shares[i] = i, make([]message, 0, 2*len(messages)/count)
	}
	for _, m := range messages {
		// Java's partitioner, so that other tools find a key where they expect it.
		i := kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: m.key}, numbers...)
		shares[i] = append(shares[i], m)
	}
	var writes sync.WaitGroup
	for i := range shares {
		if len(shares[i]) > 0 {
			writes.Go(func() { shares[i], errs[i] = p.writeTo(ctx, i, shares[i]) })
		}
	}
	writes.Wait()
	return slices.Concat(shares...), cmp.Or(errs...)
}

// writeTo sends one request after another and stops at the first that fails, so that none overtakes.
func (p *Producer) writeTo(ctx context.Context, partition int, messages []message) ([]message, error) {
	for len(messages) > 0 {
		count := 0
		for size := 0; count < len(messages) && size < maxRequestBytes; count++ {
			size += len(messages[count].key) + len(messages[count].value)
		}
		response, err := p.client.Produce(ctx, &kafka.ProduceRequest{
			Topic: p.client.Topic, Partition: partition, RequiredAcks: kafka.RequireAll, Compression: kafka.Snappy,
			Records: &records{rest: messages[:count]},
		})
		if err == nil {
			err = response.Error
		}
		if err != nil {
			return messages, fmt.Errorf("writing to partition %d: %w", partition, err)
		}
		messages = messages[count:]
	}
	return nil, nil
}

// records is a kafka.RecordReader that allocates nothing.
type records struct {
	rest       []message
	record     kafka.Record
	key, value recordBytes
}

type recordBytes struct{ bytes.Reader }

func (*recordBytes) Close() error { return nil }

func (r *records) ReadRecord() (*kafka.Record, error) {
	if len(r.rest) == 0 {
		return nil, io.EOF
	}
	r.key.Reset(r.rest[0].key)
	r.value.Reset(r.rest[0].value)
	r.record, r.rest = kafka.Record{Key: &r.key, Value: &r.value}, r.rest[1:]
	return &r.record, nil
}
