// Package jobs reads which hosts worked together, from Slurm's sacct or from any scheduler's CSV.
package jobs

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/base/textfile"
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

// Reader reads lists of jobs.
type Reader struct {
	// Zone is that of times that give none.
	Zone *time.Location
	// Rename, if set, turns the scheduler's host names into the adapters' by replacing it with RenameTo.
	Rename   *regexp.Regexp
	RenameTo string
}

var columns = textfile.Columns{
	Required: []string{"JobID", "Start", "End", "NodeList"}, Optional: []string{"User", "Account", "JobName", "State"},
	Aliases: map[string]string{"job": "JobID", "hosts": "NodeList", "name": "JobName"},
}

// Read returns the jobs in a table. It leaves out pending jobs, and steps, whose hosts are their job's.
func (r Reader) Read(file string, content io.Reader) ([]Job, error) {
	var jobs []Job
	hosts := 0
	err := textfile.ReadTable(file, content, columns, func(row map[string]string, _ int) error {
		job, started, err := r.parse(row)
		if started && err == nil {
			jobs, hosts = append(jobs, job), hosts+len(job.Hosts)
		}
		if mostInAll := 100 * maxHosts; hosts > mostInAll {
			return fmt.Errorf("the jobs have over %d hosts in all; load a shorter time", mostInAll)
		}
		return err
	})
	return jobs, err
}

var step = regexp.MustCompile(`^[\d_+]+\.(\d+|batch|extern|interactive)(\+\d+)?$`)

func (r Reader) parse(row map[string]string) (job Job, started bool, err error) {
	job = Job{ID: row["JobID"], User: row["User"], Account: row["Account"], Name: row["JobName"], State: row["State"]}
	if job.ID == "" {
		return job, false, errors.New("JobID is empty")
	}
	if step.MatchString(job.ID) || strings.EqualFold(row["NodeList"], "None assigned") || strings.EqualFold(job.State, "PENDING") {
		return job, false, nil
	}
	var startErr, endErr error
	job.Start, startErr = r.parseTime(row["Start"])
	job.End, endErr = r.parseTime(row["End"])
	if err := errors.Join(startErr, endErr); err != nil || job.Start.IsZero() {
		return job, false, err
	}
	// When clocks go back, an hour comes twice, and sacct does not say which of the two it means.
	if later := job.End.Add(time.Hour); job.End.Before(job.Start) && sameWallClock(job.End, later) {
		job.End = later
	} else if earlier := job.Start.Add(-time.Hour); job.End.Before(job.Start) && sameWallClock(job.Start, earlier) {
		job.Start = earlier
	}
	if !job.End.IsZero() && job.End.Before(job.Start) {
		return job, false, errors.New("the job ends before it starts")
	}
	// link_users puts commas between jobs, and Grafana pastes an id into SQL.
	if strings.ContainsAny(job.ID, `,'\`) {
		return job, false, errors.New("JobID has a comma, a quote or a backslash")
	}
	if job.Hosts, err = expandHosts(row["NodeList"]); err != nil {
		return job, false, fmt.Errorf("NodeList: %w", err)
	}
	for i, host := range job.Hosts {
		if r.Rename != nil {
			host = r.Rename.ReplaceAllString(host, r.RenameTo)
		}
		job.Hosts[i] = HostKey(host)
	}
	slices.Sort(job.Hosts)
	job.Hosts = slices.Compact(job.Hosts)
	return job, len(job.Hosts) > 0, nil
}

func sameWallClock(a, b time.Time) bool { return a.Format(time.DateTime) == b.Format(time.DateTime) }

func (r Reader) parseTime(text string) (time.Time, error) {
	if text == "" || strings.EqualFold(text, "Unknown") || strings.EqualFold(text, "None") {
		return time.Time{}, nil
	}
	const earliest, latest = 946_684_800, 4_102_444_800
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil && seconds >= earliest && seconds < latest {
		return time.Unix(seconds, 0), nil
	}
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04"} {
		moment, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), "T", " ", 1), r.Zone)
		if err == nil && moment.Unix() >= earliest && moment.Unix() < latest {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2026-03-02T14:00:00, or Unix seconds; unset SLURM_TIME_FORMAT", text)
}
