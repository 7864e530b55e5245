package attribution

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

func TestAMinuteWithJobsIsRefinedOnceItsBlocksWindowIsOver(t *testing.T) {
	at := func(minute, second int) time.Time { return time.Date(2026, 3, 1, 12, minute, second, 0, time.UTC) }
	minutes := func(from, until int) timerange.Range { return timerange.Range{From: at(from, 0), Until: at(until, 0)} }
	plan := func(runs []jobs.Job, lateMinute int, now time.Time) (timerange.Range, uint64) {
		late := []store.MinuteInputs{{Fabric: "a", StartS: at(lateMinute, 0).Unix(), MeasuredMs: 1}}
		h := newInputHashes(minutes(0, 60), runs, late, nil)
		inputs := store.MinuteInputs{Fabric: "a", StartS: at(23, 0).Unix(), JobsHash: h.jobs[23]}
		p := h.planWindow(inputs, now)
		return timerange.Range{From: p.span.From.UTC(), Until: p.span.Until.UTC()}, h.hashWindow(inputs, p)
	}
	runs := []jobs.Job{{ID: "1", Start: at(0, 0), End: at(50, 0)}}

	span, first := plan(runs, 59, at(35, 44))
	assert.Equal(t, minutes(9, 24), span)
	span, refined := plan(runs, 59, at(35, 45))
	assert.Equal(t, minutes(15, 35), span)
	assert.NotEqual(t, first, refined)
	for minute, changes := range map[int]bool{14: false, 15: true, 34: true, 35: false} {
		_, hash := plan(runs, minute, at(59, 0))
		assert.Equal(t, changes, hash != refined, "late data in minute %d", minute)
	}

	span, hash := plan(nil, 22, at(59, 0))
	assert.Equal(t, minutes(23, 24), span)
	assert.Zero(t, hash, "with no jobs, the first estimate stays")
}
