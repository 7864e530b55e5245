package teststack

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/sink/store"
)

// Settle settles every minute and hour that is over, as a worker would a minute later. That includes hours
// that are in rollup_hours and have no note. For other rows that were put in by hand, call NoteAllMinutes first.
func (p *Pipeline) Settle() {
	p.TB.Helper()
	require.NoError(p.TB, p.Store.NewSettler(0).SettleRange(p.TB.Context(), time.Unix(0, 0), time.Now()))
}

// NoteAllMinutes notes a change in every minute that has rows or a state, so that the views read rollup_minutes again.
func (p *Pipeline) NoteAllMinutes() {
	p.TB.Helper()
	starts, err := store.Value[[]int64](p.TB.Context(), p.Store,
		"SELECT groupUniqArray(toInt64(time)) FROM (SELECT DISTINCT time FROM rollup_minutes UNION ALL SELECT time FROM minute_states)", nil)
	require.NoError(p.TB, err)
	require.NoError(p.TB, p.Store.NoteChanges(p.TB.Context(), starts))
}

// EditMinutes runs a statement that changes rollup_minutes on a single server, and has the views show the change.
func (p *Pipeline) EditMinutes(statement string) {
	p.TB.Helper()
	p.Query(statement)
	// Otherwise an hour that lost rows would keep its settlement, as if its minutes had expired.
	p.Query("ALTER TABLE hour_states UPDATE rollup_minutes_ms = 0 WHERE true SETTINGS mutations_sync = 1")
	p.NoteAllMinutes()
}
