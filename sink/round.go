package sink

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	// gatherWait is the longest that a round waits for partitions that are still reading.
	gatherWait = 100 * time.Millisecond
	// fullBatchesInARound bounds a round's rows, and so its memory.
	fullBatchesInARound = 4
)

// round is batches of several partitions that are stored together. Its first member does the work,
// on the others' state too, while those wait.
type round struct {
	members []member
	rows    int
	// gathered is closed when it takes no more members, and done when they may go on.
	gathered, done chan struct{}
}

// member is a partition's open batch, and how far storing it has come.
type member struct {
	*partition
	delivery *delivery
}

// rounds gathers a shard's batches as they fall due. It is safe for concurrent use. The zero value is ready.
type rounds struct {
	mu sync.Mutex
	// reading has the partitions whose batch is open and not empty.
	reading map[*partition]bool
	// next is the round that takes members, or nil.
	next *round
}

// expect has the next round wait for a partition.
func (rs *rounds) expect(p *partition) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.reading == nil {
		rs.reading = map[*partition]bool{}
	}
	rs.reading[p] = true
}

// forget has no round wait for a partition.
func (rs *rounds) forget(p *partition) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.reading, p)
}

// store makes one attempt, and leaves in the member's delivery how far that came.
func (rs *rounds) store(ctx context.Context, m member) {
	r, isFirst := rs.join(m)
	if !isFirst {
		<-r.done
		return
	}
	defer close(r.done)
	select {
	case <-r.gathered:
	case <-time.After(min(gatherWait, m.config.BatchWait/4)):
	}
	rs.mu.Lock()
	if rs.next == r {
		rs.next = nil
	}
	rs.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if err := m.shard.inTurn(ctx, func() error { return r.store(ctx) }); err != nil {
		m.metrics.insertErrors.Inc()
		m.Worker.log.Warn("cannot store batches together; will retry each by itself", zap.Error(err))
	}
}

func (rs *rounds) join(m member) (r *round, isFirst bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	isFirst = rs.next == nil
	if isFirst {
		rs.next = &round{gathered: make(chan struct{}), done: make(chan struct{})}
	}
	r = rs.next
	r.members, r.rows = append(r.members, m), r.rows+m.open.Len()
	if m.plan.RollsUp {
		r.rows += m.pending.Len()
	}
	delete(rs.reading, m.partition)
	if len(rs.reading) == 0 || r.rows >= fullBatchesInARound*m.config.BatchRows {
		close(r.gathered)
		rs.next = nil
	}
	return r, isFirst
}

func (r *round) store(ctx context.Context) error {
	members, batches, err := r.claim(ctx)
	if err != nil || len(members) == 0 {
		return err
	}
	var built []*schema.Rows
	for i, m := range members {
		rows, release, err := m.buildRows(ctx, batches[i].Plan)
		if err != nil {
			return err
		}
		defer release()
		m.addRollups(m.delivery, rows)
		batches[i].Rows, built = rows, append(built, rows)
	}
	worker, started := members[0].Worker, time.Now()
	if err := worker.store.InsertTogether(ctx, batches); err != nil {
		return err
	}
	if err := worker.noteChanges(ctx, built...); err != nil {
		return err
	}
	for i, m := range members {
		m.delivery.stored = true
		m.metrics.countRows(built[i], time.Since(started))
	}
	return nil
}

// claim gives all plans one token, and returns the members whose plans were kept, with their batches.
func (r *round) claim(ctx context.Context) (members []member, batches []store.Batch, err error) {
	worker := r.members[0].Worker
	lastSnapshot, err := worker.catalog.latest(ctx)
	if err != nil {
		return nil, nil, err
	}
	token, all := rand.Uint64(), make([]store.Batch, len(r.members))
	for i, m := range r.members {
		m.plan.Token, m.plan.LastSnapshot = token, lastSnapshot
		*m.delivery = delivery{plan: m.plan, maybeStored: true}
		all[i] = store.Batch{Ledger: m.ledger, Plan: m.plan}
	}
	won, err := worker.store.ClaimTogether(ctx, all)
	for i, m := range r.members {
		if won[i] {
			members, batches = append(members, m), append(batches, all[i])
		}
	}
	return members, batches, err
}
