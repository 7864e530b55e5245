package jobs

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ibscope/ibscope/internal/base/hostlist"
)

var (
	errNotStarted = errors.New("it has not started")
	errNoStart    = errors.New("it has hosts but no Start")
	errNoHosts    = errors.New("it has a Start but no hosts")
	errNoEnd      = errors.New("has no End, so it is not known how long it held its hosts")
)

// endStates are the states of a run that is over, in Slurm, then in its short forms, in PBS and in LSF.
var endStates = strings.Fields(`BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED REQUEUED RESIZING
	REVOKED TIMEOUT  BF CA CD DL NF OOM PR TO  C F X  DONE EXIT`)

func isOver(state string) bool {
	word, _, _ := strings.Cut(strings.ToUpper(state), " ")
	// Fixed-width output ends a shortened state with a plus.
	start, shortened := strings.CutSuffix(word, "+")
	return slices.ContainsFunc(endStates, func(end string) bool { return end == word || shortened && strings.HasPrefix(end, start) })
}

// isMissing reports whether a cell is how sacct, a data frame or a database says that there is no value.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "unknown", "none", "none assigned", "nan", "nat", "na", "<na>", "n/a", "#n/a", "null", "(null)", `\n`, "-", "[]":
		return true
	}
	return false
}

// CheckName says why a text cannot be a job's id or a cluster's name, or returns nil.
func CheckName(text string) error {
	// link_users puts commas between jobs, and Grafana pastes an id into SQL.
	if strings.ContainsAny(text, `,'\`) {
		return errors.New("has a comma, a quote or a backslash")
	}
	if len(text) > hostlist.LongestName || strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("is too long, or has a control character")
	}
	return nil
}

func (r Reader) parse(row row, clock clock, t *table) (job Job, err error) {
	cells := row.cells
	job = Job{User: cells[colUser], Account: cells[colAccount], Name: cells[colName], State: cells[colState], Cluster: cells[colCluster]}
	if job.ID, err = jobID(cells[colID]); err != nil {
		return job, err
	}
	if strings.EqualFold(cells[colHosts], "None assigned") || strings.EqualFold(job.State, "PENDING") {
		return job, errNotStarted
	}
	if job.Start, job.End, err = clock.span(cells[colStart], cells[colEnd]); err != nil {
		return job, err
	}
	switch noHosts := isMissing(cells[colHosts]); {
	case job.Start.IsZero() && noHosts:
		return job, errNotStarted
	case job.Start.IsZero():
		return job, errNoStart
	case noHosts:
		return job, errNoHosts
	case job.End.IsZero() && isOver(job.State):
		return job, fmt.Errorf("it is %.40s but %w", job.State, errNoEnd)
	}
	if err := CheckName(job.ID); err != nil {
		return job, fmt.Errorf("JobID %w", err)
	}
	if err := CheckName(job.Cluster); err != nil {
		return job, fmt.Errorf("its Cluster %w", err)
	}
	hosts, err := t.parseHosts(cells[colHosts])
	if err != nil {
		return job, fmt.Errorf("NodeList: %w", err)
	}
	if title := t.header.titles[t.header.position[colHosts]]; r.Rename == nil && !t.fromSacct && isNumber.MatchString(cells[colHosts]) {
		return job, fmt.Errorf("its column %.40q has a number, not hosts' names; remove that column, or give --rename-hosts", title)
	}
	job.Hosts, err = r.hostKeys(hosts)
	return job, err
}

func (r Reader) hostKeys(list hostlist.List) ([]string, error) {
	hosts := list.Expand()
	for i, host := range hosts {
		if r.Rename != nil {
			host = r.Rename.ReplaceAllString(host, r.RenameTo)
		}
		// A key ends at the first point, so all the addresses of a network would be one host.
		if _, err := netip.ParseAddr(host); err == nil {
			return nil, fmt.Errorf("NodeList: %.60q is an address, not a host's name; --rename-hosts can make it one", host)
		}
		hosts[i] = HostKey(host)
		if hosts[i] == "" || strings.ContainsAny(hosts[i], `/*:=()|"'\`) || strings.ContainsFunc(hosts[i], unicode.IsControl) {
			return nil, fmt.Errorf("NodeList: %.60q is no host's name", host)
		}
	}
	if len(hosts) == 0 {
		return nil, errNoHosts
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}

// isPlausible reports whether each cell has the look of its column. It tells apart the ways to split a line.
func (t *table) isPlausible(row row) bool {
	for _, column := range []column{colStart, colEnd} {
		if !isMissing(row.cells[column]) && !looksLikeTime(row.cells[column]) {
			return false
		}
	}
	if _, err := t.parseHosts(row.cells[colHosts]); err != nil {
		return false
	}
	return !strings.ContainsAny(row.cells[colUser]+row.cells[colState]+row.cells[colCluster], "[]:/")
}

func looksLikeTime(text string) bool {
	_, err := clock{zone: time.UTC, dayFirst: true, hasAllDigits: true}.parse(text)
	if err != nil {
		_, err = clock{zone: time.UTC, monthFirst: true, hasAllDigits: true}.parse(text)
	}
	return err == nil
}
