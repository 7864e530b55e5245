package store

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/ibscope/ibscope/schema"
)

// rowsAtOnce is about how many rows of rollup_minutes one INSERT reads, which bounds its memory.
const rowsAtOnce = 100_000

var settlingQueries = sync.OnceValues(schema.Settling)

// settlement is a random number for one attempt to settle some periods. Each period's rows get that number plus the period's start as their id.
type settlement uint64

func newSettlement() settlement { return settlement(rand.Uint32()) << 32 }

func (a settlement) idFor(startS int64) uint64 { return uint64(a) + uint64(startS) }

// settleMinutes takes minutes of one hour together, since reading one of them from a merged part costs as much as reading all.
func (s *Store) settleMinutes(ctx context.Context, minutes []unsettledPeriod) error {
	queries, err := settlingQueries()
	if err != nil {
		return err
	}
	if err := s.CatchUp(ctx, "rollup_minutes"); err != nil {
		return err
	}
	starts := project(minutes, func(m *unsettledPeriod) int64 { return m.StartS })
	params := Params{"starts": starts, "first": slices.Min(starts), "last": slices.Max(starts), "rows": rowsAtOnce}
	type guidRange struct {
		First string `ch:"first_guid"`
		Last  string `ch:"last_guid"`
	}
	ranges, err := selectToSettle[guidRange](ctx, s, sql("settle_ranges"), params)
	if err != nil {
		return err
	}
	attempt := newSettlement()
	for _, guids := range ranges {
		params["first_guid"], params["last_guid"] = guids.First, guids.Last
		const inRange = "time BETWEEN toDateTime(@first) AND toDateTime(@last) AND time IN @starts AND src_guid BETWEEN @first_guid AND @last_guid"
		if err := s.insertSettled(ctx, "link_minutes", attempt, where(queries.Minutes, inRange), params); err != nil {
			return err
		}
	}
	// No replica may show a settlement before all have its rows.
	if err := s.CatchUp(ctx, "link_minutes"); err != nil {
		return err
	}
	return s.insertBySQLAtHome(ctx, "minute_states", sql("record_minutes"), Params{
		"starts":  starts,
		"changes": project(minutes, func(m *unsettledPeriod) uint64 { return m.Changes }),
		"ids":     project(starts, func(startS *int64) uint64 { return attempt.idFor(*startS) }),
	})
}

// hourSources is what an hour can be settled from. Measured time is that of all sources together, so it only grows until rows are deleted.
type hourSources struct {
	// MinuteIDs has the settlement of each minute that is settled, and UnsettledMinutes counts the others.
	MinuteIDs        []uint64 `ch:"minute_ids"`
	UnsettledMinutes uint64   `ch:"unsettled_minutes"`
	// EarlierID is the hour's own settlement so far, or 0.
	EarlierID uint64 `ch:"earlier_id"`
	// MinutesMs is the measured time in rollup_minutes, and MostMinutesMs what it was at any earlier settlement.
	MinutesMs     uint64 `ch:"minutes_ms"`
	MostMinutesMs uint64 `ch:"most_minutes_ms"`
	// WasPruned says that minutes are gone, even if later data has made up for their time.
	WasPruned bool `ch:"was_pruned"`
}

// settleHour does nothing if one of the hour's minutes has changed meanwhile. The hour's turn then comes again.
func (s *Store) settleHour(ctx context.Context, hour unsettledPeriod) error {
	queries, err := settlingQueries()
	if err != nil {
		return err
	}
	if err := s.CatchUp(ctx, "rollup_hours", "minute_states", "hour_states"); err != nil {
		return err
	}
	// Workers write rollup_hours after rollup_minutes. Read in the other order, it has more time only if minutes are gone.
	wholeHour, err := selectToSettle[count](ctx, s, sql("whole_hour_ms"), Params{"start": hour.StartS})
	if err != nil {
		return err
	}
	if err := s.CatchUp(ctx, "rollup_minutes", "link_minutes", "link_hours"); err != nil {
		return err
	}
	found, err := selectToSettle[hourSources](ctx, s, sql("hour_sources"), Params{"start": hour.StartS})
	if err != nil || found[0].UnsettledMinutes > 0 {
		return err
	}
	sources, attempt := found[0], newSettlement()
	query := where(queries.Hours, "toStartOfHour(time) = toDateTime(@start) AND settlement IN @ids")
	if sources.WasPruned || sources.MinutesMs < max(sources.MostMinutesMs, wholeHour[0].N) {
		// Minutes are gone. Those that are left, or came late, must not replace a link's whole hour.
		older := "SELECT * EXCEPT settlement FROM link_hours WHERE time = toDateTime(@start) AND settlement = @earlier"
		if sources.EarlierID == 0 {
			older = where(queries.WholeHours, "time = toDateTime(@start)")
		}
		query = strings.NewReplacer("{newer}", query, "{older}", older).Replace(sql("best_of_two_hours"))
	}
	if err := s.insertSettled(ctx, "link_hours", attempt, query, Params{"start": hour.StartS, "ids": sources.MinuteIDs, "earlier": sources.EarlierID}); err != nil {
		return err
	}
	if err := s.CatchUp(ctx, "link_hours"); err != nil {
		return err
	}
	return s.insertBySQLAtHome(ctx, "hour_states", sql("record_hour"), Params{
		"start": hour.StartS, "changes": hour.Changes, "id": attempt.idFor(hour.StartS), "minutes_ms": sources.MinutesMs,
	})
}

// where gives one of schema.SettlingQueries its condition.
func where(query, condition string) string { return strings.Replace(query, "{where}", condition, 1) }

// insertSettled stores a query's rows under the attempt's ids.
func (s *Store) insertSettled(ctx context.Context, table string, attempt settlement, query string, params Params) error {
	params["settlement"] = uint64(attempt)
	statement := strings.Replace(sql("insert_settled"), "{rows}", query, 1)
	return s.insertBySQLAtHome(ctx, table, statement, params)
}

func (s *Store) insertBySQLAtHome(ctx context.Context, table, statement string, params Params) error {
	return s.onShard(ctx, home, func(server *Store) error {
		return server.insertBySQL(ctx, server.onOwn(table, statement), params, s.settlingSettings())
	})
}

func selectToSettle[Row any](ctx context.Context, s *Store, query string, params Params) ([]Row, error) {
	return Select[Row](clickhouse.Context(ctx, clickhouse.WithSettings(s.settlingSettings())), s, query, params)
}

// settlingSettings keep settling to one core, which leaves the others to ingest. They also overrule
// a profile that skips a shard which is down, since a period would then be settled without that shard's rows.
func (s *Store) settlingSettings() clickhouse.Settings {
	settings := clickhouse.Settings{"max_threads": 1, "skip_unavailable_shards": 0}
	maps.Copy(settings, s.latestRowsSettings())
	return settings
}
