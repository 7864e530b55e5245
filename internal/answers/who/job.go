package who

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// mostPeriods bounds the queries for an array whose tasks ran far apart.
const mostPeriods = 100

// JobQuestion says which job to ask about. An empty Cluster or Fabric stands for any.
type JobQuestion struct {
	// ID may be that of an array or of a heterogeneous job, and then stands for all its parts.
	ID, Cluster, Fabric string
	Within              timerange.Range
}

// Job is what a job met in all its runs, on every fabric that its hosts are on.
type Job struct {
	// ID is as it was asked for. Run is the last of Runs to start.
	ID   string         `json:"id"`
	Run  store.JobRun   `json:"job"`
	Runs []store.JobRun `json:"runs"`
	// Namesakes has the last run of each other job with this id. The answer is not about those.
	Namesakes []store.JobRun `json:"namesakes"`
	// Range spans the runs that the answer covers, and RunsLeftOut is how many earlier ones it does not.
	timerange.Range
	RunsLeftOut int           `json:"runs_left_out"`
	Fabrics     []JobOnFabric `json:"fabrics"`
	// UnknownHosts have no adapter on those fabrics, so nothing is known of their links.
	UnknownHosts []string `json:"unknown_hosts"`
	// Limit is the most lines of each table that Write shows.
	Limit int `json:"-"`
}

// Ask answers the question.
func (q JobQuestion) Ask(ctx context.Context, db *store.Store) (Job, error) {
	j := Job{ID: q.ID, Namesakes: []store.JobRun{}, Fabrics: []JobOnFabric{}}
	clusterFabrics, err := db.ClusterFabrics(ctx)
	if err != nil {
		return j, err
	}
	if err := j.choose(ctx, db, q, clusterFabrics); err != nil {
		return j, err
	}
	periods := periodsOf(j.Runs, q.Within)
	for ; len(periods) > mostPeriods; periods = periods[1:] {
		j.RunsLeftOut += len(periods[0].runs)
	}
	j.Range = timerange.Range{From: periods[0].From, Until: periods[len(periods)-1].Until}

	names, err := db.Fabrics(ctx)
	if err != nil {
		return j, err
	}
	unknown := hostsOf(j.Runs[j.RunsLeftOut:])
	for _, name := range names {
		if q.Fabric != "" && name != q.Fabric || !clusterFabrics.MayRunOn(j.Run.Cluster, name) {
			continue
		}
		f := newFabricSurvey(db, name, &j)
		for _, p := range periods {
			snapshot, err := db.SnapshotAt(ctx, name, p.Until.Add(-time.Second))
			if err == nil {
				err = f.add(ctx, snapshot.Fabric, p)
			}
			if err != nil {
				return j, err
			}
		}
		if len(f.hosts) > 0 {
			if err := f.addFindings(ctx); err != nil {
				return j, err
			}
			j.Fabrics = append(j.Fabrics, f.result())
		}
		maps.DeleteFunc(unknown, func(host string, _ bool) bool { return f.hosts[host] })
	}
	j.UnknownHosts = append([]string{}, slices.Sorted(maps.Keys(unknown))...)
	return j, nil
}
