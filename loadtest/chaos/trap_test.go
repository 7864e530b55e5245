package chaos_test

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// The requests that a trap can wait for, besides an insert into a table.
const (
	produce      = "produce"
	offsetCommit = "offset commit"
)

// trap stops one connection at a chosen point of a chosen request.
type trap struct {
	armed atomic.Pointer[bait]
	// emptyFetches is how many more fetches are to lose their messages.
	emptyFetches atomic.Int32
	// oldEnds makes brokers show the end that a log had some time ago.
	oldEnds atomic.Bool
	// throttled counts the replies in which a broker applied a quota.
	throttled atomic.Int32
}

type bait struct {
	request string
	// atReply lets the request through, and stops its reply.
	atReply bool
	// caught gets the worker's index. verdict then says whether the connection goes on.
	caught  chan int
	verdict chan bool
}

// spring waits for the request, and holds it while act runs. Act says whether to let it go on.
func (p *trap) spring(t *testing.T, request string, atReply bool, act func(worker int) bool) {
	t.Helper()
	b := &bait{request, atReply, make(chan int, 1), make(chan bool, 1)}
	defer close(b.verdict)
	p.armed.Store(b)
	select {
	case worker := <-b.caught:
		b.verdict <- act(worker)
	case <-time.After(teststack.Patience):
		t.Fatalf("no %s came", request)
	}
}

func (p *trap) pass(request string, atReply bool, worker int) bool {
	b := p.armed.Load()
	if b == nil || b.request != request || b.atReply != atReply || !p.armed.CompareAndSwap(b, nil) {
		return true
	}
	b.caught <- worker
	return <-b.verdict
}

// endOfStream is the one-byte packet with which ClickHouse says that an insert has taken effect.
// Before that it sends statistics, and a connection that is cut at those may still cancel the insert.
const endOfStream = 5

// watchClickHouse sees where each insert begins and ends.
func (p *trap) watchClickHouse(worker int) func() teststack.Tap {
	return func() teststack.Tap {
		var mu sync.Mutex
		table, inserting := "", false
		return func(fromClient bool, chunk []byte) bool {
			mu.Lock()
			defer mu.Unlock()
			if _, rest, isInsert := bytes.Cut(chunk, []byte("INSERT INTO ")); isInsert && fromClient {
				name, _, _ := bytes.Cut(rest, []byte(" "))
				table, inserting = string(name), true
				return p.pass(table, false, worker)
			}
			if !inserting || fromClient || !bytes.HasSuffix(chunk, []byte{endOfStream}) {
				return true
			}
			inserting = false
			return p.pass(table, true, worker)
		}
	}
}

func (p *trap) watchKafka(reply *teststack.KafkaReply) bool {
	if reply.IsThrottled() {
		p.throttled.Add(1)
	}
	if p.oldEnds.Load() {
		reply.ShowOldEnd(300)
	}
	if p.emptyFetches.Load() > 0 && reply.DropMessages() {
		p.emptyFetches.Add(-1)
	}
	return p.pass(map[kmsg.Key]string{kmsg.Produce: produce, kmsg.OffsetCommit: offsetCommit}[reply.Key], true, 0)
}
