package attribution

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// hostJobs says which jobs had which hosts.
type hostJobs struct {
	byHost map[string][]*jobs.Job
}

// newHostJobs passes over jobs whose hosts are all on other fabrics.
func newHostJobs(fabric *topology.Fabric, running []jobs.Job) hostJobs {
	r, here := hostJobs{map[string][]*jobs.Job{}}, map[string]bool{}
	for _, node := range fabric.Nodes {
		here[jobs.HostKey(node.Host)] = node.Host != ""
	}
	running = slices.SortedStableFunc(slices.Values(running), func(a, b jobs.Job) int { return compareJobs(&a, &b) })
	var job *jobs.Job
	for i := range running {
		// A job that was queued again or resized within the minute has two runs. The first stands for both.
		if job == nil || compareJobs(job, &running[i]) != 0 {
			job = &running[i]
		}
		for _, host := range running[i].Hosts {
			if here[host] {
				r.add(host, job)
			}
		}
	}
	return r
}

// compareJobs returns 0 for two runs of one job.
func compareJobs(a, b *jobs.Job) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.User, b.User))
}

// distinctJobs sorts the list in place, and returns each job once.
func distinctJobs(list []*jobs.Job) []*jobs.Job {
	slices.SortFunc(list, compareJobs)
	return slices.CompactFunc(list, func(a, b *jobs.Job) bool { return compareJobs(a, b) == 0 })
}

// add must be given a host's jobs in the order of compareJobs. An id that the host has both without a cluster
// and with one is a single job, which an older binary has stored too.
func (r hostJobs) add(host string, job *jobs.Job) {
	r.byHost[host] = append(slices.DeleteFunc(r.byHost[host], func(other *jobs.Job) bool {
		return other.ID == job.ID && (other.Cluster == "" || other.Cluster == job.Cluster)
	}), job)
}

// workTogether reports whether two jobs are the same, or components of one heterogeneous job, such as 6+0 and 6+1.
func workTogether(a, b *jobs.Job) bool {
	wholeA, _, isComponentA := strings.Cut(a.ID, "+")
	wholeB, _, isComponentB := strings.Cut(b.ID, "+")
	return a == b || isComponentA && isComponentB && wholeA == wholeB && a.Cluster == b.Cluster && a.User == b.User
}

// possibleJobs returns the jobs that traffic between hosts with these jobs can belong to.
// A host with no job, such as a file server, works for whoever talks to it.
func possibleJobs(from, to []*jobs.Job) []*jobs.Job {
	if len(from) == 0 || len(to) == 0 {
		return slices.Concat(from, to)
	}
	var common []*jobs.Job
	for _, sender := range from {
		for _, receiver := range to {
			if workTogether(sender, receiver) {
				common = append(common, sender, receiver)
			}
		}
	}
	return distinctJobs(common)
}

// userOf names all the jobs as one user, since nothing tells apart those that share both hosts.
func userOf(candidates []*jobs.Job) Who {
	var ids, users, clusters []string
	for _, job := range candidates {
		ids, users, clusters = append(ids, job.ID), append(users, job.User), append(clusters, job.Cluster)
	}
	slices.Sort(users)
	if len(clusters) > 1 && slices.Min(clusters) == slices.Max(clusters) {
		clusters = clusters[:1]
	}
	return Who{Job: strings.Join(ids, ","), User: strings.Join(slices.Compact(users), ","), Cluster: strings.Join(clusters, ",")}
}

func (r hostJobs) pair(from, to string) Who {
	who := userOf(possibleJobs(r.byHost[jobs.HostKey(from)], r.byHost[jobs.HostKey(to)]))
	who.From, who.To = from, to
	return who
}

// JobUsage is what was measured at the links of the hosts that a job had to itself.
type JobUsage struct {
	Job, User, Account string
	// Hosts is how many were measured, and SharedHosts how many are left out because other jobs had them too.
	Hosts, SharedHosts uint32
	TxBytes, RxBytes   uint64
	Cluster            string
}

func (r hostJobs) usage(network *routing.Network, measured map[topology.Port]Usage) []JobUsage {
	byJob, counted := map[*jobs.Job]*JobUsage{}, map[string]bool{}
	for _, d := range network.Directions {
		host := jobs.HostKey(network.Fabric.Node(d.From.Node).Host)
		tx, rx := measured[d.From.Port], measured[d.To.Port]
		if tx.Seconds == 0 && rx.Seconds == 0 {
			continue
		}
		for _, job := range r.byHost[host] {
			if byJob[job] == nil {
				byJob[job] = &JobUsage{Job: job.ID, User: job.User, Account: job.Account, Cluster: job.Cluster}
			}
			usage, hasHostAlone := byJob[job], len(r.byHost[host]) == 1
			if hasHostAlone {
				usage.TxBytes += tx.Bytes
				usage.RxBytes += rx.Bytes
			}
			switch {
			case counted[host]: // This is a further link of the host.
			case hasHostAlone:
				usage.Hosts++
			default:
				usage.SharedHosts++
			}
		}
		counted[host] = true
	}
	var all []JobUsage
	for _, job := range slices.SortedFunc(maps.Keys(byJob), compareJobs) {
		all = append(all, *byJob[job])
	}
	return all
}
