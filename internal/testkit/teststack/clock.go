package teststack

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded/replay"
	"github.com/ibscope/ibscope/sink/store"
)

// began is read once, so that a test that crosses an hour still sees one past.
var began = time.Now().UTC()

// HoursAgo returns the start of a past hour, recent enough that no retention takes its rows.
// It counts from the hour in which the test binary started.
func HoursAgo(hours int) time.Time {
	return began.Truncate(time.Hour).Add(-time.Duration(hours) * time.Hour)
}

// PastMidnight returns a midnight, UTC, that is at least three hours ago. A run that crosses
// it does so at any time of day, and not only when the tests happen to run at night.
func PastMidnight() time.Time { return HoursAgo(3).Truncate(24 * time.Hour) }

// AsOf returns SQL that takes a fixed time for now.
func AsOf(at time.Time, sql string) string { return replay.AsOf(at, sql) }

// StopClock has every view take a fixed time for now, so that its rows do not age while a slow
// machine runs the test. A query's own now() goes on. Calling it again moves the clock.
func (p *Pipeline) StopClock(at time.Time) {
	p.TB.Helper()
	if p.runningViews == nil {
		var err error
		p.runningViews, err = store.Value[[]string](p.TB.Context(), p.Store,
			"SELECT groupArray(create_table_query) FROM system.tables WHERE database = currentDatabase() AND engine = 'View'", nil)
		require.NoError(p.TB, err)
	}
	stopped := 0
	for _, definition := range p.runningViews {
		if fixed := AsOf(at, definition); fixed != definition {
			p.Query("CREATE OR REPLACE" + fixed[len("CREATE"):])
			stopped++
		}
	}
	require.Positive(p.TB, stopped, "no view reads the clock")
}
