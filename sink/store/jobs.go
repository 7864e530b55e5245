package store

import (
	"context"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
)

// JobRun is a row of the view jobs.
type JobRun struct {
	ID           string     `ch:"job" json:"job"`
	User         string     `ch:"user" json:"user"`
	Account      string     `ch:"account" json:"account"`
	Name         string     `ch:"name" json:"name"`
	State        string     `ch:"state" json:"state"`
	Start        time.Time  `ch:"start" json:"start"`
	End          *time.Time `ch:"end" json:"end"`
	CountedUntil time.Time  `ch:"counted_until" json:"counted_until"`
	Hosts        []string   `ch:"hosts" json:"hosts"`
}

// Job returns the run as attribution counts it.
func (r *JobRun) Job() jobs.Job {
	return jobs.Job{ID: r.ID, User: r.User, Account: r.Account, Name: r.Name, State: r.State, Start: r.Start, End: r.CountedUntil, Hosts: r.Hosts}
}

// JobRuns returns the runs that held hosts at any moment between two times, by start and id.
func (s *Store) JobRuns(ctx context.Context, from, until time.Time) ([]JobRun, error) {
	return Select[JobRun](ctx, s, sql("job_runs"), Params{"from": from.Unix(), "until": until.Unix()})
}

// JobNews is what a list of jobs changed.
type JobNews struct {
	New, Changed int
	// From is the earliest moment whose jobs are now different, or zero.
	From time.Time
}

type jobRow struct {
	jobs.Job
	newsFrom time.Time
}

// LoadJobs stores jobs as they were at a time. Those that are stored already are left alone.
func (s *Store) LoadJobs(ctx context.Context, list []jobs.Job, seen time.Time) (JobNews, error) {
	if len(list) == 0 {
		return JobNews{}, nil
	}
	first := slices.MinFunc(list, func(a, b jobs.Job) int { return a.Start.Compare(b.Start) }).Start
	stored, err := s.JobRuns(ctx, first.Add(-time.Second), seen.AddDate(100, 0, 0))
	if err != nil {
		return JobNews{}, err
	}
	rows, news := jobRows(list, stored, seen)
	if len(rows) == 0 {
		return news, nil
	}
	return news, s.insertAtHome(ctx, "job_runs", []column{
		columnOf("job", rows, func(r *jobRow) string { return r.ID }),
		columnOf("start", rows, func(r *jobRow) time.Time { return r.Start }),
		columnOf("time", rows, func(r *jobRow) time.Time {
			if r.End.IsZero() {
				return seen
			}
			return r.End
		}),
		columnOf("ended", rows, func(r *jobRow) bool { return !r.End.IsZero() }),
		columnOf("user", rows, func(r *jobRow) string { return r.User }),
		columnOf("account", rows, func(r *jobRow) string { return r.Account }),
		columnOf("name", rows, func(r *jobRow) string { return r.Name }),
		columnOf("state", rows, func(r *jobRow) string { return r.State }),
		columnOf("hosts", rows, func(r *jobRow) []string { return r.Hosts }),
		columnOf("news_from", rows, func(r *jobRow) time.Time { return r.newsFrom }),
	})
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func jobRows(list []jobs.Job, stored []JobRun, seen time.Time) (rows []jobRow, news JobNews) {
	runs := map[string][]*JobRun{}
	for i := range stored {
		runs[stored[i].ID] = append(runs[stored[i].ID], &stored[i])
	}
	add := func(job jobs.Job, from time.Time) {
		if rows = append(rows, jobRow{job, from}); from.Before(seen) && (news.From.IsZero() || from.Before(news.From)) {
			news.From = from
		}
	}
	for _, job := range list {
		var same *JobRun
		for _, run := range runs[job.ID] {
			if run.Start.Unix() == job.Start.Unix() {
				same = run
			} else if run.End == nil && run.Start.Before(job.Start) {
				// sacct shows only the latest run of a job that was queued again.
				requeued := run.Job()
				requeued.State, requeued.End = "REQUEUED", earlier(run.CountedUntil.Add(-trustedFor), job.Start)
				add(requeued, requeued.End)
			}
		}
		switch {
		case same == nil:
			news.New++
			add(job, job.Start)
		case same.End != nil && job.End.IsZero():
		case same.User != job.User || same.Account != job.Account || !slices.Equal(same.Hosts, job.Hosts):
			news.Changed++
			add(job, job.Start)
		case job.End.IsZero():
			add(job, earlier(same.CountedUntil, seen))
		case same.End == nil || same.End.Unix() != job.End.Unix() || same.State != job.State || same.Name != job.Name:
			news.Changed++
			add(job, earlier(same.CountedUntil, job.End))
		}
	}
	return rows, news
}

// trustedFor is how long the view jobs takes a running job to go on after it was last seen.
const trustedFor = time.Hour
