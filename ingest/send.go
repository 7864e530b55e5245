package ingest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/timing"
)

const (
	// linger is how long a batch that is not full waits for more. Fewer requests save Kafka's time too.
	linger = 200 * time.Millisecond
	// maxSharedBytes bounds a request that several partitions share.
	maxSharedBytes = 4 << 20
)

// sender empties a receiver's queue into Kafka. Each partition has one batch under way at a time, which keeps each
// agent's datagrams in order. Those of one broker share a request, because requests are most of what Kafka costs.
type sender struct {
	*Receiver
	writes sync.WaitGroup
	// lost counts the datagrams that were still unsent at the end.
	lost atomic.Int64
}

// send runs until reading has ended and all is sent, or ctx ends.
func (r *Receiver) send(ctx, reading context.Context) {
	s := &sender{Receiver: r}
	s.dispatchWhile(ctx, reading, func() bool { return true })
	s.dispatchWhile(ctx, ctx, func() bool { return r.queue.size() > 0 })
	s.writes.Wait()
	s.countLost(r.queue.discard())
	if s.lost.Load() > 0 {
		r.log.Error("stopping with datagrams that Kafka did not take", zap.Int64("datagrams", s.lost.Load()))
	}
}

// dispatchWhile starts writes for as long as there may be more and waiting has not ended. They go on until ctx ends.
func (s *sender) dispatchWhile(ctx, waiting context.Context, mayBeMore func() bool) {
	ticker := time.NewTicker(linger)
	defer ticker.Stop()
	s.queue.makeAllDue()
	for backoff := (timing.Backoff{}); waiting.Err() == nil && mayBeMore(); {
		// The answer is from kafka-go's memory, which it refreshes by itself.
		partitions, err := s.producer.client.Placement(waiting)
		if err != nil {
			if waiting.Err() == nil {
				s.reportFailure(err)
			}
			backoff.Wait(waiting)
			continue
		}
		backoff = timing.Backoff{}
		s.dispatch(ctx, partitions)
		select {
		case <-waiting.Done():
		case <-s.queue.changed:
		case <-ticker.C:
			s.queue.makeAllDue()
		}
	}
}

// dispatch starts a write of every batch that is due.
func (s *sender) dispatch(ctx context.Context, partitions []kafka.Partition) {
	s.queue.divide(len(partitions))
	byLeader := map[int][]parcel{}
	for number, partition := range partitions {
		p, isDue := s.queue.take(number)
		switch {
		case !isDue:
		case p.troubled || partition.Leader.Host == "":
			s.writes.Go(func() { s.sendAlone(ctx, p, false) })
		default:
			byLeader[partition.Leader.ID] = append(byLeader[partition.Leader.ID], p)
		}
	}
	for _, parcels := range byLeader {
		for len(parcels) > 0 {
			count := 0
			for size := 0; count < len(parcels) && size < maxSharedBytes; count++ {
				size += len(parcels[count].batch.encoded)
			}
			sharing := parcels[:count]
			s.writes.Go(func() { s.sendTogether(ctx, sharing) })
			parcels = parcels[count:]
		}
	}
}

// sendTogether makes one attempt. A partition for which that fails goes on alone, and so holds up no other.
func (s *sender) sendTogether(ctx context.Context, parcels []parcel) {
	if len(parcels) == 1 {
		s.sendAlone(ctx, parcels[0], false)
		return
	}
	shares := make([]share, len(parcels))
	for i, p := range parcels {
		shares[i] = share{p.partition, p.batch.messages()}
	}
	for i, err := range s.producer.request(ctx, sharedPatience, shares...) {
		p := parcels[i]
		if err == nil {
			s.metrics.sent.Add(float64(p.batch.Len()))
			s.queue.release(p, true)
			continue
		}
		if ctx.Err() == nil && asRefusal(err) == nil {
			s.reportFailure(err)
		}
		s.writes.Go(func() { s.sendAlone(ctx, p, true) })
	}
}

// sendAlone tries until Kafka has taken or refused the batch, or ctx ends.
func (s *sender) sendAlone(ctx context.Context, p parcel, hasFailed bool) {
	began := time.Now()
	result := s.producer.deliver(ctx, p.batch, func(err error) {
		hasFailed = true
		s.reportFailure(err)
	})
	s.metrics.sent.Add(float64(p.batch.Len() - len(result.unsent) - result.refused))
	s.metrics.refused.Add(float64(result.refused))
	s.countLost(len(result.unsent))
	if result.refused > 0 && s.brokerRefusals.allow(time.Now().UnixMilli()) {
		s.log.Error("dropping datagrams that Kafka refuses", zap.Error(result.refusal))
	}
	s.queue.release(p, !hasFailed && len(result.unsent)+result.refused == 0 && time.Since(began) < sharedPatience/2)
}

func (s *sender) countLost(datagrams int) {
	s.metrics.shutdown.Add(float64(datagrams))
	s.lost.Add(int64(datagrams))
}

func (s *sender) reportFailure(err error) {
	s.metrics.kafkaErrors.Inc()
	s.log.Warn("cannot write to Kafka; will retry", zap.Error(err))
}
