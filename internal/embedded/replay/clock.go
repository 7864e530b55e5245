package replay

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	wholeSecondsNow = regexp.MustCompile(`\bnow\(\)`)
	preciseNow      = regexp.MustCompile(`\bnow64\((\d)\)`)
)

// AsOf returns SQL that takes a fixed time for now.
func AsOf(at time.Time, sql string) string {
	sql = wholeSecondsNow.ReplaceAllString(strings.ReplaceAll(sql, "today()", "toDate(now())"), fmt.Sprintf("toDateTime(%d)", at.Unix()))
	return preciseNow.ReplaceAllString(sql, fmt.Sprintf("toDateTime64(fromUnixTimestamp64Milli(toInt64(%d)), $1)", at.UnixMilli()))
}

// StopClock has the views of a single server take a fixed time for now, for every reader, until the next Migrate.
// The embedded stack migrates at each start, so a caller that is killed leaves no stopped clock behind.
func StopClock(ctx context.Context, db *store.Store, at time.Time) error {
	views, err := schema.Views(db.Database())
	if err != nil {
		return err
	}
	for _, view := range views {
		stopped := AsOf(at, view.Statement)
		if stopped == view.Statement {
			continue
		}
		// Migrate tells a changed view by the stamp in its comment.
		stopped = stopped[:strings.LastIndex(stopped, "\nCOMMENT ")] + "\nCOMMENT 'Its clock is stopped'"
		if err := db.Query(ctx, stopped, nil); err != nil {
			return fmt.Errorf("stopping the clock of %s: %w", view.Name, err)
		}
	}
	return nil
}
