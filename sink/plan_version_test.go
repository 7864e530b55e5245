package sink_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/sink"
)

func TestABatchThatANewerWorkerPlannedIsLeftToOne(t *testing.T) {
	t.Parallel()
	r := newRun(t, teststack.New(t))
	mend := r.refuse("node_polls")
	r.sendUntil(30)
	first := r.StartWorker()
	awaitFailures(t, first, 1)
	teststack.Eventually(t, "both partitions have a plan", func() bool { return r.Query("SELECT uniqExact(partition) FROM batch_plans") == "2" })
	first.Stop()
	mend()
	assert.Equal(t, "4", r.Query("SELECT DISTINCT version FROM batch_plans"))
	setVersion := func(version string) {
		r.Query("ALTER TABLE batch_plans UPDATE version = " + version + " WHERE true SETTINGS mutations_sync = 1")
	}

	setVersion("5")
	older := r.StartWorker()
	requireIncident(t, older, "newer_plan")
	teststack.Eventually(t, "both partitions are held", func() bool {
		return teststack.Metric(t, older.Metrics, "ibscope_worker_incidents_total", "newer_plan") >= 2
	})
	older.Stop()
	assert.Equal(t, "0", r.Query("SELECT count() FROM port_samples"))

	setVersion("4")
	r.StartWorker()
	r.AwaitStored()
	r.requireExact()
}

func TestABatchOfTheFirstReleaseIsFinishedByItsRules(t *testing.T) {
	t.Parallel()
	r := newRun(t, teststack.New(t), func(c *simulator.Config) {
		for _, minutes := range []time.Duration{5, 20} {
			c.Misreadings = append(c.Misreadings, simulator.Misreading{Port: c.Fabric.Links[0].A.Port, At: c.Start.Add(minutes * time.Minute)})
		}
	})
	mend := r.refuse("rollup_hours")
	r.sendUntil(10)
	first := r.StartWorker(func(c *sink.Config) { c.Counters.FirstRelease = true })
	teststack.Eventually(t, "the wrong reading has a raw row", func() bool { return r.Query("SELECT countIf(over_capacity) FROM port_samples") == "1" })
	awaitFailures(t, first, 1)
	first.Stop()
	mend()

	second := r.StartWorker()
	r.storeUntil(30)
	assert.Equal(t, "1", r.Query("SELECT countIf(over_capacity) FROM port_samples"), "only the batch that was begun believes its wrong reading")
	r.requireMinutesMatchSamples()
	assert.EqualValues(t, 1, teststack.Metric(t, second.Metrics, "ibscope_worker_samples_total", "impossible_difference"))
}
