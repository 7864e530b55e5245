package attribution

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/sink/store"
)

// The reasons for which bytes have no one owner.
const (
	reasonShared      = "shared"
	reasonNoJob       = "no_job"
	reasonUnknownHost = "unknown_host"
)

const (
	secondsInAMinute = 60
	// longestPoll is how far a job's bytes are taken to reach into a minute in which it did not run. hashEdges needs it to be a minute.
	longestPoll = time.Minute
	// jobMargin is a second more, for a job whose start and end are both in the first second of that reach.
	jobMargin = longestPoll + time.Second
)

// tenure is for how many seconds of a minute an owner had a host.
type tenure struct {
	owner   store.Owner
	seconds uint64
}

// accountFor divides all that the hosts sent and received in a minute among the owners of their jobs.
func accountFor(fabric *topology.Fabric, start time.Time, running []jobs.Job, links []linkRow) []store.OwnerUsage {
	jobsOn := map[string][]*jobs.Job{}
	for i := range running {
		for _, host := range running[i].Hosts {
			jobsOn[host] = append(jobsOn[host], &running[i])
		}
	}
	totals := map[store.Owner]store.OwnerUsage{}
	credit := func(guid topology.GUID, sent, received uint64) {
		if sent == 0 && received == 0 {
			return
		}
		nobody := store.Owner{Unassigned: reasonUnknownHost, Role: fabric.NodeLabels[guid][topology.LabelRole]}
		var held []tenure
		if node := fabric.Node(guid); node != nil && node.Host != "" {
			nobody.Unassigned, held = reasonNoJob, tenures(start, jobsOn[jobs.HostKey(node.Host)])
		}
		if len(held) == 0 {
			held = []tenure{{nobody, secondsInAMinute}}
		}
		sentParts, receivedParts := divide(sent, held), divide(received, held)
		for i, t := range held {
			total := totals[t.owner]
			total.Owner, total.TxBytes, total.RxBytes = t.owner, total.TxBytes+sentParts[i], total.RxBytes+receivedParts[i]
			if t.seconds < secondsInAMinute {
				total.EstimatedBytes += sentParts[i] + receivedParts[i]
			}
			totals[t.owner] = total
		}
	}
	for i := range links {
		link := &links[i]
		credit(link.src().Node, link.HostSent, 0)
		credit(store.PortOf(link.DstGUID, link.DstPort).Node, 0, link.HostReceived)
	}
	return slices.SortedFunc(maps.Values(totals), func(a, b store.OwnerUsage) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Account, b.Account), cmp.Compare(a.User, b.User),
			cmp.Compare(a.Unassigned, b.Unassigned), cmp.Compare(a.Role, b.Role))
	})
}

// tenures leaves out the seconds in which the host had no job. It sent next to nothing then,
// so a job that ran for ten seconds of an otherwise idle minute gets the whole minute's bytes.
// A poll's bytes are spread over its whole interval, so a minute with no job at all goes to the nearest within a poll.
func tenures(start time.Time, onHost []*jobs.Job) []tenure {
	if len(onHost) == 0 {
		return nil
	}
	seconds := make([]int64, secondsInAMinute)
	for i := range seconds {
		seconds[i] = start.Unix() + int64(i)
	}
	held := tenuresIn(onHost, seconds...)
	for away := int64(1); len(held) == 0 && away <= int64(longestPoll/time.Second); away++ {
		held = tenuresIn(onHost, seconds[0]-away, seconds[secondsInAMinute-1]+away)
	}
	return held
}

func tenuresIn(onHost []*jobs.Job, seconds ...int64) (held []tenure) {
	for _, second := range seconds {
		owner, found := ownerAmong(onHost, func(j *jobs.Job) bool { return j.Start.Unix() <= second && second < j.End.Unix() })
		if !found {
			// A scheduler gives a job of under a second the same start and end.
			owner, found = ownerAmong(onHost, func(j *jobs.Job) bool { return j.Start.Unix() == second })
		}
		if !found {
			continue
		}
		if i := slices.IndexFunc(held, func(t tenure) bool { return t.owner == owner }); i >= 0 {
			held[i].seconds++
		} else {
			held = append(held, tenure{owner, 1})
		}
	}
	return held
}

// ownerAmong returns the owner of the jobs that run. If they have several, it keeps what those have in common.
func ownerAmong(onHost []*jobs.Job, runs func(*jobs.Job) bool) (owner store.Owner, found bool) {
	ifSame := func(a, b string) string {
		if a != b {
			return ""
		}
		return a
	}
	for _, job := range onHost {
		if !runs(job) || isCopyWithoutCluster(job, onHost) {
			continue
		}
		own := store.Owner{Cluster: job.Cluster, Account: job.Account, User: job.User}
		if found && own != owner {
			own = store.Owner{
				Cluster: ifSame(owner.Cluster, own.Cluster), Account: ifSame(owner.Account, own.Account), User: ifSame(owner.User, own.User),
				Unassigned: reasonShared,
			}
		}
		owner, found = own, true
	}
	return owner, found
}

// isCopyWithoutCluster reports a run that an older binary has stored a second time.
func isCopyWithoutCluster(job *jobs.Job, onHost []*jobs.Job) bool {
	return job.Cluster == "" && slices.ContainsFunc(onHost, func(other *jobs.Job) bool {
		return other.ID == job.ID && other.Cluster != "" && other.Start.Equal(job.Start)
	})
}

// divide gives each tenure its share of the bytes. It rounds the running total, so that the parts add up exactly.
func divide(bytes uint64, held []tenure) []uint64 {
	var all, soFar, given uint64
	for _, t := range held {
		all += t.seconds
	}
	parts := make([]uint64, len(held))
	for i, t := range held {
		soFar += t.seconds
		high, low := bits.Mul64(bytes, soFar)
		due, _ := bits.Div64(high, low, all)
		parts[i], given = due-given, due
	}
	return parts
}
