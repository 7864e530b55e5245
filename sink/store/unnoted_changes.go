package store

import (
	"context"
	"fmt"
	"time"
)

// firstPlanVersionWithNotes is the first whose workers always call NoteChanges.
const firstPlanVersionWithNotes = 3

// unnotedSearch finds the changes of workers that do not call NoteChanges: those of an earlier release, and those that lack the grant.
// They all write rollup_hours, so an hour has changed if it has more measured time there than at the last search.
// The first search after an upgrade so finds every hour that can be rebuilt.
type unnotedSearch struct {
	// lastStarted is zero until a search has succeeded.
	lastStarted time.Time
	lastTook    time.Duration
}

// searchIfDue searches once at the start, and again while such workers plan batches, for at most a twentieth of the time.
func (u *unnotedSearch) searchIfDue(ctx context.Context, s *Store, fromS int64) error {
	if !u.lastStarted.IsZero() {
		sinceLast := time.Since(u.lastStarted)
		if sinceLast < 20*u.lastTook {
			return nil
		}
		plans, err := Value[uint64](ctx, s, sql("plans_without_notes"), Params{"version": firstPlanVersionWithNotes, "seconds": int64(sinceLast.Seconds())})
		if err != nil || plans == 0 {
			return err
		}
	}
	started := time.Now()
	if err := s.noteUnnotedHours(ctx, fromS); err != nil {
		return fmt.Errorf("looking for hours that changed without a note: %w", err)
	}
	u.lastStarted, u.lastTook = started, time.Since(started)
	return nil
}

func (s *Store) noteUnnotedHours(ctx context.Context, fromS int64) error {
	if err := s.CatchUp(ctx, "rollup_hours", "rollup_minutes"); err != nil {
		return err
	}
	type hour struct {
		StartS     int64  `ch:"start_s"`
		MeasuredMs uint64 `ch:"measured_ms"`
	}
	hours, err := selectToSettle[hour](ctx, s, sql("unnoted_hours"), Params{"from": fromS})
	if err != nil || len(hours) == 0 {
		return err
	}
	var minutes []int64
	for _, h := range hours {
		for startS := h.StartS; startS < h.StartS+hourS; startS += minuteS {
			minutes = append(minutes, startS)
		}
	}
	if err := s.noteChangesIn(ctx, "minute_states", minuteS, minutes); err != nil {
		return err
	}
	return s.insertAtHome(ctx, "hour_states", []column{
		columnOf("time", hours, func(h *hour) int64 { return h.StartS }),
		columnOf("changes", hours, func(*hour) uint64 { return 1 }),
		columnOf("rollup_hours_ms", hours, func(h *hour) uint64 { return h.MeasuredMs }),
	})
}
