// Package jobs keeps the stored jobs up to date with Slurm.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/program"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	// overlap covers the time that Slurm's database may take to hear of a job.
	overlap = 10 * time.Minute
	// longestCatchUp keeps the first question light on Slurm's database.
	longestCatchUp = 24 * time.Hour
)

// Watcher runs sacct on a schedule.
type Watcher struct {
	Sacct  program.Program
	Reader jobs.Reader
	Every  time.Duration
	Store  *store.Store
	Log    *zap.Logger
}

// Check says why sacct could never be run, or returns nil.
func (w Watcher) Check() error {
	if w.Every < 100*time.Millisecond || w.Every > 30*time.Minute || w.Sacct.Timeout <= 0 {
		return errors.New("--sacct-every must be from 100ms to 30m, and --sacct-timeout above zero")
	}
	if _, err := exec.LookPath(w.Sacct.Name()); err != nil {
		return fmt.Errorf("%w; run this on a host that has Slurm, or name the command with --sacct", err)
	}
	return nil
}

// Run asks until ctx ends.
func (w Watcher) Run(ctx context.Context) error {
	return timing.Every(ctx, w.Every, func() {
		news, err := w.Ask(ctx)
		if err != nil && ctx.Err() == nil {
			w.Log.Warn("cannot load the jobs; will retry", zap.Error(err))
		} else if news.New+news.Changed > 0 {
			w.Log.Info("stored jobs", zap.Int("new", news.New), zap.Int("changed", news.Changed))
		}
	})
}

// Ask stores the jobs that ran since a running one was last seen, so that no end is missed.
func (w Watcher) Ask(ctx context.Context) (store.JobNews, error) {
	oldest, err := store.Value[time.Time](ctx, w.Store,
		"SELECT least(max(loaded_at), coalesce(minOrNullIf(time, NOT ended AND time > now() - INTERVAL 1 DAY), now())) FROM job_runs FINAL", nil)
	if err != nil {
		return store.JobNews{}, err
	}
	now := time.Now()
	// Unix seconds are the one form of time that a change of clocks leaves clear.
	w.Sacct.Env = []string{"SLURM_TIME_FORMAT=%s"}
	list, err := program.Run(ctx, w.Sacct, w.Reader.Read, "--allusers", "--allocations", "--duplicates", "--parsable2",
		"--format=JobID,User,Account,State,Start,End,NodeList,JobName",
		fmt.Sprintf("--starttime=now-%.0f", (min(now.Sub(oldest), longestCatchUp)+overlap).Seconds()), "--endtime=now")
	if err != nil {
		return store.JobNews{}, err
	}
	return w.Store.LoadJobs(ctx, list, now)
}
