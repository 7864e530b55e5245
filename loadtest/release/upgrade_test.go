package release_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestAReleasedFolderOpensWholeAndItsBatchIsFinished(t *testing.T) {
	if *releasedBinary != "" {
		recordSite(t)
	}
	s := unpackSite(t)
	withStack := func(use func(*teststack.Pipeline)) {
		p, stop := s.open(t)
		defer stop()
		keepForEver(p)
		use(p)
	}
	withStack(func(p *teststack.Pipeline) {
		p.StopClock(s.Now)
		s.requireViews(t, p, storedViews)
		findings := strings.Split(p.Query("SELECT key FROM link_health ORDER BY key"), "\n")
		assert.Equal(t, slices.Compact(slices.Clone(findings)), findings, "each finding has a key of its own")

		require.Equal(t, "1\t1", p.Query(`SELECT
			(SELECT sum(bytes) FROM rollup_minutes) > (SELECT sum(bytes) FROM rollup_hours),
			(SELECT max(number) FROM batch_plans) > (SELECT max(number) + 1 FROM checkpoints)`),
			"the last batch should be half stored, and follow others that came after the checkpoint")

		worker := p.StartWorker()
		p.AwaitStored()
		worker.Stop()
		assert.Zero(t, teststack.Metric(t, worker.Metrics, "ibscope_worker_incidents_total"), "the group's offsets and the log should be as they were left")
		s.requireTruth(t, p)
		s.requireViews(t, p, finishedViews)
		p.Settle()
	})
	// A second start must find nothing more to do. If it replaced the views, their clock would run again.
	withStack(func(p *teststack.Pipeline) { s.requireViews(t, p, finishedViews) })
}
