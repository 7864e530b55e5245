package doctor_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

func storeRound(p *teststack.Pipeline, number uint64, ago, dueIn time.Duration) {
	p.TB.Helper()
	_, err := p.Store.ClaimFindingRound(p.TB.Context(), store.FindingRound{Number: number, Time: time.Now().Add(-ago), DueBy: time.Now().Add(dueIn)})
	require.NoError(p.TB, err)
}

func TestTheFindingsLoopAndItsTargets(t *testing.T) {
	p := teststack.New(t)
	report := examine(p)
	assert.Regexp(t, `^skipped: no findings loop has run`, said(report, "findings"))
	assert.Empty(t, said(report, "notices"))

	storeRound(p, 1, 8*24*time.Hour, -7*24*time.Hour)
	assert.Regexp(t, `^warning: the findings loop seems to have been retired`, said(examine(p), "findings"))

	storeRound(p, 2, 3*time.Hour, -2*time.Hour)
	report = examine(p)
	assert.Regexp(t, `^failure: the findings loop has stopped.* 3 h`, said(report, "findings"))
	assert.Regexp(t, `^skipped: no delivery`, said(report, "notices"))

	storeRound(p, 3, 0, time.Hour)
	for _, row := range []struct {
		target         string
		step, hoursAgo int
		failure        string
	}{
		{"back", 1, 2, "status 503"}, {"back", 2, 1, ""}, {"down", 9, 2, ""}, {"down", 10, 1, "connection refused"}, {"retired", 1, 25, "status 404"},
	} {
		p.Query(fmt.Sprintf("INSERT INTO notice_deliveries (target, step, time, failure) SELECT '%s', %d, now() - INTERVAL %d HOUR, '%s'", row.target, row.step, row.hoursAgo, row.failure))
	}
	report = examine(p)
	assert.Regexp(t, `^ok: `, said(report, "findings"))
	assert.Regexp(t, `^ok: no delivery to back .*\nwarning: the last delivery to down failed .*: connection refused → .*$`, said(report, "notices"))
}
