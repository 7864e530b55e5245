package store_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// rollups puts rows for one link into the rollups by hand, with no worker, so that only the test settles them.
type rollups struct {
	*teststack.Pipeline
	hour time.Time
}

func newRollups(t *testing.T) rollups {
	t.Helper()
	return rollups{teststack.New(t), teststack.HoursAgo(3)}
}

// insert adds what a source measured in a minute of the hour, and leaves no note.
func (r rollups) insert(table string, minute int, source string, seconds, bytes int) {
	r.Query(fmt.Sprintf("INSERT INTO %s (fabric, time, src_guid, src_port, source, byte_ms, bytes) SELECT 'f', %d, 'a', 1, '%s', %d, %d",
		table, r.hour.Unix()+int64(60*minute), source, 1000*seconds, bytes))
}

func (r rollups) add(minute int, source string, seconds, bytes int) {
	r.insert("rollup_minutes", minute, source, seconds, bytes)
	require.NoError(r.TB, r.Store.NoteChanges(r.TB.Context(), []int64{r.hour.Unix() + int64(60*minute)}))
}

func (r rollups) addAsFirstRelease(minute int, source string, bytes int) {
	r.insert("rollup_minutes", minute, source, 60, bytes)
	r.insert("rollup_hours", 0, source, 60, bytes)
}

// shown returns the bytes of each minute, and then those of each hour.
func (r rollups) shown() string {
	bytes := func(view string) string { return r.Query("SELECT bytes FROM " + view + " ORDER BY time") }
	return strings.ReplaceAll(bytes("link_usage")+" = "+bytes("link_usage_hourly"), "\n", " ")
}

// stored returns how many settled minutes and hours the tables hold, superseded ones included.
func (r rollups) stored() string {
	return r.Query("SELECT (SELECT count() FROM link_minutes), count() FROM link_hours")
}

func (r rollups) dropMinutes() {
	r.Query("TRUNCATE TABLE rollup_minutes")
	r.Query("TRUNCATE TABLE link_minutes")
}

func TestLateDataShowsAtOnceAndIsSettledAgain(t *testing.T) {
	r := newRollups(t)
	r.add(0, "agent_rx", 60, 100)
	r.add(1, "agent_rx", 30, 10)
	assert.Equal(t, "100 10 = 110", r.shown())
	for range 2 {
		r.Settle()
		assert.Equal(t, "2\t1", r.stored(), "a second start has nothing to do")
	}

	r.insert("rollup_minutes", 1, "agent_tx", 40, 20)
	assert.Equal(t, "100 10 = 110", r.shown(), "the views should not read the rollups of a settled minute")
	r.add(1, "agent_tx", 20, 5)
	r.add(2, "agent_rx", 60, 1000)
	assert.Equal(t, "100 25 1000 = 1125", r.shown())
	r.Settle()
	assert.Equal(t, "4\t2", r.stored(), "only what changed is written again")
	r.Query("TRUNCATE TABLE rollup_minutes")
	assert.Equal(t, "100 25 1000 = 1125", r.shown())
	assert.Equal(t, "agent_rx\t180", r.Query("SELECT measured_by, seconds FROM link_usage_hourly"))
}

func TestAPeriodIsSettledOnlyOnceItIsOverAndQuiet(t *testing.T) {
	r := newRollups(t)
	r.add(0, "agent_tx", 60, 1)
	settleQuiet := func() {
		_, err := r.Store.NewSettler(time.Hour).SettleNewest(t.Context())
		require.NoError(t, err)
	}
	settleQuiet()
	assert.Equal(t, "0\t0", r.stored())
	for _, table := range []string{"minute_states", "hour_states"} {
		r.Query("ALTER TABLE " + table + " UPDATE changed_at = changed_at - 7200 WHERE true SETTINGS mutations_sync = 1")
	}
	r.hour = teststack.HoursAgo(-3)
	r.add(0, "agent_tx", 60, 2)
	settleQuiet()
	assert.Equal(t, "1\t1", r.stored())
	r.Settle()
	assert.Equal(t, "1\t1", r.stored())
	assert.Equal(t, "1 2 = 1 2", r.shown())
}

func TestTheNewestHourIsSettledFirst(t *testing.T) {
	r := newRollups(t)
	for _, minute := range []int{0, 1, 120, 60} {
		r.add(minute, "agent_tx", 60, minute)
	}
	backlog, err := r.Store.NewSettler(0).SettleNewest(t.Context())
	require.NoError(t, err)
	assert.Equal(t, store.SettlingBacklog{Minutes: 3, Hours: 2}, backlog)
	assert.Equal(t, "120", r.Query("SELECT bytes FROM link_hours"))
}

// A table that refuses rows stops the settler where a kill would.
func TestASettlerThatStopsBetweenItsStepsDoesNoHarm(t *testing.T) {
	for table, stored := range map[string]string{"link_minutes": "1\t1", "minute_states": "2\t1", "link_hours": "2\t1", "hour_states": "2\t2"} {
		t.Run("at "+table, func(t *testing.T) {
			r := newRollups(t)
			r.add(0, "agent_tx", 30, 1)
			r.Settle()
			r.add(0, "agent_tx", 30, 2)
			r.Query("ALTER TABLE " + table + " ADD CONSTRAINT refuses CHECK time = 0")
			_, err := r.Store.NewSettler(0).SettleNewest(t.Context())
			require.ErrorContains(t, err, "refuses")
			assert.Equal(t, stored, r.stored())
			assert.Equal(t, "3 = 3", r.shown())

			r.Query("ALTER TABLE " + table + " DROP CONSTRAINT refuses")
			r.Settle()
			r.Query("TRUNCATE TABLE rollup_minutes")
			assert.Equal(t, "3 = 3", r.shown())
		})
	}
}

func TestNoMinuteDoublesOrVanishesWhileTwoSettlersRun(t *testing.T) {
	r := newRollups(t)
	r.add(0, "agent_tx", 60, 1)
	r.add(1, "agent_tx", 60, 2)
	var done atomic.Bool
	var settlers sync.WaitGroup
	defer settlers.Wait()
	defer done.Store(true)
	for range 2 {
		settlers.Go(func() {
			for settler := r.Store.NewSettler(0); !done.Load(); {
				assert.NoError(t, r.Store.NoteChanges(t.Context(), []int64{r.hour.Unix()}))
				_, err := settler.SettleNewest(t.Context())
				assert.NoError(t, err)
			}
		})
	}
	for reads := 0; reads < 20 || r.Query("SELECT count() < 10 FROM link_minutes") == "1" && !t.Failed(); reads++ {
		require.Equal(t, "1 2 = 3", r.shown())
	}
}

func TestASettledHourOutlivesItsMinutes(t *testing.T) {
	r := newRollups(t)
	r.add(0, "agent_tx", 60, 1)
	r.add(1, "agent_rx", 60, 2)
	r.Settle()
	r.dropMinutes()
	require.NoError(t, r.Store.NoteChanges(t.Context(), []int64{r.hour.Unix()}))
	assert.Equal(t, " = 3", r.shown())
	r.Settle()
	assert.Equal(t, " = 3", r.shown())

	r.add(2, "agent_tx", 60, 40)
	r.Settle()
	assert.Equal(t, "40 = 3", r.shown(), "a late minute must not replace the whole hour")
}

func (r rollups) prune() error {
	_, err := r.Store.DropOldDays(r.TB.Context(), store.Retention{MinuteDays: 1})
	return err
}

func TestPruningSettlesHoursFirstOrKeepsTheirMinutes(t *testing.T) {
	r := newRollups(t)
	r.add(0, "agent_tx", 60, 50)
	r.hour = r.hour.AddDate(0, 0, -4)
	r.addAsFirstRelease(0, "agent_tx", 1)
	r.addAsFirstRelease(1, "agent_rx", 2)
	r.add(60, "agent_tx", 60, 7)

	r.Query("ALTER TABLE link_hours ADD CONSTRAINT refuses CHECK time = 0")
	require.ErrorContains(t, r.prune(), "their hours could not be stored first")
	assert.Equal(t, "1 2 7 50 = 3 7 50", r.shown())

	r.Query("ALTER TABLE link_hours DROP CONSTRAINT refuses")
	for range 2 {
		require.NoError(t, r.prune())
		assert.Equal(t, "50 = 3 7 50", r.shown())
		assert.Equal(t, "0\t2", r.stored(), "a day that stays is left to the workers")
	}
}

func TestLateDataInAPrunedHourTakesNothingFromIt(t *testing.T) {
	r := newRollups(t)
	r.hour = r.hour.AddDate(0, 0, -4)
	r.add(0, "agent_tx", 60, 1)
	r.add(1, "agent_tx", 60, 2)
	require.NoError(t, r.prune())
	hours := func() string { return r.Query("SELECT fabric, bytes FROM link_usage_hourly ORDER BY fabric") }

	// The other fabric brings more measured time than the hour ever had.
	r.Query(fmt.Sprintf("INSERT INTO rollup_minutes (fabric, time, source, byte_ms, bytes) SELECT 'other', %d + 60 * number, 'agent_tx', 60000, 100 FROM numbers(5)", r.hour.Unix()))
	r.add(0, "agent_rx", 60, 10)
	r.NoteAllMinutes()
	assert.Equal(t, "f\t3", hours())
	r.Settle()
	assert.Equal(t, "f\t3\nother\t500", hours())

	r.add(1, "agent_rx", 60, 20)
	r.add(2, "agent_rx", 60, 40)
	r.Settle()
	assert.Equal(t, "f\t70\nother\t500", hours(), "late minutes that cover more of the hour are the better figure")
}

// A site may keep rollup_minutes for longer than the other tables. Settled rows would then expire, and hide the rollups.
func TestMinutesThatAnyTableWouldDropAreLeftAlone(t *testing.T) {
	r := newRollups(t)
	r.Query("ALTER TABLE link_minutes MODIFY " + schema.TTL(2))
	r.add(0, "agent_tx", 60, 1)
	r.hour = r.hour.AddDate(0, 0, -4)
	r.add(0, "agent_tx", 60, 2)
	r.Settle()
	assert.Equal(t, "1\t1", r.stored())
	assert.Equal(t, "2 1 = 2 1", r.shown())
}

func TestChangesWithoutNotesAreFound(t *testing.T) {
	r := newRollups(t)
	r.addAsFirstRelease(0, "agent_tx", 1)
	r.addAsFirstRelease(1, "agent_rx", 2)
	settler := r.Store.NewSettler(0)
	settleUntil := func(stored string) {
		teststack.Eventually(t, "the hour is settled", func() bool {
			_, err := settler.SettleNewest(t.Context())
			require.NoError(t, err)
			return r.stored() == stored
		})
	}
	settleUntil("2\t1")
	assert.Equal(t, "1 2 = 3", r.shown())

	r.Query("INSERT INTO batch_plans (version, rolls_up) VALUES (1, true)")
	r.addAsFirstRelease(0, "poller_tx", 10)
	settleUntil("4\t2")
	assert.Equal(t, "10 2 = 12", r.shown())
}

func TestAnHourOfManyRowsIsSettledInRangesAndReadByTheIndex(t *testing.T) {
	r := newRollups(t)
	r.Query("SYSTEM STOP MERGES link_minutes")
	r.Query(fmt.Sprintf(`INSERT INTO rollup_minutes (time, src_guid, source, byte_ms, bytes)
		SELECT %d + 60 * (number %% 60), toString(intDiv(number, 60)), 'agent_tx', 60000, number FROM numbers(600000)`, r.hour.Unix()))
	r.NoteAllMinutes()
	r.Settle()
	assert.Equal(t, "1", r.Query("SELECT max(rows) < 101000 FROM system.parts WHERE database = currentDatabase() AND table = 'link_minutes'"))
	rowsRead := func(query string) uint64 {
		return teststack.Numbers[uint64](t, r.Query("SELECT sum(rows) FROM (EXPLAIN ESTIMATE "+query+")"))[""]
	}
	assert.Less(t, rowsRead("SELECT * FROM link_usage"), uint64(650_000), "the index should skip a settled hour's rollups")
	assert.Less(t, rowsRead("SELECT * FROM link_usage WHERE src_guid = '5000' AND src_port = 0"), uint64(50_000))
	assert.Less(t, rowsRead("SELECT * FROM link_usage_hourly"), uint64(50_000))
	r.Query("TRUNCATE TABLE rollup_minutes")
	assert.Equal(t, "600000\t179999700000", r.Query("SELECT count(), sum(bytes) FROM link_usage"))
	assert.Equal(t, "10000\t179999700000", r.Query("SELECT count(), sum(bytes) FROM link_usage_hourly"))
}

func TestHowAnHourAddsUpItsMinutes(t *testing.T) {
	const columns = "source, byte_ms, bytes, packet_ms, packets, rated_ms, capacity_bits, peak_utilization, busy_ms, wait_ms, xmit_wait_ticks, timed_wait_ms, waited_ns"
	const whole = "'poller_tx', 60000, 3000, 60000, 30, 60000, 60000, 0.9, 1000, 60000, 500, 60000, 6e9"
	for name, c := range map[string]struct{ other, want string }{
		"a slower, shorter minute": {"'agent_rx', 20000, 1000, 20000, 10, 20000, 10000, 0.95, 2000, 0, 0, 0, 0", "poller_tx 4000 40 80 875 0.457 0.95 3 500 0.1 60"},
		"no packets":               {"'agent_rx', 60000, 1000, 0, 0, 60000, 60000, 0.2, 0, 0, 0, 0, 0", `poller_tx 4000 \N 120 1000 0.267 0.9 1 500 0.1 60`},
		"no capacity":              {"'agent_rx', 60000, 1000, 60000, 10, 0, 0, 0, 0, 0, 0, 0, 0", `poller_tx 4000 40 120 \N \N \N \N 500 0.1 60`},
		"no bytes":                 {"'agent_rx', 0, 0, 30000, 10, 30000, 30000, 0, 0, 0, 0, 0, 0", "poller_tx 3000 40 60 1000 0.4 0.9 1 500 0.1 60"},
		"waits alone":              {"'poller_tx', 0, 0, 0, 0, 0, 0, 0, 0, 30000, 1000, 30000, 12e9", "poller_tx 3000 30 60 1000 0.4 0.9 1 1500 0.2 90"},
		"waits of unknown length":  {"'poller_tx', 0, 0, 0, 0, 0, 0, 0, 0, 30000, 1000, 0, 0", "poller_tx 3000 30 60 1000 0.4 0.9 1 1500 0.1 90"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRollups(t)
			r.Query(fmt.Sprintf("INSERT INTO rollup_minutes (time, %s) VALUES (%d, %s), (%d, %s)", columns, r.hour.Unix(), whole, r.hour.Unix()+60, c.other))
			r.NoteAllMinutes()
			for _, when := range []string{"unsettled", "settled"} {
				got := r.Query(`SELECT measured_by, bytes, packets, seconds, capacity_bps, round(utilization, 3), peak_utilization, busy_seconds,
					xmit_wait_ticks, round(wait_share, 6), wait_seconds FROM link_usage_hourly`)
				assert.Equal(t, c.want, strings.ReplaceAll(got, "\t", " "), when)
				r.Settle()
			}
		})
	}
}
