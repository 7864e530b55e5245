package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/ibscope/ibscope/internal/base/timing"
)

const (
	// A broker sends the first batch of messages whole, however few bytes a fetch asks for.
	minFetchBytes, maxFetchBytes = 1 << 10, 1 << 20
	// readPatience is how long Read waits for a message that the broker has and does not send.
	readPatience = time.Minute
)

// Message is a Kafka message. Its Value is valid only while it is being visited.
type Message struct {
	Offset int64
	Time   time.Time
	Value  []byte
}

// PartitionReader reads one partition at offsets of the caller's choosing. Unlike kafka-go's Reader
// it never skips offsets that retention took, and fetches nothing between calls.
// It is not safe for concurrent use.
type PartitionReader struct {
	client     *KafkaClient
	partition  int
	fetchBytes int32
	// end is the offset after the partition's last message, as the broker last gave it.
	end int64
	// unread is what the last fetch brought from offset unreadFrom on. Fetching it again would count against a quota.
	unread     kafka.RecordReader
	unreadFrom int64
	value      []byte
}

// Reader returns a reader for one of the topic's partitions.
func (c *KafkaClient) Reader(partition int) *PartitionReader {
	return &PartitionReader{client: c, partition: partition, fetchBytes: maxFetchBytes}
}

// Fetch waits at most wait for messages from offset on, or as long as a quota demands, and visits them until
// visit returns false. It returns the offset after the partition's last message. A broker may send nothing
// although it has messages, so ask again for the same offset.
func (r *PartitionReader) Fetch(ctx context.Context, offset int64, wait time.Duration, visit func(Message) bool) (int64, error) {
	_, err := r.visitFrom(ctx, offset, wait, r.fetchBytes, visit)
	return r.end, err
}

// Read visits the messages from offset from up to, but not including, offset to.
func (r *PartitionReader) Read(ctx context.Context, from, to int64, visit func(Message)) error {
	var backoff timing.Backoff
	for progressAt := time.Now(); from < to; {
		start, maxBytes := from, r.fetchBytes
		if to-from == 1 {
			maxBytes = minFetchBytes
		}
		got, err := r.visitFrom(ctx, from, time.Second, maxBytes, func(message Message) bool {
			if message.Offset < to {
				visit(message)
			}
			from = message.Offset + 1
			return from < to
		})
		switch {
		case err != nil:
			return err
		case got == gotBatches:
			// Batches with no message in them are a foreign producer's transaction markers, or what compaction left.
			from = max(from, start+1)
			backoff, progressAt = timing.Backoff{}, time.Now()
		case got == gotThrottled:
			progressAt = time.Now()
		case r.end < to:
			return fmt.Errorf("partition %d ends at offset %d, before %d", r.partition, r.end, to)
		case time.Since(progressAt) > readPatience:
			return fmt.Errorf("the broker has sent nothing for offset %d of partition %d in %s, although it has it", from, r.partition, readPatience)
		case !backoff.Wait(ctx):
			return ctx.Err()
		}
	}
	return nil
}

// fetchResult is what a fetch that did not fail came back with.
type fetchResult uint8

const (
	gotNothing fetchResult = iota
	gotThrottled
	gotBatches
)

// visitFrom visits what is unread, if that starts at the offset and holds a message, and otherwise fetches.
func (r *PartitionReader) visitFrom(ctx context.Context, offset int64, wait time.Duration, maxBytes int32, visit func(Message) bool) (fetchResult, error) {
	if r.unread != nil && r.unreadFrom == offset {
		if err := r.visitUnread(offset, visit); err != nil || r.unreadFrom > offset {
			return gotBatches, err
		}
	}
	got, err := r.fetch(ctx, offset, wait, maxBytes)
	if err != nil {
		return got, fmt.Errorf("fetching offset %d of partition %d: %w", offset, r.partition, err)
	}
	if got == gotBatches {
		err = r.visitUnread(offset, visit)
	}
	return got, err
}

// fetch does without kafka-go's own Fetch, which turns a throttled reply into an error and drops the time to wait.
func (r *PartitionReader) fetch(ctx context.Context, offset int64, wait time.Duration, maxBytes int32) (fetchResult, error) {
	r.unread = nil
	limited, cancel := context.WithTimeout(ctx, kafkaRequestTimeout)
	defer cancel()
	const none = -1
	message, err := r.client.Transport.RoundTrip(limited, r.client.Addr, &fetch.Request{
		ReplicaID: none, SessionEpoch: none, MaxWaitTime: int32(max(wait.Milliseconds(), 1)), MinBytes: 1, MaxBytes: maxBytes,
		Topics: []fetch.RequestTopic{{Topic: r.client.Topic, Partitions: []fetch.RequestPartition{{
			Partition: int32(r.partition), FetchOffset: offset, PartitionMaxBytes: maxBytes, CurrentLeaderEpoch: none, LogStartOffset: none,
		}}}},
	})
	response, ok := message.(*fetch.Response)
	switch {
	case !ok:
		return gotNothing, err
	case response.ErrorCode != 0:
		return gotNothing, kafka.Error(response.ErrorCode)
	case len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0:
		// A broker withholds all of a reply that would exceed the quota. While other partitions use a part of
		// the quota, a large fetch never fits.
		r.fetchBytes = max(minFetchBytes, r.fetchBytes/8)
		timing.Sleep(ctx, time.Duration(cmp.Or(response.ThrottleTimeMs, 100))*time.Millisecond)
		return gotThrottled, ctx.Err()
	}
	partition := &response.Topics[0].Partitions[0]
	if partition.ErrorCode != 0 {
		return gotNothing, kafka.Error(partition.ErrorCode)
	}
	r.end = partition.HighWatermark
	if batches, ok := partition.RecordSet.Records.(*protocol.RecordStream); !ok || len(batches.Records) == 0 {
		return gotNothing, nil
	}
	r.unread, r.fetchBytes = partition.RecordSet.Records, min(maxFetchBytes, r.fetchBytes+r.fetchBytes/4)
	return gotBatches, nil
}

func (r *PartitionReader) visitUnread(offset int64, visit func(Message) bool) error {
	for {
		record, err := r.unread.ReadRecord()
		if errors.Is(err, io.EOF) {
			r.unread = nil
			return nil
		}
		if err == nil {
			err = r.readValue(record)
		}
		if err != nil {
			r.unread = nil
			return fmt.Errorf("reading partition %d from offset %d: %w", r.partition, offset, err)
		}
		// A fetch starts at the beginning of the batch that holds the offset.
		if record.Offset < offset {
			continue
		}
		r.unreadFrom = record.Offset + 1
		if !visit(Message{record.Offset, record.Time, r.value}) {
			return nil
		}
	}
}

// readValue copies a record's value, and gives its buffers back to kafka-go.
func (r *PartitionReader) readValue(record *kafka.Record) error {
	if record.Key != nil {
		_ = record.Key.Close()
	}
	r.value = r.value[:0]
	if record.Value == nil {
		return nil
	}
	r.value = slices.Grow(r.value, record.Value.Len())[:record.Value.Len()]
	_, err := io.ReadFull(record.Value, r.value)
	return errors.Join(err, record.Value.Close())
}
