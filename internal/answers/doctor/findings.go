package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/last_finding_round.sql
	lastFindingRoundSQL string
	//go:embed queries/deliveries.sql
	deliveriesSQL string
)

// retiredAfter lets a site do without the loop, and still have doctor pass.
const retiredAfter = 7 * 24 * time.Hour

type findingRound struct {
	Time    time.Time `ch:"time"`
	Overdue bool      `ch:"overdue"`
}

// delivery is the last step of one target of notices.
type delivery struct {
	Target  string    `ch:"target"`
	Time    time.Time `ch:"time"`
	Failure string    `ch:"failure"`
}

// checkFindingsLoop only hints at a loop that never ran, since an installation from before the loop is sound without one.
func (e *examination) checkFindingsLoop(ctx context.Context) {
	const check = "findings"
	rounds, err := store.Select[findingRound](ctx, e.Store, lastFindingRoundSQL, nil)
	switch {
	case store.IsAccessDenied(err):
		e.note(check, Warning, "this user cannot see whether a findings loop runs", e.grantsOn(ctx, Grant{"SELECT", "finding_rounds"}))
	case e.failed(check, err, queryRemedy):
	case len(rounds) == 0:
		e.note(check, Skipped, "no findings loop has run, so findings are neither recorded nor announced",
			`Run "ibscope findings"; "up" does. If one runs, load a topology, and check its user with "ibscope doctor --as findings"`)
		return
	case time.Since(rounds[0].Time) > retiredAfter:
		e.note(check, Warning, "the findings loop seems to have been retired, so nobody is told of a fault: its last round was "+ago(rounds[0].Time),
			`Unless that is meant, start "ibscope findings" or "ibscope up" again`)
	case rounds[0].Overdue:
		e.note(check, Failure, "the findings loop has stopped, so nobody is told of a fault: its last round was "+ago(rounds[0].Time),
			`Start "ibscope findings" or "ibscope up" again. If one runs, see its log. If you meant to stop it, this becomes a warning after a week`)
	default:
		e.note(check, OK, "the findings loop's last round was "+ago(rounds[0].Time), "")
	}
	e.checkDeliveries(ctx)
}

// checkDeliveries only warns, since a target gets its notices once it is back.
func (e *examination) checkDeliveries(ctx context.Context) {
	const check = "notices"
	deliveries, err := store.Select[delivery](ctx, e.Store, deliveriesSQL, nil)
	switch {
	case store.IsAccessDenied(err):
		e.note(check, Warning, "this user cannot see whether notices are delivered", e.grantsOn(ctx, Grant{"SELECT", "notice_deliveries"}))
	case e.failed(check, err, queryRemedy):
	case len(deliveries) == 0:
		e.note(check, Skipped, "no delivery was tried in the last day",
			`Give the loop --notify-alertmanager, --notify-webhook or --notify-command, and try them with "ibscope findings test"`)
	}
	for _, d := range deliveries {
		if d.Failure == "" {
			e.note(check, OK, fmt.Sprintf("no delivery to %s is failing, as of %s", d.Target, ago(d.Time)), "")
			continue
		}
		e.note(check, Warning, fmt.Sprintf("the last delivery to %s failed %s: %s", d.Target, ago(d.Time), d.Failure),
			`Mend the target, and try it with "ibscope findings test". Its notices wait for it, but another URL gets only what is open`)
	}
}
