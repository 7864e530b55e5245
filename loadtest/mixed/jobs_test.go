package mixed_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// job is a run on one of the simulator's groups of hosts. A group's traffic goes on while its jobs change.
type job struct {
	cluster, id, user string
	hosts             []string
	// end is zero for a job that still runs.
	start, end time.Time
}

// makeJobs gives each group three jobs, back to back. The first two groups are of different clusters and use the same ids.
func (s *scenario) makeJobs() {
	rows := strings.Split(strings.TrimSpace(s.truth.Sacct()), "\n")[1:]
	for group, row := range rows {
		hosts := strings.Split(row[strings.LastIndex(row, "|")+1:], ",")
		slices.Sort(hosts)
		changes := []time.Time{s.start.Add(-time.Hour), s.between(6, 13), s.between(18, 25), {}}
		for turn := range len(changes) - 1 {
			s.jobs = append(s.jobs, job{
				cluster: []string{"east", "west"}[group%2], id: strconv.Itoa(100*(1+group/2) + turn), user: fmt.Sprintf("user%d%d", group, turn),
				hosts: hosts, start: changes[turn], end: changes[turn+1],
			})
		}
	}
}

// sacctAt returns what the schedulers would list at a time.
func (s *scenario) sacctAt(now time.Time) string {
	table := "Cluster|JobID|User|Account|State|Start|End|NodeList\n"
	for _, j := range s.jobs {
		state, end := "RUNNING", "Unknown"
		if !j.end.IsZero() && !j.end.After(now) {
			state, end = "COMPLETED", strconv.FormatInt(j.end.Unix(), 10)
		}
		if !j.start.After(now) {
			table += fmt.Sprintf("%s|%s|%s|project|%s|%d|%s|%s\n", j.cluster, j.id, j.user, state, j.start.Unix(), end, strings.Join(j.hosts, ","))
		}
	}
	return table
}

func (j job) ranIn(minute time.Time) bool {
	return j.start.Before(minute.Add(time.Minute)) && (j.end.IsZero() || j.end.After(minute))
}

func (j job) filled(minute time.Time) bool {
	return !j.start.After(minute) && (j.end.IsZero() || !j.end.Before(minute.Add(time.Minute)))
}

// adaptersOf returns the ports by which some hosts send.
func (s *scenario) adaptersOf(hosts ...string) (ports []topology.Port) {
	for _, port := range s.ports() {
		if slices.Contains(hosts, s.node(port).Host) {
			ports = append(ports, port)
		}
	}
	return ports
}
