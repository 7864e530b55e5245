package who

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/job_runs.sql
var jobRunsSQL string

// pbsID is a number, an array's brackets and a server's name, as in 5[1].pbs01. LSF's ids have no server.
var pbsID = regexp.MustCompile(`^(\d+)(\[\d*\])?(\..*)?$`)

// partsOf returns a pattern for all the ids that one stands for. So 5 stands for Slurm's array task 5_1 and
// component 5+0, and for 5[1] and 5.pbs01. PBS calls the whole array 5[].
func partsOf(id string) string {
	parts := regexp.QuoteMeta(strings.ToValidUTF8(id, "\ufffd")) + `([_+]\d+)?`
	if match := pbsID.FindStringSubmatch(id); match != nil {
		task, server := regexp.QuoteMeta(match[2]), regexp.QuoteMeta(strings.ToValidUTF8(match[3], "\ufffd"))
		if len(match[2]) <= len("[]") {
			task = `(\[\d*\])?`
		}
		parts += "|" + match[1] + task + cmp.Or(server, `(\..*)?`)
	}
	return "^(" + parts + ")$"
}

// findJobs returns each job that has the id as its runs, by start. The job that started last comes first.
func findJobs(ctx context.Context, db *store.Store, id string, within timerange.Range) (found [][]store.JobRun, err error) {
	runs, err := store.Select[store.JobRun](ctx, db, jobRunsSQL, store.Params{"parts": partsOf(id), "from": within.From.Unix(), "until": within.Until.Unix()})
	// A run that has no cluster goes with its user's job in a cluster, since an older binary may have stored it.
	type owner struct{ cluster, user string }
	latestCluster, places := map[string]string{}, map[owner]int{}
	for _, run := range runs {
		if run.Cluster != "" {
			latestCluster[run.User] = run.Cluster
		}
	}
	for _, run := range slices.Backward(runs) {
		if run.Cluster == "" {
			run.Cluster = latestCluster[run.User]
		}
		key := owner{run.Cluster, run.User}
		if _, seen := places[key]; !seen {
			places[key], found = len(found), append(found, nil)
		}
		found[places[key]] = append(found[places[key]], run)
	}
	for i := range found {
		found[i] = slices.CompactFunc(found[i], func(a, b store.JobRun) bool { return a.ID == b.ID && a.Start.Equal(b.Start) })
		slices.Reverse(found[i])
	}
	return found, err
}

// choose sets the runs of the job that is asked about. Of several with its id, it takes the latest
// in the cluster, and prefers one that has hosts on the fabric.
func (j *Job) choose(ctx context.Context, db *store.Store, q JobQuestion, clusterFabrics store.ClusterFabrics) error {
	found, err := findJobs(ctx, db, q.ID, q.Within)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf(`%w %q is stored for that time; see "ibscope jobs --help"`, ErrNoRun, q.ID)
	}
	isInCluster := func(runs []store.JobRun) bool { return q.Cluster == "" || runs[0].Cluster == q.Cluster }
	chosen := slices.IndexFunc(found, isInCluster)
	if chosen < 0 {
		var others []string
		for _, runs := range found {
			others = append(others, describeOwner(runs[0]))
		}
		return fmt.Errorf("%w %q is stored in cluster %q; the id is that of %s", ErrNoRun, q.ID, q.Cluster, strings.Join(others, ", and of "))
	}
	if q.Fabric != "" && len(found) > 1 {
		snapshot, err := db.SnapshotAt(ctx, q.Fabric, q.Within.Until)
		if err != nil {
			return err
		}
		chosen = max(chosen, slices.IndexFunc(found, func(runs []store.JobRun) bool {
			return isInCluster(runs) && snapshot != nil && clusterFabrics.MayRunOn(runs[0].Cluster, q.Fabric) && len(hostsOn(snapshot.Fabric, runs)) > 0
		}))
	}
	for i, runs := range found {
		if last := runs[len(runs)-1]; i == chosen {
			j.Runs, j.Run = runs, last
		} else {
			j.Namesakes = append(j.Namesakes, last)
		}
	}
	return nil
}

func hostsOf(runs []store.JobRun) map[string]bool {
	hosts := map[string]bool{}
	for _, run := range runs {
		for _, host := range run.Hosts {
			hosts[host] = true
		}
	}
	return hosts
}

// hostsOn returns the runs' hosts that the fabric has, by the GUIDs of their adapters.
func hostsOn(fabric *topology.Fabric, runs []store.JobRun) map[topology.GUID]string {
	hosts, found := hostsOf(runs), map[topology.GUID]string{}
	for _, node := range fabric.Nodes {
		if host := jobs.HostKey(node.Host); hosts[host] {
			found[node.GUID] = host
		}
	}
	return found
}

// minutesOf returns the minutes that a run touches within a range.
func minutesOf(run store.JobRun, within timerange.Range) timerange.Range {
	return timerange.Range{
		From:  time.Unix(max(run.Start.Unix(), within.From.Unix()), 0),
		Until: time.Unix(min(run.CountedUntil.Unix(), within.Until.Unix()), 0),
	}.Widened(time.Minute)
}

// period is a stretch of minutes in each of which a job ran, with the runs of that time.
type period struct {
	timerange.Range
	runs []store.JobRun
}

// periodsOf takes runs in the order of their starts.
func periodsOf(runs []store.JobRun, within timerange.Range) []period {
	var ranges []timerange.Range
	var periods []period
	for _, run := range runs {
		ranges = extended(ranges, minutesOf(run, within))
		if len(ranges) > len(periods) {
			periods = append(periods, period{})
		}
		last := &periods[len(periods)-1]
		last.Range, last.runs = ranges[len(ranges)-1], append(last.runs, run)
	}
	return periods
}
