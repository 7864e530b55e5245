package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/watchers.sql
	watchersSQL string
	//go:embed queries/lapsed_jobs.sql
	lapsedJobsSQL string
)

// watcher is what the recorded rounds show of one "jobs watch" or "topology watch".
type watcher struct {
	// Name is its cluster or its fabric.
	Name   string    `ch:"name"`
	First  time.Time `ch:"first"`
	Last   time.Time `ch:"last"`
	EveryS uint32    `ch:"every_s"`
	// Failures has why each of the latest rounds failed, or an empty string, the newest first.
	Failures []string `ch:"failures"`
	// Warning is that of the last round.
	Warning string `ch:"warning"`
}

func (e *examination) watchers(ctx context.Context, table, column, warning string) ([]watcher, error) {
	return store.Select[watcher](ctx, e.Store, strings.NewReplacer("{rounds}", table, "{watched}", column, "{warning}", warning).Replace(watchersSQL), nil)
}

// hasStopped allows for one round that is missed. A watcher that was run once promised no further round.
func (w watcher) hasStopped() bool {
	return w.EveryS > 0 && time.Since(w.Last) > max(leastSilence, 2*time.Duration(w.EveryS)*time.Second+time.Minute)
}

// keepsFailing reports whether the last round failed, and the one before it too, if there was one.
func (w watcher) keepsFailing() bool {
	return !slices.Contains(w.Failures[:min(2, len(w.Failures))], "")
}

// failed returns why the latest rounds failed, for those that did.
func (w watcher) failed() []string {
	return slices.DeleteFunc(slices.Clone(w.Failures), func(failure string) bool { return failure == "" })
}

func ofCluster(name string) string {
	if name == "" {
		return ""
	}
	return " of cluster " + name
}

func (e *examination) checkJobWatchers(ctx context.Context) {
	const check = "jobs_watch"
	watchers, err := e.watchers(ctx, "job_rounds", "cluster", "warning")
	if store.IsAccessDenied(err) {
		e.note(check, Warning, `this user cannot see whether "jobs watch" works`, e.grantsOn(ctx, Grant{"SELECT", "job_rounds"}))
	} else if e.failed(check, err, queryRemedy) {
		return
	}
	for _, w := range watchers {
		// A site that starts to give --job-cluster leaves the rounds without one behind.
		gotCluster := w.Name == "" && slices.ContainsFunc(watchers, func(other watcher) bool { return other.First.After(w.Last) })
		if !gotCluster {
			e.checkJobWatcher(ctx, w)
		}
	}
	if err == nil && len(watchers) == 0 {
		e.note(check, Skipped, `no round of "jobs watch" is recorded`,
			"If one runs, upgrade it, and give its user this: "+e.grantsOn(ctx, Grant{"INSERT", "job_rounds"}))
	}
	e.checkLapsedJobs(ctx)
}

func (e *examination) checkJobWatcher(ctx context.Context, w watcher) {
	const check, remedy = "jobs_watch", `See its log, and run its sacct by hand as the same user`
	name, failed := `"jobs watch"`+ofCluster(w.Name), w.failed()
	switch {
	case w.hasStopped():
		cluster, _ := e.Store.Cluster(ctx) // The rounds were read, so the layout can be.
		e.note(check, Failure, fmt.Sprintf("%s has stopped: its last round was %s", name, ago(w.Last)),
			fmt.Sprintf("Start it again. If it is retired, delete its rows from the table %s", cluster.StoredIn("job_rounds")))
	case w.keepsFailing():
		e.note(check, Failure, fmt.Sprintf("%s fails, last %s: %s", name, ago(w.Last), failed[0]), remedy)
	case w.Failures[0] != "" || len(failed) > 2:
		// This is also how two watchers under one name look when one of them fails.
		e.note(check, Warning, fmt.Sprintf("%s failed in %d of its last %d rounds: %s", name, len(failed), len(w.Failures), failed[0]), remedy)
	case w.Warning != "":
		e.note(check, Warning, fmt.Sprintf("%s loaded jobs %s, but %s", name, ago(w.Last), w.Warning), remedy)
	default:
		e.note(check, OK, fmt.Sprintf("%s loaded the jobs %s", name, ago(w.Last)), "")
	}
}

type lapsedJobs struct {
	Cluster string    `ch:"name"`
	Running uint64    `ch:"running"`
	Seen    time.Time `ch:"seen"`
}

// checkLapsedJobs needs no rounds, so it also covers "jobs load", and a watcher that cannot record them.
func (e *examination) checkLapsedJobs(ctx context.Context) {
	clusters, err := store.Select[lapsedJobs](ctx, e.Store, lapsedJobsSQL, nil)
	if e.failed("jobs", err, queryRemedy) {
		return
	}
	for _, c := range clusters {
		e.note("jobs", Warning, fmt.Sprintf("the jobs%s are out of date: %s last seen running %s, and traffic is no longer put down to them",
			ofCluster(c.Cluster), terminal.Count(c.Running, "job"), ago(c.Seen)), `Run "ibscope jobs watch", or load a newer list`)
	}
}

// checkTopologyWatchers only warns, since rows still flow with a snapshot that may be out of date.
func (e *examination) checkTopologyWatchers(ctx context.Context) {
	const check = "topology_watch"
	watchers, err := e.watchers(ctx, "topology_sweeps", "fabric", "''")
	if e.failed(check, err, queryRemedy) {
		return
	}
	for _, w := range watchers {
		switch name := `"topology watch" of fabric ` + w.Name; {
		case e.Fabric != "" && w.Name != e.Fabric:
		// The finding sweep_failed has the same limit, which allows for long sweeps.
		case time.Since(w.Last) > 3*time.Duration(w.EveryS)*time.Second+10*time.Minute && w.EveryS > 0:
			e.note(check, Warning, fmt.Sprintf("%s has stopped: its last sweep was %s", name, ago(w.Last)), "Start it again, so that changes of cabling are followed")
		case w.Failures[0] != "":
			e.note(check, Warning, fmt.Sprintf("%s failed %s: %s", name, ago(w.Last), w.Failures[0]), "See its log")
		default:
			e.note(check, OK, fmt.Sprintf("%s swept %s", name, ago(w.Last)), "")
		}
	}
}
