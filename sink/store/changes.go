package store

import (
	"context"
	"slices"
)

const minuteS, hourS = 60, 3600

// NoteChanges marks minutes, given by their starts, and their hours as unsettled, so that the views read their rollups again.
// Call it after adding rows to rollup_minutes, and until it succeeds. Repeats do no harm.
func (s *Store) NoteChanges(ctx context.Context, minuteStartsS []int64) error {
	// The minutes go first. Otherwise a settler could see an hour's change, and yet sum the minutes from before it.
	if err := s.noteChangesIn(ctx, "minute_states", minuteS, minuteStartsS); err != nil {
		return err
	}
	return s.noteChangesIn(ctx, "hour_states", hourS, minuteStartsS)
}

func (s *Store) noteChangesIn(ctx context.Context, table string, periodS int64, timesS []int64) error {
	if len(timesS) == 0 {
		return nil
	}
	starts := project(timesS, func(t *int64) int64 { return *t - *t%periodS })
	slices.Sort(starts)
	starts = slices.Compact(starts)
	return s.insertAtHome(ctx, table, []column{
		columnOf("time", starts, func(start *int64) int64 { return *start }),
		columnOf("changes", starts, func(*int64) uint64 { return 1 }),
	})
}
