package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
)

// jobRow is a row of job_runs.
type jobRow struct {
	ID      string    `ch:"job"`
	User    string    `ch:"user"`
	Account string    `ch:"account"`
	Name    string    `ch:"name"`
	State   string    `ch:"state"`
	Start   time.Time `ch:"start"`
	// Time is its end, or when it was last seen running.
	Time      time.Time `ch:"time"`
	Ended     bool      `ch:"ended"`
	Hosts     []string  `ch:"hosts"`
	Cluster   string    `ch:"cluster"`
	Namesake  string    `ch:"namesake"`
	Withdrawn bool      `ch:"withdrawn"`

	// listed marks a run that the list being loaded has, and changed one that is to be stored.
	listed, changed bool
	newsFrom        time.Time
}

// trustedFor is how long the view jobs takes a running job to go on after it was last seen.
const trustedFor = time.Hour

func (r *jobRow) countedUntil() time.Time {
	if r.Ended {
		return r.Time
	}
	return r.Time.Add(trustedFor)
}

func (r *jobRow) startsWith(other *jobRow) bool { return r.Start.Unix() == other.Start.Unix() }

func (r *jobRow) isSameJob(other *jobRow) bool {
	run := JobRun{Cluster: r.Cluster, User: r.User, Hosts: r.Hosts}
	return !r.Withdrawn && run.isSameJob(&JobRun{Cluster: other.Cluster, User: other.User, Hosts: other.Hosts})
}

// change marks the row as one to store, which says something new about the time from a moment on.
func (r *jobRow) change(from time.Time) {
	if r.changed {
		from = earlier(from, r.newsFrom)
	}
	r.changed, r.newsFrom = true, from
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// jobChanges works out what a list of jobs changes in the stored runs.
type jobChanges struct {
	// byID has the runs of each id as they stand so far, and all has the same in a fixed order.
	byID map[string][]*jobRow
	all  []*jobRow
	news JobNews
}

// changedRows returns the rows to store.
func changedRows(list []jobs.Job, stored []jobRow, seen time.Time) (rows []jobRow, news JobNews) {
	c := &jobChanges{byID: map[string][]*jobRow{}}
	for i := range stored {
		c.keep(&stored[i])
	}
	listed := make([]*jobRow, len(list))
	for i, job := range list {
		until := job.End
		if until.IsZero() {
			until = seen
		}
		listed[i] = c.merge(&jobRow{
			ID: job.ID, User: job.User, Account: job.Account, Name: job.Name, State: job.State, Hosts: job.Hosts, Cluster: job.Cluster,
			Start: job.Start, Time: until, Ended: !job.End.IsZero(),
		})
		listed[i].listed = true
	}
	for _, run := range listed {
		c.endRunsBefore(run)
	}
	for _, row := range c.all {
		if !row.changed {
			continue
		}
		rows = append(rows, *row)
		if row.newsFrom.Before(seen) && (c.news.From.IsZero() || row.newsFrom.Before(c.news.From)) {
			c.news.From = row.newsFrom
		}
	}
	return rows, c.news
}

func (c *jobChanges) keep(row *jobRow) {
	c.byID[row.ID] = append(c.byID[row.ID], row)
	c.all = append(c.all, row)
}

// merge takes in one run of the list, and returns the row that stands for it.
func (c *jobChanges) merge(run *jobRow) *jobRow {
	known := c.find(run)
	if known == nil {
		// The key of job_runs must differ from that of any other job with this id and start.
		if slices.ContainsFunc(c.byID[run.ID], func(r *jobRow) bool { return r.startsWith(run) && r.Cluster == run.Cluster }) {
			run.Namesake = run.User
		}
		c.news.New++
		run.change(run.Start)
		c.keep(run)
		return run
	}
	isNews := false
	if known.Cluster == "" && run.Cluster != "" {
		known, isNews = c.moveToCluster(known, run.Cluster), true
	}
	if known.update(run) || isNews {
		c.news.Changed++
	}
	return known
}

// find returns the row of the same run, or nil. If the run is there both with a cluster and
// without, as after an older binary stored it again, the row without is withdrawn.
func (c *jobChanges) find(run *jobRow) *jobRow {
	var withCluster, without *jobRow
	for _, row := range c.byID[run.ID] {
		switch {
		case !row.startsWith(run) || !row.isSameJob(run):
		case row.Cluster == "":
			without = row
		default:
			withCluster = row
		}
	}
	if withCluster != nil && without != nil {
		without.withdraw()
	}
	return cmp.Or(withCluster, without)
}

func (r *jobRow) withdraw() {
	r.Withdrawn = true
	r.change(r.Start)
}

// moveToCluster makes a new row, since the cluster is a part of the table's key.
func (c *jobChanges) moveToCluster(row *jobRow, cluster string) *jobRow {
	moved := *row
	moved.Cluster, moved.Namesake = cluster, ""
	moved.change(moved.Start)
	c.keep(&moved)
	row.withdraw()
	return &moved
}

// update takes over what a later sight of the run says, and reports whether that is more than that it still runs.
func (r *jobRow) update(run *jobRow) (isNews bool) {
	switch {
	case r.Ended && !run.Ended: // The list is older than the row.
		return false
	case r.User != run.User || r.Account != run.Account || !slices.Equal(r.Hosts, run.Hosts):
		isNews = true
		r.change(r.Start)
	case !run.Ended:
		r.change(earlier(r.countedUntil(), run.Time))
	case !r.Ended || r.Time.Unix() != run.Time.Unix() || r.State != run.State || r.Name != run.Name:
		isNews = true
		r.change(earlier(r.countedUntil(), run.Time))
	default:
		return false
	}
	r.User, r.Account, r.Name, r.State, r.Hosts = run.User, run.Account, run.Name, run.State, run.Hosts
	r.Time, r.Ended = run.Time, run.Ended
	return isNews
}

// endRunsBefore is for a job that was queued again, of which sacct shows only the latest run unless it is asked for all.
func (c *jobChanges) endRunsBefore(run *jobRow) {
	for _, row := range c.byID[run.ID] {
		if !row.Ended && !row.listed && row.Start.Before(run.Start) && row.isSameJob(run) {
			row.State, row.Ended, row.Time = "REQUEUED", true, earlier(row.Time, run.Start)
			row.change(row.Time)
		}
	}
}
