package ingest

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ibscope/ibscope/schema"
)

// fullBatchBytes leaves room for one more datagram in a request, and keeps a batch's memory small enough to be used again.
const fullBatchBytes = maxRequestBytes * 3 / 4

// queue holds datagrams that wait for Kafka, up to a number of bytes. It has a lane for each partition,
// so that one partition which takes no writes holds up no other.
type queue struct {
	limit int
	// changed gets a token when a batch need not wait for the clock, and when the last one has gone.
	changed chan struct{}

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
	batches []*Batch
	bytes   int
	// due says that the oldest batch should go as soon as the lane is not busy with the one before.
	due, busy bool
	// troubled says that the last write failed or was slow.
	troubled bool
	// spare is the memory of a batch that was sent, for the next one.
	spare []byte
}

// parcel is a batch that is under way. It counts against the limit until it is released.
type parcel struct {
	batch     *Batch
	partition int
	// troubled is its lane's.
	troubled bool
}

func newQueue(limit int) *queue {
	q := &queue{limit: limit, changed: make(chan struct{}, 1)}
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
	if n := len(l.batches); n == 0 || !l.batches[n-1].HasRoomFor(d) || len(l.batches[n-1].encoded) > min(fullBatchBytes, q.halfShare()) {
		q.count(l, cap(l.spare))
		l.batches, l.spare = append(l.batches, &Batch{encoded: l.spare}), nil
		if n > 0 {
			l.due = true
			q.signal()
		}
	}
	batch := l.batches[len(l.batches)-1]
	before := cap(batch.encoded)
	batch.Add(d)
	q.count(l, cap(batch.encoded)-before)
}

func (q *queue) signal() {
	select {
	case q.changed <- struct{}{}:
	default:
	}
}

func (q *queue) count(l *lane, bytes int) {
	l.bytes += bytes
	q.bytes += bytes
}

// divide sorts what waits into so many partitions.
func (q *queue) divide(partitions int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if partitions == len(q.partitions) {
		return
	}
	waiting := q.removeWaiting()
	for q.partitions = partitionNumbers(partitions); len(q.lanes) < partitions; {
		q.lanes = append(q.lanes, &lane{})
	}
	var d schema.Datagram
	for i, batch := range waiting {
		for _, m := range batch.messages() {
			_ = d.ReadValue(m.value) // At worst it has a value that a worker will refuse.
			q.add(q.laneOf(&d), &d)
		}
		waiting[i] = nil
	}
}

func (q *queue) removeWaiting() (waiting []*Batch) {
	for _, l := range q.lanes {
		for _, batch := range l.batches {
			q.count(l, -cap(batch.encoded))
		}
		waiting, l.batches = append(waiting, l.batches...), nil
	}
	return waiting
}

// discard drops all that waits, and returns how many datagrams that was.
func (q *queue) discard() (datagrams int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, batch := range q.removeWaiting() {
		datagrams += batch.Len()
	}
	return datagrams
}

// makeAllDue ends the wait of batches that are not full.
func (q *queue) makeAllDue() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.lanes {
		l.due = len(l.batches) > 0
	}
}

// take removes a partition's oldest batch, if that is due and no other is under way.
func (q *queue) take(partition int) (p parcel, isDue bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[partition]
	if !l.due || l.busy || len(l.batches) == 0 {
		return p, false
	}
	p = parcel{l.batches[0], partition, l.troubled}
	l.batches[0], l.batches = nil, l.batches[1:]
	l.due, l.busy = len(l.batches) > 0, true
	return p, true
}

// release takes a batch off the count. Its memory is used again only if all went well, since a failed attempt may still read it.
func (q *queue) release(p parcel, wentWell bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[p.partition]
	q.count(l, -cap(p.batch.encoded))
	if wentWell && cap(p.batch.encoded) <= q.limit/8/len(q.partitions) {
		l.spare = p.batch.encoded[:0]
	}
	l.busy, l.troubled = false, !wentWell
	if l.due || q.bytes == 0 {
		q.signal()
	}
}

func (q *queue) size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes
}
