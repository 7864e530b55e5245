package ingest

import (
	"sync"

	"github.com/ibscope/ibscope/schema"
)

// queue holds batches that wait for Kafka, up to a number of bytes.
type queue struct {
	limit int
	// filled gets a token when a batch is full, so that it need not wait for the clock.
	filled chan struct{}

	mu      sync.Mutex
	batches []*Batch
	// bytes includes the batch that is being sent.
	bytes int
	// spare is the memory of a batch that was sent, for the next one.
	spare []byte
}

func newQueue(limit int) *queue { return &queue{limit: limit, filled: make(chan struct{}, 1)} }

// offer adds d, or returns false if the queue is full. Dropping the newest loses no bytes:
// counters are cumulative, so the next sample that gets through makes up for it.
func (q *queue) offer(d *schema.Datagram) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes >= q.limit {
		return false
	}
	if n := len(q.batches); n == 0 || !q.batches[n-1].HasRoomFor(d) {
		q.batches, q.bytes, q.spare = append(q.batches, &Batch{encoded: q.spare}), q.bytes+cap(q.spare), nil
		if n > 0 {
			select {
			case q.filled <- struct{}{}:
			default:
			}
		}
	}
	batch := q.batches[len(q.batches)-1]
	q.bytes -= cap(batch.encoded)
	batch.Add(d)
	q.bytes += cap(batch.encoded)
	return true
}

// take removes the oldest batch, or returns nil. It reports whether more are waiting.
// The batch counts against the limit until it is released.
func (q *queue) take() (*Batch, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.batches) == 0 {
		return nil, false
	}
	batch := q.batches[0]
	q.batches[0], q.batches = nil, q.batches[1:]
	return batch, len(q.batches) > 0
}

// release takes a batch off the count, and reuses its memory if nobody else may read that.
func (q *queue) release(batch *Batch, reusable bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes -= cap(batch.encoded); reusable && cap(batch.encoded) <= q.limit/8 {
		q.spare = batch.encoded[:0]
	}
}

func (q *queue) size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes
}
