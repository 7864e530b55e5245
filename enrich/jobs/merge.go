package jobs

import (
	"fmt"
	"slices"
)

// run is a job as one row has it.
type run struct {
	Job
	line int
}

// merge makes one job of the rows that share a cluster, an id and a start, which is how a run is stored.
func (t *table) merge(runs []run) (jobs []Job) {
	type key struct {
		clusterID
		start int64
	}
	var order []key
	groups := map[key][]run{}
	for _, r := range runs {
		k := key{clusterID{r.Cluster, r.ID}, r.Start.Unix()}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], r)
	}
	for _, k := range order {
		rows := withoutOutdated(groups[k])
		job := rows[0].Job
		contradicts := func(r run) bool { return !r.End.Equal(job.End) || r.User != job.User || r.Account != job.Account }
		if other := slices.IndexFunc(rows, contradicts); other >= 0 {
			cause := fmt.Sprintf("lines %d and %d give it the same Start, but another End, User or Account", rows[0].line, rows[other].line)
			for _, r := range rows {
				t.leaveOut(r.line, r.ID, cause)
			}
			continue
		}
		job.Hosts = hostsOf(rows)
		jobs = append(jobs, job)
	}
	return jobs
}

// withoutOutdated drops the rows of a run that other rows of it replace.
func withoutOutdated(rows []run) []run {
	if len(rows) == 1 {
		return rows
	}
	// A job that is resized or requeued in its first second starts again in that second.
	tookNoTime := func(r run) bool { return r.End.Equal(r.Start) }
	if lasting := slices.DeleteFunc(slices.Clone(rows), tookNoTime); len(lasting) > 0 {
		rows = lasting
	}
	// Lists that were joined have a job as it ran, and again after its end.
	endedOn := hostsOf(slices.DeleteFunc(slices.Clone(rows), func(r run) bool { return r.End.IsZero() }))
	notEnded := func(host string) bool {
		_, found := slices.BinarySearch(endedOn, host)
		return !found
	}
	return slices.DeleteFunc(rows, func(r run) bool { return r.End.IsZero() && !slices.ContainsFunc(r.Hosts, notEnded) })
}

func hostsOf(rows []run) (hosts []string) {
	if len(rows) == 1 {
		return rows[0].Hosts
	}
	for _, r := range rows {
		hosts = append(hosts, r.Hosts...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
