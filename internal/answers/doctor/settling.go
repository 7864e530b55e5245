package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/settling.sql
var settlingSQL string

// longestSettlingWait is far more than the minute or two that an hour normally waits.
const longestSettlingWait = 30 * time.Minute

type waitingHours struct {
	Hours  uint64    `ch:"hours"`
	Oldest time.Time `ch:"oldest"`
}

func (e *examination) checkSettling(ctx context.Context) {
	const check = "settling"
	retention, err := e.Store.Retention(ctx)
	if e.failed(check, err, queryRemedy) {
		return
	}
	rows, err := store.Select[waitingHours](ctx, e.Store, settlingSQL, store.Params{"keep_days": retention.MinuteDays, "wait_s": int64(longestSettlingWait.Seconds())})
	if e.failed(check, err, queryRemedy) || rows[0].Hours == 0 {
		return
	}
	e.note(check, Warning,
		fmt.Sprintf("settling is behind by %s, the oldest from %s; the usage views are slower, and an unsettled hour is lost when its minutes expire",
			terminal.Count(rows[0].Hours, "hour"), ago(rows[0].Oldest)),
		`After an upgrade, wait for the count to fall. Otherwise see the log of the worker that owns partition 0, and try "doctor --as worker"`)
}
