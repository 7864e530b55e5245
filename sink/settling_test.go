package sink_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink"
)

func TestAWorkerSettlesByItselfAndStoresBatchesWhenItCannot(t *testing.T) {
	t.Parallel() // It mostly waits.
	p, s := teststack.New(t), teststack.NewScenario(t, 10*time.Minute)
	p.Query("ALTER TABLE link_minutes ADD CONSTRAINT refuses CHECK time = 0")
	worker := p.StartWorker(func(c *sink.Config) { c.RollupWait = time.Second })
	p.Load("f", s.Dump, s.AgentMap(), s.Config.Start)
	p.Send("f", s.Simulator, s.At(5*time.Minute))
	teststack.Eventually(t, "settling fails", func() bool {
		return teststack.Metric(t, worker.Metrics, "ibscope_worker_settle_errors_total") > 0
	})
	assert.Positive(t, teststack.Metric(t, worker.Metrics, "ibscope_worker_unsettled_periods", "minute"))
	assert.Positive(t, worker.Log.FilterMessageSnippet("cannot settle").Len())

	p.Query("ALTER TABLE link_minutes DROP CONSTRAINT refuses")
	p.Send("f", s.Simulator, s.End)
	p.AwaitStored()
	teststack.Eventually(t, "all is settled", func() bool {
		return p.Query("SELECT count() FROM hour_states FINAL WHERE changes > settled.1") == "0"
	})
	p.Query("TRUNCATE TABLE rollup_minutes")
	teststack.RequireTotals(t, s.Truth(), p.Query)
}
