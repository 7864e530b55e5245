package sink_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestABatchThatANewerWorkerPlannedIsLeftToOne(t *testing.T) {
	t.Parallel()
	r := newRun(t, teststack.New(t))
	mend := r.refuse("raw_samples")
	r.sendUntil(30)
	first := r.StartWorker()
	awaitFailures(t, first, 1)
	teststack.Eventually(t, "both partitions have a plan", func() bool { return r.Query("SELECT uniqExact(partition) FROM batch_plans") == "2" })
	first.Stop()
	mend()
	assert.Equal(t, "1", r.Query("SELECT DISTINCT version FROM batch_plans"))
	setVersion := func(version string) {
		r.Query("ALTER TABLE batch_plans UPDATE version = " + version + " WHERE true SETTINGS mutations_sync = 1")
	}

	setVersion("2")
	older := r.StartWorker()
	requireIncident(t, older, "newer_plan")
	teststack.Eventually(t, "both partitions are held", func() bool {
		return teststack.Metric(t, older.Metrics, "ibscope_worker_incidents_total", "newer_plan") >= 2
	})
	older.Stop()
	assert.Equal(t, "0", r.Query("SELECT count() FROM raw_samples"))

	setVersion("1")
	r.StartWorker()
	r.AwaitStored()
	r.requireExact()
}
