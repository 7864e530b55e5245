package attribution

import (
	"cmp"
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
	running = slices.SortedFunc(slices.Values(running), func(a, b jobs.Job) int { return cmp.Compare(a.ID, b.ID) })
	for i := range running {
		for _, host := range running[i].Hosts {
			if others := r.byHost[host]; here[host] && (others == nil || others[len(others)-1].ID != running[i].ID) {
				r.byHost[host] = append(others, &running[i])
			}
		}
	}
	return r
}

// possibleJobs returns the jobs that traffic between hosts with these jobs can belong to, and whether any
// traffic is to be expected. A host with no job, such as a file server, works for whoever talks to it.
func possibleJobs(from, to []*jobs.Job) ([]*jobs.Job, bool) {
	if len(from) == 0 || len(to) == 0 {
		return slices.Concat(from, to), true
	}
	common := slices.DeleteFunc(slices.Clone(from), func(job *jobs.Job) bool { return !slices.Contains(to, job) })
	return common, len(common) > 0
}

// userOf names all the jobs as one user, since nothing tells apart those that share both hosts.
func userOf(candidates []*jobs.Job) Who {
	var ids, users []string
	for _, job := range candidates {
		ids, users = append(ids, job.ID), append(users, job.User)
	}
	slices.Sort(users)
	return Who{Job: strings.Join(ids, ","), User: strings.Join(slices.Compact(users), ",")}
}

func (r hostJobs) pair(from, to string) Who {
	candidates, _ := possibleJobs(r.byHost[jobs.HostKey(from)], r.byHost[jobs.HostKey(to)])
	who := userOf(candidates)
	who.From, who.To = from, to
	return who
}

// JobUsage is what was measured at the links of the hosts that a job had to itself.
type JobUsage struct {
	Job, User, Account string
	// Hosts is how many were measured, and SharedHosts how many are left out because other jobs had them too.
	Hosts, SharedHosts uint32
	TxBytes, RxBytes   uint64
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
				byJob[job] = &JobUsage{Job: job.ID, User: job.User, Account: job.Account}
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
	for _, usage := range byJob {
		all = append(all, *usage)
	}
	slices.SortFunc(all, func(a, b JobUsage) int { return cmp.Compare(a.Job, b.Job) })
	return all
}
