// Package ingest gets counters into Kafka.
package ingest

import (
	"cmp"
	"context"
	"sync"
	"time"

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
	now    func() time.Time
}

// NewProducer returns a Producer for the client's topic.
func NewProducer(client *clients.KafkaClient) *Producer { return &Producer{client, time.Now} }

// Send returns once all replicas have the batch. It reports each failed attempt and tries again until
// ctx ends, unless Kafka refuses the messages for good. It returns how many datagrams may not have arrived. An attempt
// whose reply was lost is repeated: workers drop repeats. A failed attempt may go on reading the batch, so do not change that.
func (p *Producer) Send(ctx context.Context, batch *Batch, failed func(error)) (unsent int) {
	result := p.deliver(ctx, batch, failed)
	if result.refusal != nil {
		failed(result.refusal)
	}
	return len(result.unsent) + result.refused
}

// outcome is what became of the messages that Kafka did not take.
type outcome struct {
	// unsent may be tried again, and failure says why they were not taken.
	unsent  []message
	failure error
	// refused counts those that Kafka would never take, and refusal says why.
	refused int
	refusal error
}

func (o *outcome) add(other outcome) {
	o.unsent, o.failure = append(o.unsent, other.unsent...), cmp.Or(o.failure, other.failure)
	o.refused, o.refusal = o.refused+other.refused, cmp.Or(o.refusal, other.refusal)
}

func (p *Producer) deliver(ctx context.Context, batch *Batch, failed func(error)) outcome {
	result := outcome{unsent: batch.messages()}
	for backoff := (timing.Backoff{}); len(result.unsent) > 0; {
		attempt := p.write(ctx, result.unsent)
		result.unsent = nil
		result.add(attempt)
		if attempt.failure != nil && ctx.Err() == nil {
			failed(attempt.failure)
		}
		if attempt.failure != nil && !backoff.Wait(ctx) {
			break
		}
	}
	return result
}

// partitionOf is Java's partitioner, so that other tools find a key where they expect it.
func partitionOf(key []byte, numbers []int) int {
	return kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: key}, numbers...)
}

func partitionNumbers(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// write makes one attempt on all partitions at once.
func (p *Producer) write(ctx context.Context, messages []message) (result outcome) {
	count, err := p.client.Partitions(ctx)
	if err != nil {
		return outcome{unsent: messages, failure: err}
	}
	numbers, shares, outcomes := partitionNumbers(count), make([][]message, count), make([]outcome, count)
	for _, m := range messages {
		i := partitionOf(m.key, numbers)
		shares[i] = append(shares[i], m)
	}
	var writes sync.WaitGroup
	for i := range shares {
		if len(shares[i]) > 0 {
			writes.Go(func() { outcomes[i] = p.writeTo(ctx, i, shares[i]) })
		}
	}
	writes.Wait()
	for _, o := range outcomes {
		result.add(o)
	}
	return result
}

// writeTo sends one request after another and stops at the first that fails, so that none overtakes.
func (p *Producer) writeTo(ctx context.Context, partition int, messages []message) (result outcome) {
	for maxBytes := maxRequestBytes; len(messages) > 0; {
		count, size := 0, 0
		for ; count < len(messages) && size < maxBytes; count++ {
			size += len(messages[count].key) + len(messages[count].value)
		}
		// The broker gets half of the time to wait for its replicas, and the network the rest.
		err := p.request(ctx, p.client.Timeout/2, share{partition, messages[:count]})[0]
		if isTooLarge(err) && count > 1 {
			maxBytes = max(1, min(maxBytes, size)/2)
			continue
		}
		if refusal := asRefusal(err); refusal != nil {
			result.add(outcome{refused: count, refusal: refusal})
		} else if err != nil {
			result.add(outcome{unsent: messages, failure: err})
			break
		}
		messages = messages[count:]
	}
	return result
}
