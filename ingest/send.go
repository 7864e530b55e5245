package ingest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/timing"
)

// linger is how long a batch that is not full waits for more. Fewer requests save Kafka's time too.
const linger = 200 * time.Millisecond

// send empties the queue into Kafka, until reading has ended and all is sent, or ctx ends.
func (r *Receiver) send(ctx, reading context.Context) {
	var senders sync.WaitGroup
	var lost atomic.Int64
	// A lane's sender is told to finish only after the last division, which may still move datagrams to it.
	finish := make(chan struct{})
	started := 0
	startSenders := func(partitions int) {
		for lanes := r.queue.divide(partitions); started < len(lanes); started++ {
			l := lanes[started]
			senders.Go(func() { lost.Add(int64(r.sendLane(ctx, l, finish))) })
		}
	}
	r.followPartitions(reading, startSenders)
	if started == 0 {
		startSenders(1) // Kafka was never reached. This tries until ctx ends, and counts what is left.
	}
	close(finish)
	senders.Wait()
	if lost.Load() > 0 {
		r.log.Error("stopping with datagrams that Kafka did not take", zap.Int64("datagrams", lost.Load()))
	}
}

// followPartitions calls found with the topic's number of partitions, over and over, until ctx ends.
func (r *Receiver) followPartitions(ctx context.Context, found func(partitions int)) {
	for backoff := (timing.Backoff{}); ctx.Err() == nil; {
		switch partitions, err := r.producer.client.Partitions(ctx); {
		case err == nil:
			found(partitions)
			timing.Sleep(ctx, time.Second)
		case ctx.Err() == nil:
			r.reportFailure(err)
			backoff.Wait(ctx)
		}
	}
}

// sendLane writes one batch at a time, which keeps each agent's datagrams in order.
// It returns how many were still unsent when ctx ended.
func (r *Receiver) sendLane(ctx context.Context, l *lane, finish <-chan struct{}) (lost int) {
	ticker := time.NewTicker(linger)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-finish:
			last = true
		case <-l.filled:
		case <-ticker.C:
		}
		for more := true; more; {
			var batch *Batch
			if batch, more = r.queue.take(l); batch != nil {
				lost += r.sendBatch(ctx, l, batch)
			}
		}
	}
	return lost
}

func (r *Receiver) sendBatch(ctx context.Context, l *lane, batch *Batch) (lost int) {
	hasFailed := false
	result := r.producer.deliver(ctx, batch, func(err error) {
		hasFailed = true
		r.reportFailure(err)
	})
	r.queue.release(l, batch, !hasFailed && len(result.unsent)+result.refused == 0)
	r.metrics.sent.Add(float64(batch.Len() - len(result.unsent) - result.refused))
	r.metrics.shutdown.Add(float64(len(result.unsent)))
	r.metrics.refused.Add(float64(result.refused))
	if result.refused > 0 && r.brokerRefusals.allow(time.Now().UnixMilli()) {
		r.log.Error("dropping datagrams that Kafka refuses", zap.Error(result.refusal))
	}
	return len(result.unsent)
}

func (r *Receiver) reportFailure(err error) {
	r.metrics.kafkaErrors.Inc()
	r.log.Warn("cannot write to Kafka; will retry", zap.Error(err))
}
