package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// expiryMargin is how long before its minutes expire an hour is last settled. A settlement takes far less.
	expiryMargin = time.Hour
	// retentionEvery is how often the retention is read, which costs more than all the rest of an idle round.
	retentionEvery = 10 * time.Minute
)

// Settler stores each minute with its source chosen, and each hour as the sum of its minutes. The views give the same
// answers without it, but more slowly, and only for as long as the minutes are kept.
//
// A settlement writes rows under a new id, and then records that id with the number of changes that it saw before it began.
// Views show only recorded ids. So a Settler may be killed at any point, and several may run at once.
// One Settler is not safe for concurrent use.
type Settler struct {
	store   *Store
	quiet   time.Duration
	unnoted unnotedSearch
	// fromS is the start of the oldest hour that may be settled, as of fromReadAt.
	fromS      int64
	fromReadAt time.Time
}

// NewSettler returns a Settler that takes a period once it is over, and has not changed for the time quiet.
func (s *Store) NewSettler(quiet time.Duration) *Settler { return &Settler{store: s, quiet: quiet} }

// SettlingBacklog counts the periods that are ready to be settled.
type SettlingBacklog struct{ Minutes, Hours int }

// unsettledPeriod is a minute or an hour with changes that no settlement has seen.
type unsettledPeriod struct {
	StartS  int64  `ch:"start_s"`
	Changes uint64 `ch:"changes"`
	IsReady bool   `ch:"is_ready"`
}

func (p unsettledPeriod) hourStartS() int64 { return p.StartS - p.StartS%hourS }

// SettleNewest settles what is ready in one hour: the newest that has any such work, so that live data goes before a rebuild.
// It returns what is still ready, which after an error is all that it knew of.
func (t *Settler) SettleNewest(ctx context.Context) (SettlingBacklog, error) {
	return t.settleNewestOf(ctx, 0, math.MaxUint32)
}

// SettleRange settles all that is ready in the hours that overlap a range.
func (t *Settler) SettleRange(ctx context.Context, from, until time.Time) error {
	for {
		backlog, err := t.settleNewestOf(ctx, from.Truncate(time.Hour).Unix(), until.Unix())
		if err != nil || backlog == (SettlingBacklog{}) {
			return err
		}
	}
}

// settleNewestOf looks only at the hours that start in a range.
func (t *Settler) settleNewestOf(ctx context.Context, fromS, untilS int64) (SettlingBacklog, error) {
	if time.Since(t.fromReadAt) > retentionEvery {
		oldestS, err := t.store.OldestHourToSettle(ctx)
		if err != nil {
			return SettlingBacklog{}, err
		}
		t.fromS, t.fromReadAt = oldestS, time.Now()
	}
	if err := t.unnoted.searchIfDue(ctx, t.store, t.fromS); err != nil {
		return SettlingBacklog{}, err
	}
	minutes, hours, err := t.readyPeriods(ctx, max(fromS, t.fromS), untilS)
	backlog := SettlingBacklog{len(minutes), len(hours)}
	if err != nil || backlog == (SettlingBacklog{}) {
		return backlog, err
	}
	newestS := slices.Max(project(slices.Concat(minutes, hours), (*unsettledPeriod).hourStartS))
	inOtherHour := func(p unsettledPeriod) bool { return p.hourStartS() != newestS }
	minutes = slices.DeleteFunc(minutes, inOtherHour)
	if len(minutes) > 0 {
		if err := t.store.settleMinutes(ctx, minutes); err != nil {
			return backlog, fmt.Errorf("settling minutes of %s: %w", hourName(newestS), err)
		}
		backlog.Minutes -= len(minutes)
	}
	for _, hour := range slices.DeleteFunc(hours, inOtherHour) {
		if err := t.store.settleHour(ctx, hour); err != nil {
			return backlog, fmt.Errorf("settling the hour of %s: %w", hourName(newestS), err)
		}
		backlog.Hours--
	}
	return backlog, nil
}

func hourName(startS int64) string { return time.Unix(startS, 0).UTC().Format("2006-01-02 15:04 UTC") }

// readyPeriods leaves out an hour that has a minute which is not ready.
func (t *Settler) readyPeriods(ctx context.Context, fromS, untilS int64) (minutes, hours []unsettledPeriod, err error) {
	read := func(table string, periodS int) ([]unsettledPeriod, error) {
		params := Params{"from": fromS, "until": untilS, "period": periodS, "quiet": int64(t.quiet.Seconds())}
		return selectOnShard[unsettledPeriod](ctx, t.store, home, table, sql("unsettled_periods"), params)
	}
	if hours, err = read("hour_states", hourS); err != nil {
		return nil, nil, err
	}
	if minutes, err = read("minute_states", minuteS); err != nil {
		return nil, nil, err
	}
	mustWait := map[int64]bool{}
	for _, minute := range minutes {
		if !minute.IsReady {
			mustWait[minute.hourStartS()] = true
		}
	}
	minutes = slices.DeleteFunc(minutes, func(p unsettledPeriod) bool { return !p.IsReady })
	hours = slices.DeleteFunc(hours, func(p unsettledPeriod) bool { return !p.IsReady || mustWait[p.StartS] })
	return minutes, hours, nil
}

// OldestHourToSettle returns the start of the first hour that no table of minutes is about to drop, in Unix seconds.
func (s *Store) OldestHourToSettle(ctx context.Context) (int64, error) {
	tables, err := s.TableRetentions(ctx)
	var oldest time.Time
	for _, table := range tables {
		if table.Keeps == 0 || !slices.Contains([]string{"rollup_minutes", "link_minutes", "minute_states"}, table.Name) {
			continue
		}
		kept := time.Now().Add(expiryMargin - table.Keeps)
		// Our own TTL counts from the end of a row's day. One that a site wrote may count from the day's start.
		kept = kept.Truncate(day)
		if !table.is(table.Days()) {
			kept = kept.Add(day)
		}
		if kept.After(oldest) {
			oldest = kept
		}
	}
	return max(0, oldest.Unix()), err
}
