package sink_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink"
)

// crashAt leaves the tables as a worker does that dies when it has stored that minute, with no checkpoint since its first.
func (r run) crashAt(minute time.Duration) {
	r.Query("ALTER TABLE checkpoints ADD CONSTRAINT fails CHECK number = 0")
	w := r.StartWorker(func(c *sink.Config) { c.BatchRows = 500 })
	r.storeUntil(minute)
	w.Stop()
	r.Query("ALTER TABLE checkpoints DROP CONSTRAINT fails")
}

func (r run) stopAt(minute time.Duration) {
	w := r.StartWorker()
	r.storeUntil(minute)
	w.Stop()
}

// agePlans moves plans 31 days back, and keeps the server from dropping them yet.
func (r run) agePlans(condition string) {
	r.Query("SYSTEM STOP MERGES batch_plans")
	r.Query("ALTER TABLE batch_plans REMOVE TTL")
	r.Query("CREATE TABLE former_plans ENGINE = Memory AS SELECT * FROM batch_plans")
	r.Query("TRUNCATE TABLE batch_plans")
	r.Query(fmt.Sprintf("INSERT INTO batch_plans SELECT * REPLACE (planned_at - toIntervalDay(if(%s, 31, 0)) AS planned_at) FROM former_plans", condition))
}

func withErrors(c *simulator.Config) {
	for _, link := range c.Fabric.Links {
		c.Faults.Errors = append(c.Faults.Errors, simulator.Errors{Port: link.B.Port, Counter: schema.PortRcvErrors, From: c.Start, PerSecond: 0.01})
	}
}

// requireNothingTwice finds rows that cover the same time, in tables that may lack what has expired.
func (r run) requireNothingTwice() {
	r.t.Helper()
	assert.Equal(r.t, "0", r.Query("SELECT count() - uniqExact(guid, port, intDiv(toUnixTimestamp64Milli(time), 1000)) FROM port_samples"))
	assert.Equal(r.t, "1\t0", r.Query("SELECT count() > 0, count() - uniqExact(guid, port, time) FROM raw_errors"))
	assert.Equal(r.t, "60000", r.Query("SELECT max(ms) FROM (SELECT sum(byte_ms) AS ms FROM rollup_minutes GROUP BY src_guid, src_port, source, time)"))
	sent := teststack.Numbers[uint64](r.t, r.Query("SELECT src_guid, src_port, sum(bytes) FROM rollup_minutes WHERE source = 'agent_tx' GROUP BY ALL"))
	for direction, truth := range r.Truth() {
		require.Positive(r.t, sent[direction], direction)
		require.LessOrEqual(r.t, sent[direction], truth, direction)
	}
}

func TestAPauseThatOutlastsThePlansDoublesNothing(t *testing.T) {
	t.Parallel()
	crash := func(r run) { r.stopAt(5); r.crashAt(15) }
	for name, c := range map[string]struct {
		before func(run)
		// emptied are the tables that retention has emptied in the pause.
		emptied []string
	}{
		"a crash":                               {crash, []string{"batch_plans"}},
		"a crash before the first checkpoint":   {func(r run) { r.crashAt(15) }, []string{"batch_plans"}},
		"plans that the server has yet to drop": {func(r run) { crash(r); r.agePlans("true") }, nil},
		"a crash whose raw rows have expired":   {crash, []string{"batch_plans", "node_polls"}},
		"only the last plans left": {func(r run) {
			crash(r)
			r.agePlans("(partition, number) NOT IN (SELECT partition, max(number) FROM former_plans GROUP BY partition)")
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRun(t, teststack.New(t), withErrors)
			c.before(r)
			for _, table := range c.emptied {
				r.Query("TRUNCATE TABLE " + table)
			}
			r.sendUntil(20)
			// The second worker starts from what the first made of the pause.
			for _, minute := range []time.Duration{25, 30} {
				w := r.StartWorker()
				r.storeUntil(minute)
				if minute == 25 {
					requireIncident(t, w, "plans_expired")
				} else {
					assert.Zero(t, teststack.Metric(t, w.Metrics, "ibscope_worker_incidents_total"))
				}
				w.Stop()
			}
			r.requireNothingTwice()
			if len(c.emptied) < 2 {
				r.requireShortByAtMost(r.Config.Poll)
			}
		})
	}
}

func TestErrorsThatOutliveTheirRawRowsAreNotStoredAgain(t *testing.T) {
	t.Parallel()
	r := newRun(t, teststack.New(t), withErrors)
	r.crashAt(15)
	// The worker died before its first rollup, and the raw rows have expired.
	for _, table := range []string{"batch_plans", "node_polls", "rollup_minutes"} {
		r.Query("TRUNCATE TABLE " + table)
	}
	w := r.StartWorker()
	r.storeUntil(30)
	requireIncident(t, w, "plans_expired")
	r.requireNothingTwice()
}

func TestAPauseAfterAnOrderlyStopCostsNothing(t *testing.T) {
	t.Parallel()
	r := newRun(t, teststack.New(t), withErrors)
	r.stopAt(15)
	r.agePlans("true")
	r.sendUntil(30)
	w := r.StartWorker()
	r.AwaitStored()
	assert.Zero(t, teststack.Metric(t, w.Metrics, "ibscope_worker_incidents_total"))
	r.requireExact()
}
