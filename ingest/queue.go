package ingest

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ibscope/ibscope/schema"
)

// queue holds datagrams that wait for Kafka, up to a number of bytes. It has a lane for each partition,
// so that one partition which takes no writes holds up no other.
type queue struct {
	limit int

	mu    sync.Mutex
	lanes []*lane
	// partitions has the numbers of the lanes that take datagrams. There is one until the topic is known.
	partitions []int
	// bytes includes the batches that are being sent.
	bytes int
	key   []byte
}

// lane is one partition's batches, oldest first.
type lane struct {
	// filled gets a token when a batch is full, so that it need not wait for the clock.
	filled  chan struct{}
	batches []*Batch
	bytes   int
	// spare is the memory of a batch that was sent, for the next one.
	spare []byte
}

func newQueue(limit int) *queue {
	q := &queue{limit: limit}
	q.divide(1)
	return q
}

// offer adds d if it can, and returns how many datagrams it dropped for lack of room. Dropping the newest
// loses no bytes: counters are cumulative, so the next sample that gets through makes up for it.
func (q *queue) offer(d *schema.Datagram) (dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.laneOf(d)
	if q.bytes >= q.limit {
		if l.bytes > q.halfShare() {
			return 1
		}
		dropped = q.dropFromFullestLane()
	}
	q.add(l, d)
	return dropped
}

func (q *queue) halfShare() int { return q.limit / len(q.partitions) / 2 }

func (q *queue) laneOf(d *schema.Datagram) *lane {
	q.key = d.AppendKey(q.key[:0])
	return q.lanes[partitionOf(q.key, q.partitions)]
}

// dropFromFullestLane makes room for a lane that has less than half its share, at the cost of one that is stuck.
func (q *queue) dropFromFullestLane() (dropped int) {
	l := slices.MaxFunc(q.lanes, func(a, b *lane) int { return cmp.Compare(a.bytes, b.bytes) })
	if len(l.batches) == 0 {
		return 0 // All that it holds is being sent.
	}
	last := len(l.batches) - 1
	newest := l.batches[last]
	l.batches = slices.Delete(l.batches, last, last+1)
	q.count(l, -cap(newest.encoded))
	return newest.Len()
}

func (q *queue) add(l *lane, d *schema.Datagram) {
	// A batch that is being sent cannot be dropped, so none may take all the room.
	if n := len(l.batches); n == 0 || !l.batches[n-1].HasRoomFor(d) || len(l.batches[n-1].encoded) > q.halfShare() {
		q.count(l, cap(l.spare))
		l.batches, l.spare = append(l.batches, &Batch{encoded: l.spare}), nil
		if n > 0 {
			select {
			case l.filled <- struct{}{}:
			default:
			}
		}
	}
	batch := l.batches[len(l.batches)-1]
	before := cap(batch.encoded)
	batch.Add(d)
	q.count(l, cap(batch.encoded)-before)
}

func (q *queue) count(l *lane, bytes int) {
	l.bytes += bytes
	q.bytes += bytes
}

// divide sorts what waits into so many partitions, and returns every lane that there has been, in a fixed order.
func (q *queue) divide(partitions int) []*lane {
	q.mu.Lock()
	defer q.mu.Unlock()
	if partitions == len(q.partitions) {
		return q.lanes
	}
	var waiting []*Batch
	for _, l := range q.lanes {
		for _, batch := range l.batches {
			q.count(l, -cap(batch.encoded))
		}
		waiting, l.batches = append(waiting, l.batches...), nil
	}
	for q.partitions = partitionNumbers(partitions); len(q.lanes) < partitions; {
		q.lanes = append(q.lanes, &lane{filled: make(chan struct{}, 1)})
	}
	var d schema.Datagram
	for i, batch := range waiting {
		for _, m := range batch.messages() {
			_ = d.ReadValue(m.value) // At worst it has a value that a worker will refuse.
			q.add(q.laneOf(&d), &d)
		}
		waiting[i] = nil
	}
	return q.lanes
}

// take removes the lane's oldest batch, or returns nil. It reports whether more are waiting.
// The batch counts against the limit until it is released.
func (q *queue) take(l *lane) (*Batch, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(l.batches) == 0 {
		return nil, false
	}
	batch := l.batches[0]
	l.batches[0], l.batches = nil, l.batches[1:]
	return batch, len(l.batches) > 0
}

// release takes a batch off the count, and reuses its memory if nobody else may read that.
func (q *queue) release(l *lane, batch *Batch, reusable bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.count(l, -cap(batch.encoded))
	if reusable && cap(batch.encoded) <= q.limit/8/len(q.partitions) {
		l.spare = batch.encoded[:0]
	}
}

func (q *queue) size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes
}
