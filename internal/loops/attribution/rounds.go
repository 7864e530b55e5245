package attribution

import (
	"context"
	_ "embed"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/job_news.sql
var jobNewsSQL string

// rounds is what Run carries from one round to the next.
type rounds struct {
	*Attributor
	waiting []Minute
	// lastOlder is when the minutes before the recent ones were last looked at, and lastDeep when all of Config.Back was.
	lastOlder, lastDeep time.Time
}

// Run attributes each minute soon after it ends, and in between works off any backlog and then sums the hours, until ctx ends.
func (a *Attributor) Run(ctx context.Context) error {
	r := rounds{Attributor: a}
	for {
		now := time.Now()
		until := now.Add(-settle).Truncate(time.Minute)
		next := until.Add(time.Minute + settle)
		if err := r.round(ctx, now, until, next); err != nil && ctx.Err() == nil {
			a.failures.Inc()
			a.log.Warn("cannot attribute; will retry", zap.Error(err))
		}
		clear(a.windows)
		if !timing.Sleep(ctx, time.Until(next)) {
			return nil
		}
	}
}

// round does the recent minutes before it even looks for older ones, which after an outage takes a while.
func (r *rounds) round(ctx context.Context, now, until, next time.Time) error {
	recentFrom := now.Add(-recent).Truncate(time.Minute)
	if err := r.enqueue(ctx, recentFrom, until); err != nil {
		return err
	}
	if err := r.work(ctx, recentFrom, next); err != nil {
		return err
	}
	if err := r.enqueueOlder(ctx, now, recentFrom); err != nil {
		return err
	}
	if err := r.work(ctx, time.Time{}, next); err != nil || len(r.waiting) > 0 {
		return err
	}
	return r.SumHours(ctx, time.Unix(0, 0), now, func() bool { return time.Now().Before(next) })
}

func (r *rounds) enqueue(ctx context.Context, from, until time.Time) error {
	found, err := r.Stale(ctx, from, until)
	if err == nil {
		err = r.Summarize(ctx, notAmong(r.waiting, found))
	}
	if err == nil {
		r.waiting = newestFirst(append(found, r.waiting...))
	}
	return err
}

// enqueueOlder looks as far back as the jobs reach that were loaded lately, and now and then as far as Config.Back.
func (r *rounds) enqueueOlder(ctx context.Context, now, until time.Time) error {
	lately := min(now.Sub(r.lastOlder), r.config.Back) + time.Minute
	news, err := store.Value[time.Time](ctx, r.store, jobNewsSQL, store.Params{"seconds": int64(lately.Seconds())})
	if err != nil {
		return err
	}
	from, isDeep := news.Add(-jobMargin-windowReach), now.Sub(r.lastDeep) > recent
	if isDeep {
		from = slices.MinFunc([]time.Time{from, now.Add(-r.config.Back)}, time.Time.Compare)
	}
	if from.Before(until) {
		if err := r.enqueue(ctx, from, until); err != nil {
			return err
		}
	}
	r.lastOlder = now
	if isDeep {
		r.lastDeep = now
	}
	return nil
}

// work attributes the waiting minutes from a time on, until the next round is due. It does one even if that is due already.
func (r *rounds) work(ctx context.Context, from, next time.Time) error {
	for first := true; len(r.waiting) > 0 && !r.waiting[0].Start().Before(from) && (first || time.Now().Before(next)); first = false {
		if err := r.Attribute(ctx, r.waiting[0]); err != nil {
			return err
		}
		r.waiting = r.waiting[1:]
		r.backlog.Set(float64(len(r.waiting)))
	}
	return nil
}
