package chaos_test

import (
	"fmt"
	"syscall"
	"time"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// fault breaks something, and leaves everything running again.
type fault struct {
	name   string
	inject func(*rig)
}

var faults = []fault{
	{"kill a worker", func(r *rig) { r.pause(); r.killWorker(r.anyWorker()); r.timeRecovery() }},
	killWorkerAt("batch_plans", true, "between its plan and its insert"),
	killWorkerAt("rollup_minutes", false, "between two tables"),
	killWorkerAt("raw_errors", true, "between its insert and its commit"),
	{"kill a receiver", killReceiver},
	{"kill Kafka, and keep it away", killKafka},
	{"kill ClickHouse during an insert, and keep it away", killClickHouse},
	loseReply("batch_plans"), loseReply("node_polls"), loseReply("rollup_minutes"), loseReply("checkpoints"),
	loseReply(offsetCommit), loseReply(produce),
	{"kill a worker, and give its heirs empty fetches", emptyFetches},
	{"show a new worker an old end of the log", showOldEnd},
	{"fail a rollup", func(r *rig) { r.whileARollupFails(func() {}) }},
	{"freeze a worker in an insert until its partitions have moved", freezeWorker},
	{"let a worker leave and join", func(r *rig) { i := r.anyWorker(); r.workers[i].Stop(); r.pause(); r.startWorker(i) }},
	{"load a snapshot between a failed insert and its retry", func(r *rig) { r.whileARollupFails(r.loadOtherRate) }},
	{"change settings and the snapshot between a failed insert and a new owner's retry", func(r *rig) { r.whileARollupFails(r.changeSettings) }},
	{"migrate between a failed insert and its retry", func(r *rig) { r.whileARollupFails(r.migrate) }},
}

func (r *rig) anyWorker() int { return r.random.IntN(len(r.workers)) }

// pause moves a fault to any point of a batch.
func (r *rig) pause() { time.Sleep(time.Duration(r.random.IntN(1000)) * time.Millisecond) }

// waitOut makes a server's first outage the long one.
func (r *rig) waitOut(server string) {
	if r.outages[server]++; r.outages[server] == 1 {
		time.Sleep(*outage)
	}
}

func (r *rig) killWorker(i int) {
	r.workers[i].Kill()
	r.startWorker(i)
}

func (r *rig) timeRecovery() {
	began := time.Now()
	r.awaitFlow()
	r.slowestRecovery = max(r.slowestRecovery, time.Since(began))
}

func killWorkerAt(table string, atReply bool, when string) fault {
	return fault{"kill a worker " + when, func(r *rig) {
		r.trap.spring(r.t, table, atReply, func(worker int) bool {
			r.killWorker(worker)
			return false
		})
		r.timeRecovery()
	}}
}

func killReceiver(r *rig) {
	i := r.random.IntN(len(r.receivers))
	r.pause()
	r.noteAcknowledged(i)
	r.receivers[i].Kill()
	r.startReceiver(i)
}

func killKafka(r *rig) {
	r.pause()
	r.kafka.Kill()
	r.waitOut("kafka")
	r.kafka.Start()
	r.awaitReplicas()
}

// emptyFetches reaches workers as they check the log, read their plans' messages again, and read on.
func emptyFetches(r *rig) {
	r.pause()
	r.killWorker(r.anyWorker())
	goal := r.progressNow()
	teststack.Eventually(r.t, "every partition flows", func() bool {
		if r.random.IntN(20) == 0 {
			r.trap.emptyFetches.Store(int32(1 + r.random.IntN(3*partitions)))
		}
		return r.flowsPast(goal)
	})
	r.trap.emptyFetches.Store(0)
}

// showOldEnd is what a broker that is cut off does to a worker that can reach no other.
func showOldEnd(r *rig) {
	i := r.anyWorker()
	r.workers[i].Stop()
	r.trap.oldEnds.Store(true)
	r.startWorker(i)
	r.workers[i].Await("its broker is behind|log_replaced")
	r.pause()
	r.trap.oldEnds.Store(false)
}

func killClickHouse(r *rig) {
	r.trap.spring(r.t, "node_polls", false, func(int) bool { return true })
	time.Sleep(time.Duration(r.random.IntN(15_000)) * time.Microsecond)
	r.clickHouse.Kill()
	r.waitOut("clickhouse")
	r.clickHouse.Start()
}

// loseReply lets a request take effect unknown to its sender. For produce, that writes a batch twice.
func loseReply(request string) fault {
	return fault{"lose the reply to " + request, func(r *rig) { r.trap.spring(r.t, request, true, func(int) bool { return false }) }}
}

func freezeWorker(r *rig) {
	table := []string{"batch_plans", "node_polls", "rollup_minutes", "checkpoints"}[r.random.IntN(4)]
	r.trap.spring(r.t, table, false, func(worker int) bool {
		r.workers[worker].Signal(syscall.SIGSTOP)
		r.awaitFlow()
		r.workers[worker].Signal(syscall.SIGCONT)
		return true
	})
}

// whileARollupFails calls meanwhile when a batch is in the raw table and the server refuses its rollup.
func (r *rig) whileARollupFails(meanwhile func()) {
	const table = "rollup_minutes"
	r.Query("ALTER TABLE " + table + " ADD CONSTRAINT fails CHECK src_port = 0")
	r.trap.spring(r.t, table, false, func(int) bool { return true })
	r.pause()
	meanwhile()
	r.Query("ALTER TABLE " + table + " DROP CONSTRAINT fails")
}

func (r *rig) changeSettings() {
	r.loadOtherRate()
	// Small enough to cut the backlog of a takeover, and large enough that a busy machine keeps up.
	r.workerFlags = []string{fmt.Sprintf("--batch-rows=%d", 400+r.random.IntN(400)), fmt.Sprintf("--max-gap=%dm", 10+r.random.IntN(20))}
	for i := range r.workers {
		r.killWorker(i)
	}
}

// migrate does what an additive upgrade would.
func (r *rig) migrate() {
	r.changes++
	for _, table := range []string{"node_polls", "port_series", "rollup_minutes"} {
		r.Query(fmt.Sprintf("ALTER TABLE %s ADD COLUMN added%d UInt8", table, r.changes))
	}
	r.Query("TRUNCATE TABLE schema_migrations")
	teststack.Ibscope(r.t, "migrate", fmt.Sprintf("--keep-raw=%dd", 14+r.changes)).With(r.Flags("clickhouse")...).Succeeds()
}
