// Package jobs reads which hosts worked together, from Slurm's sacct or from any scheduler's CSV.
package jobs

import (
	"strings"
	"time"
)

// Job is an allocation that has started.
type Job struct {
	ID, User, Account, Name, State string
	// End is zero while the job runs.
	Start, End time.Time
	// Hosts are as HostKey gives them, sorted.
	Hosts []string
	// Cluster names the scheduler that gave the id, or is empty. Two clusters can give out the same id.
	Cluster string
}

// RanIn reports whether the job held its hosts at any moment from one time until another.
func (j *Job) RanIn(from, until time.Time) bool {
	return j.Start.Before(until) && (j.End.IsZero() || j.End.After(from))
}

// HostKey is a host's name as jobs and adapters are matched: in lower case, with no domain.
func HostKey(name string) string {
	short, _, _ := strings.Cut(strings.ToLower(name), ".")
	return short
}
