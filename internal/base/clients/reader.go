package clients

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
)

const fetchBytes = 1 << 20

// Message is a Kafka message. Its Value is valid only while it is being visited.
type Message struct {
	Offset int64
	Time   time.Time
	Value  []byte
}

// PartitionReader reads one partition at offsets of the caller's choosing. Unlike kafka-go's Reader
// it never skips offsets that retention took, and holds nothing between calls.
// It is not safe for concurrent use.
type PartitionReader struct {
	client    *KafkaClient
	partition int
	value     []byte
}

// Reader returns a reader for one of the topic's partitions.
func (c *KafkaClient) Reader(partition int) *PartitionReader {
	return &PartitionReader{client: c, partition: partition}
}

// Fetch waits at most wait for messages from offset on, and visits them until visit returns false.
// It returns the offset after the partition's last message.
func (r *PartitionReader) Fetch(ctx context.Context, offset int64, wait time.Duration, visit func(Message) bool) (int64, error) {
	response, err := r.client.Fetch(ctx, &kafka.FetchRequest{
		Topic: r.client.Topic, Partition: r.partition, Offset: offset,
		MinBytes: 1, MaxBytes: fetchBytes, MaxWait: max(wait, time.Millisecond),
	})
	if err == nil {
		err = response.Error
	}
	for err == nil {
		var record *kafka.Record
		if record, err = response.Records.ReadRecord(); errors.Is(err, io.EOF) {
			return response.HighWatermark, nil
		}
		if err == nil {
			err = r.readValue(record)
		}
		// A fetch starts at the beginning of the batch that holds the offset.
		if err == nil && record.Offset >= offset && !visit(Message{record.Offset, record.Time, r.value}) {
			return response.HighWatermark, nil
		}
	}
	return 0, fmt.Errorf("fetching offset %d of partition %d: %w", offset, r.partition, err)
}

// readValue copies a record's value, and gives its buffers back to kafka-go.
func (r *PartitionReader) readValue(record *kafka.Record) error {
	if record.Key != nil {
		_ = record.Key.Close()
	}
	if r.value = r.value[:0]; record.Value == nil {
		return nil
	}
	r.value = slices.Grow(r.value, record.Value.Len())[:record.Value.Len()]
	_, err := io.ReadFull(record.Value, r.value)
	return errors.Join(err, record.Value.Close())
}

// Read visits the messages from offset from up to, but not including, offset to.
func (r *PartitionReader) Read(ctx context.Context, from, to int64, visit func(Message)) error {
	for from < to {
		start := from
		end, err := r.Fetch(ctx, from, time.Second, func(message Message) bool {
			if message.Offset < to {
				visit(message)
			}
			from = message.Offset + 1
			return from < to
		})
		if err != nil {
			return err
		}
		if from == start {
			if end < to {
				return fmt.Errorf("partition %d ends at offset %d, before %d", r.partition, end, to)
			}
			from++ // The offset holds no message: a foreign producer's transaction marker, say.
		}
	}
	return nil
}
