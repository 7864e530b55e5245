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
	Cluster      string     `ch:"cluster" json:"cluster"`
}

// Job returns the run as attribution counts it.
func (r *JobRun) Job() jobs.Job {
	return jobs.Job{
		ID: r.ID, User: r.User, Account: r.Account, Name: r.Name, State: r.State,
		Start: r.Start, End: r.CountedUntil, Hosts: r.Hosts, Cluster: r.Cluster,
	}
}

// isSameJob reports whether two runs that have one id are of one job. Their clusters decide that.
// If either has none, they must have their user or a host in common.
func (r *JobRun) isSameJob(other *JobRun) bool {
	if r.Cluster != "" && other.Cluster != "" {
		return r.Cluster == other.Cluster
	}
	return r.User == other.User || slices.ContainsFunc(r.Hosts, func(host string) bool {
		_, shared := slices.BinarySearch(other.Hosts, host)
		return shared
	})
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

// LoadJobs stores jobs as they were at a time. Those that are stored already are left alone.
// A run that is stored with no cluster takes the one that the list gives it.
func (s *Store) LoadJobs(ctx context.Context, list []jobs.Job, seen time.Time) (JobNews, error) {
	if len(list) == 0 {
		return JobNews{}, nil
	}
	first := slices.MinFunc(list, func(a, b jobs.Job) int { return a.Start.Compare(b.Start) }).Start
	stored, err := selectOnShard[jobRow](ctx, s, home, "job_runs", sql("stored_job_runs"), Params{"from": first.Unix()})
	if err != nil {
		return JobNews{}, err
	}
	rows, news := changedRows(list, stored, seen)
	if len(rows) == 0 {
		return news, nil
	}
	return news, s.insertAtHome(ctx, "job_runs", []column{
		columnOf("job", rows, func(r *jobRow) string { return r.ID }),
		columnOf("start", rows, func(r *jobRow) time.Time { return r.Start }),
		columnOf("time", rows, func(r *jobRow) time.Time { return r.Time }),
		columnOf("ended", rows, func(r *jobRow) bool { return r.Ended }),
		columnOf("user", rows, func(r *jobRow) string { return r.User }),
		columnOf("account", rows, func(r *jobRow) string { return r.Account }),
		columnOf("name", rows, func(r *jobRow) string { return r.Name }),
		columnOf("state", rows, func(r *jobRow) string { return r.State }),
		columnOf("hosts", rows, func(r *jobRow) []string { return r.Hosts }),
		columnOf("news_from", rows, func(r *jobRow) time.Time { return r.newsFrom }),
		columnOf("cluster", rows, func(r *jobRow) string { return r.Cluster }),
		columnOf("namesake", rows, func(r *jobRow) string { return r.Namesake }),
		columnOf("withdrawn", rows, func(r *jobRow) bool { return r.Withdrawn }),
	})
}

// ClusterFabrics are the names that a cluster and a fabric both have.
type ClusterFabrics []string

// ClusterFabrics returns the clusters that are named after a fabric.
func (s *Store) ClusterFabrics(ctx context.Context) (ClusterFabrics, error) {
	return Value[[]string](ctx, s, sql("cluster_fabrics"), nil)
}

// MayRunOn reports whether a cluster's jobs can be on a fabric. Two machines may call their hosts alike,
// so a cluster that has a fabric of its own name is kept off another cluster's own fabric.
func (names ClusterFabrics) MayRunOn(cluster, fabric string) bool {
	return cluster == fabric || !slices.Contains(names, cluster) || !slices.Contains(names, fabric)
}
