// Package jobs keeps the stored jobs up to date with Slurm.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/program"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/sink/store"
)

// Watcher runs sacct on a schedule.
type Watcher struct {
	Sacct  program.Program
	Reader jobs.Reader
	Every  time.Duration
	Store  *store.Store
	Log    *zap.Logger

	// clusters are those whose jobs sacct has listed.
	clusters map[string]bool
	// loaded is when the last good round began.
	loaded time.Time
	// delimits holds once the command has used our delimiter, and choosesFields once it has left out the fields that
	// users choose. From then on its failure fails the round, and is not taken for a refusal of those arguments.
	delimits, choosesFields bool
	// warnedOnce has the warnings that are logged once, and leftOut the rows that the last round logged.
	warnedOnce, leftOut map[string]bool
}

// Check says why sacct could never be run, or returns nil.
func (w *Watcher) Check() error {
	if w.Every < 100*time.Millisecond || w.Every > 30*time.Minute || w.Sacct.Timeout <= 0 {
		return errors.New("--sacct-every must be from 100ms to 30m, and --sacct-timeout above zero")
	}
	if _, err := exec.LookPath(w.Sacct.Name()); err != nil {
		return fmt.Errorf("%w; run this on a host that has Slurm, or name the command with --sacct", err)
	}
	return nil
}

// Run asks until ctx ends.
func (w *Watcher) Run(ctx context.Context) error {
	return timing.Every(ctx, w.Every, func() {
		news, err := w.round(ctx, w.Every)
		if err != nil && ctx.Err() == nil {
			w.Log.Warn("cannot load the jobs; will retry", zap.Error(err))
		} else if news.New+news.Changed > 0 {
			w.Log.Info("stored jobs", zap.Int("new", news.New), zap.Int("changed", news.Changed))
		}
	})
}

// Once is a single round.
func (w *Watcher) Once(ctx context.Context) (store.JobNews, error) { return w.round(ctx, 0) }

// round loads the jobs, and leaves a note for doctor of how that went.
func (w *Watcher) round(ctx context.Context, every time.Duration) (store.JobNews, error) {
	// A file that was loaded meanwhile may be stale or partial, so the stored jobs alone do not tell how far to go back.
	var leastBack time.Duration
	if every > 0 {
		leastBack = min(time.Since(w.loaded), longestCatchUp)
	}
	news, doubt, err := w.load(ctx, leastBack)
	if ctx.Err() != nil {
		return news, err
	}
	round := store.JobRound{Cluster: w.Reader.Cluster, Every: every, Warning: doubt}
	if err != nil {
		round.Failure = err.Error()
	}
	const unrecorded = "cannot record the round"
	if recordErr := w.Store.RecordJobRound(ctx, round); store.IsAccessDenied(recordErr) {
		w.warnOnce(unrecorded, zap.Error(recordErr))
	} else if recordErr != nil && err == nil && ctx.Err() == nil {
		w.Log.Warn(unrecorded, zap.Error(recordErr))
	}
	return news, err
}

// load stores the jobs that ran since the cluster's stored ones did, so that no end is missed.
// The doubt says why the stored jobs may still be wrong, or is empty.
func (w *Watcher) load(ctx context.Context, leastBack time.Duration) (news store.JobNews, doubt string, err error) {
	behind, err := readBacklog(ctx, w.Store)
	if err != nil {
		return news, "", err
	}
	now, back := time.Now(), behind.of(w.clusters)
	if len(w.clusters) == 0 {
		back = behind.guess()
	}
	back = max(back, leastBack)
	list, err := w.ask(ctx, back)
	// Only sacct's answer tells whose jobs it lists, and that cluster may be further behind than was guessed.
	if needed := behind.of(w.clusters); err == nil && needed > back {
		list, err = w.ask(ctx, needed)
	}
	if err != nil {
		return news, "", err
	}
	leftOut := slices.Concat(list.Unreadable, list.Incomplete)
	w.logLeftOut(leftOut)
	if len(list.Jobs) == 0 && len(list.Unreadable) > 0 {
		return news, "", fmt.Errorf("no job could be read: %w", list.Unreadable[0])
	}
	doubt = FutureStarts(list.Jobs, time.Now())
	if doubt != "" {
		w.warnOnce("some jobs start in the future; check --time-zone")
	}
	if len(leftOut) > 0 {
		doubt = fmt.Sprintf("it left out %s, and read %s: %v", terminal.Count(len(leftOut), "row"), terminal.Count(len(list.Jobs), "job"), leftOut[0])
	}
	if news, err = w.Store.LoadJobs(ctx, list.Jobs, now); err == nil {
		w.loaded = now
	}
	return news, doubt, err
}

// FutureStarts describes the jobs that start after now, as they do in a wrong time zone, or returns "".
func FutureStarts(list []jobs.Job, now time.Time) string {
	const clockError = 10 * time.Minute
	future := slices.DeleteFunc(slices.Clone(list), func(job jobs.Job) bool { return job.Start.Before(now.Add(clockError)) })
	if len(future) == 0 {
		return ""
	}
	return fmt.Sprintf("the list has %s with a start in the future, such as %q at %s UTC; check --time-zone",
		terminal.Count(len(future), "job"), future[0].ID, future[0].Start.UTC().Format(time.DateTime))
}

// logLeftOut names each row that gave no job, but not again while it comes in every round.
func (w *Watcher) logLeftOut(problems []jobs.Problem) {
	leftOut := map[string]bool{}
	for _, problem := range problems {
		// The message names the job. Its line differs from round to round.
		if !w.leftOut[problem.Message] {
			w.Log.Warn("left out a row of sacct's output", zap.Error(problem))
		}
		leftOut[problem.Message] = true
	}
	w.leftOut = leftOut
}

func (w *Watcher) warnOnce(message string, fields ...zap.Field) {
	if w.warnedOnce == nil {
		w.warnedOnce = map[string]bool{}
	}
	if !w.warnedOnce[message] {
		w.Log.Warn(message, fields...)
	}
	w.warnedOnce[message] = true
}
