package attribution

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// tenant is a run of a job on the fabric's hosts. Runs that have the same hosts, and never one to themselves, are one tenant.
type tenant struct {
	job *jobs.Job
	// hosts are those of the job's that are on this fabric.
	hosts []string
	ports []hostPort
	// presence is how much of each step's bytes can be its own, from 0 to 1.
	presence []float32
	// isSeen marks the steps in which it had a port to itself.
	isSeen []bool
}

// hostPort is a host's port, named by the link direction that leaves it. bytes is what its tenant sent and received there in the whole window.
type hostPort struct {
	way   routing.Way
	bytes [2]float64
	// most is all that the port carried while the tenant had it, whoever else had it too. It is infinite if that is unknown.
	most [2]float64
}

// The two sides of a port's traffic.
const (
	sent = iota
	received
)

// side returns the link direction that carries one side of the port's traffic.
func (p hostPort) side(side int) routing.Way {
	if side == received {
		return p.way.Back()
	}
	return p.way
}

// occupancy says who had which host ports in a window.
type occupancy struct {
	*Window
	// hostPorts are all that can send or receive a user's traffic.
	hostPorts []routing.Way
	tenants   []*tenant
	tenantsOn map[routing.Way][]*tenant
}

func newOccupancy(w *Window) *occupancy {
	o, portsOf := &occupancy{Window: w}, map[string][]hostPort{}
	for i, d := range w.network.Directions {
		if node := w.network.Fabric.Node(d.From.Node); d.Into >= 0 && node.Kind != topology.Switch && !node.Aggregation {
			o.hostPorts = append(o.hostPorts, routing.Way(i))
			if host := jobs.HostKey(node.Host); host != "" {
				portsOf[host] = append(portsOf[host], hostPort{way: routing.Way(i)})
			}
		}
	}
	runs := slices.SortedStableFunc(slices.Values(w.jobs), func(a, b jobs.Job) int { return cmp.Or(compareJobs(&a, &b), a.Start.Compare(b.Start)) })
	for i := range runs {
		t := &tenant{job: &runs[i], presence: w.presenceOf(&runs[i]), isSeen: make([]bool, w.steps)}
		for _, host := range slices.Compact(slices.Sorted(slices.Values(runs[i].Hosts))) {
			if portsOf[host] != nil {
				t.hosts, t.ports = append(t.hosts, host), append(t.ports, portsOf[host]...)
			}
		}
		if t.ports != nil && slices.Max(t.presence) > 0 {
			o.tenants = append(o.tenants, t)
		}
	}
	o.index()
	o.markSeen()
	o.poolUnseen()
	o.index()
	return o
}

// presenceOf gives a job some presence for a poll before its start and after its end, since a poll's bytes are spread over its whole interval.
func (w *Window) presenceOf(job *jobs.Job) []float32 {
	within := func(from, until time.Time) float32 {
		start, end := max(job.Start.Sub(from), 0), until.Sub(from)
		if !job.End.IsZero() {
			// A scheduler gives a job of under a second the same start and end.
			end = min(end, max(job.End.Sub(from), job.Start.Sub(from)+time.Second))
		}
		return float32(max(end-start, 0)) / float32(until.Sub(from))
	}
	presence := make([]float32, w.steps)
	for step := range presence {
		from, until := w.timeOf(step), w.timeOf(step+1)
		presence[step] = (within(from, until) + within(from.Add(-w.blur()), until.Add(w.blur()))) / 2
	}
	return presence
}

func (o *occupancy) index() {
	o.tenantsOn = map[routing.Way][]*tenant{}
	for _, t := range o.tenants {
		for _, port := range t.ports {
			o.tenantsOn[port.way] = append(o.tenantsOn[port.way], t)
		}
	}
}

// presentOn appends the tenants that a port has in a step.
func presentOn(onPort []*tenant, step int, present []*tenant) []*tenant {
	for _, t := range onPort {
		if t.presence[step] > 0 {
			present = append(present, t)
		}
	}
	return present
}

func (o *occupancy) markSeen() {
	var present []*tenant
	for _, onPort := range o.tenantsOn {
		for step := range o.steps {
			present = presentOn(onPort, step, present[:0])
			if len(present) == 1 {
				present[0].isSeen[step] = true
			}
		}
	}
}

// poolUnseen keeps the work small where a host runs many small jobs at once. Nothing could tell those apart.
func (o *occupancy) poolUnseen() {
	pools := map[string]*tenant{}
	o.tenants = slices.DeleteFunc(o.tenants, func(t *tenant) bool {
		if slices.Contains(t.isSeen, true) {
			return false
		}
		key := strings.Join(t.hosts, "\x00")
		pool := pools[key]
		if pool == nil {
			pools[key] = t
			return false
		}
		for step, presence := range t.presence {
			pool.presence[step] = max(pool.presence[step], presence)
		}
		return true
	})
}

// teams groups the tenants that may talk to each other, which only the components of a heterogeneous job do.
func (o *occupancy) teams() (teams [][]*tenant) {
	for _, t := range o.tenants {
		team := -1
		if strings.Contains(t.job.ID, "+") {
			team = slices.IndexFunc(teams, func(team []*tenant) bool { return workTogether(team[0].job, t.job) })
		}
		if team < 0 {
			team, teams = len(teams), append(teams, nil)
		}
		teams[team] = append(teams[team], t)
	}
	return teams
}

// jobsIn returns the jobs that the tenant's bytes in a minute belong to. If it had no host to itself then,
// they may be those of any job that had all its hosts.
func (t *tenant) jobsIn(steps stretch, minute hostJobs) []*jobs.Job {
	if t == nil {
		return nil
	}
	if !slices.Contains(t.isSeen[steps.first:steps.after], true) {
		common := slices.Clone(minute.byHost[t.hosts[0]])
		for _, host := range t.hosts[1:] {
			common = slices.DeleteFunc(common, func(job *jobs.Job) bool { return !slices.Contains(minute.byHost[host], job) })
		}
		if len(common) > 0 {
			return common
		}
	}
	return []*jobs.Job{t.job}
}
