package jobs

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// Reader reads lists of jobs.
type Reader struct {
	// Zone is that of times that give none.
	Zone *time.Location
	// Rename, if set, turns the scheduler's host names into the adapters' by replacing it with RenameTo.
	Rename   *regexp.Regexp
	RenameTo string
	// Cluster, if set, is that of every job, whatever the list calls it. A list of several clusters is then refused.
	Cluster string
}

// Problem names a line of a list, and what is wrong with it.
type Problem = textfile.Problem

// List is what a table of jobs held.
type List struct {
	Jobs []Job
	// Unreadable names each row that was left out because it is damaged, or can be read in two ways.
	Unreadable []Problem
	// Incomplete names each row that was left out because it lacks its start, its end or its hosts, or is a step without its job.
	Incomplete []Problem
	// Steps and NotStarted count the rows that are rightly no job.
	Steps, NotStarted int
}

// Read returns the jobs in a table. It leaves out pending jobs, and steps, whose hosts are their job's.
// If some rows cannot be read, it returns the other jobs, and an error that names the first such row.
func (r Reader) Read(file string, content io.Reader) ([]Job, error) {
	list, err := r.ReadList(file, content)
	if len(list.Unreadable) > 0 {
		err = list.Unreadable[0]
	}
	return list.Jobs, err
}

// ReadList reads sacct's output or a CSV file. A bad row costs only itself, so an error is about the whole file.
func (r Reader) ReadList(file string, content io.Reader) (List, error) {
	buffered := bufio.NewReader(content)
	start := peek(buffered)
	text, err := textfile.Read(file, buffered)
	var t *table
	if err == nil {
		t, err = readTable(file, text)
	}
	if t == nil {
		return List{}, cmp.Or(otherForm(file, start), err)
	}
	if err != nil {
		return List{}, err
	}
	return r.list(t)
}

// ErrNotDelimited says that a list's header lacks the delimiter that was asked for.
var ErrNotDelimited = errors.New("the header does not have the delimiter")

// ReadDelimited reads what "sacct --parsable2 --delimiter" prints, with JobID as its first column. A name may hold
// any bytes but the delimiter. With ErrNotDelimited nothing has been consumed, and content can go to ReadList.
func (r Reader) ReadDelimited(file string, content *bufio.Reader, delimiter string) (List, error) {
	// A remote login may print a greeting first.
	start := peek(content)
	at := strings.Index("\n"+start, "\nJobID"+delimiter)
	if at < 0 {
		return List{}, ErrNotDelimited
	}
	_, _ = content.Discard(at) // These bytes are in the buffer.
	line, err := content.ReadString('\n')
	if err != nil {
		return List{}, fmt.Errorf("%s: the header is cut off: %w", file, err)
	}
	t := &table{file: file, fromSacct: true, isOneAnswer: true, header: newHeader(strings.Split(strings.TrimSpace(line), delimiter), 1+strings.Count(start[:at], "\n"))}
	if err := t.header.check(file); err != nil {
		return List{}, err
	}
	if err := t.readDelimited(content, delimiter); err != nil {
		return List{}, err
	}
	return r.list(t)
}

// peek returns as much as the buffer holds. An error comes again when the text is read.
func peek(r *bufio.Reader) string {
	start, _ := r.Peek(r.Size())
	return string(start)
}

// maxHostBytes bounds the memory for all jobs' hosts, which a few short ranges could otherwise exhaust.
// It is room for ten million hosts with names of ten letters.
const maxHostBytes = 256 << 20

func (t *table) checkHostBytes(ids ids) error {
	total := 0
	for _, row := range t.rows {
		if ids.isStep(row) {
			continue
		}
		hosts, _ := t.parseHosts(row.cells[colHosts]) // A bad list is named with its row.
		total += hosts.Bytes()
		if total > maxHostBytes {
			return t.problem(row.line, "", fmt.Sprintf("the jobs' host names take over %d MiB in all; load a shorter time", maxHostBytes>>20))
		}
	}
	return nil
}

// list turns rows into jobs. What an id or a date means can depend on the other rows.
func (r Reader) list(t *table) (List, error) {
	var list List
	var runs []run
	ids, clock := newIDs(t), newClock(r.Zone, t.rows)
	if err := t.checkHostBytes(ids); err != nil {
		return List{}, err
	}
	for _, row := range t.rows {
		if ids.isStep(row) {
			list.Steps++
			if ids.isFirstWithoutJob(row) {
				list.Incomplete = append(list.Incomplete, t.problem(row.line, row.cells[colID], "it is a step, and its job is not in the list"))
			}
			continue
		}
		job, err := r.parse(row, clock, t)
		switch {
		case err == nil:
			runs = append(runs, run{Job: job, line: row.line})
		case errors.Is(err, errNotStarted) && row.short:
			list.Incomplete = append(list.Incomplete, t.problem(row.line, "", cutOffOrRestOfName))
		case errors.Is(err, errNotStarted):
			list.NotStarted++
		case errors.Is(err, errNoStart), errors.Is(err, errNoHosts), errors.Is(err, errNoEnd):
			list.Incomplete = append(list.Incomplete, t.problem(row.line, row.cells[colID], err.Error()))
		default:
			t.leaveOut(row.line, row.cells[colID], err.Error())
		}
	}
	if err := r.setCluster(t, runs); err != nil {
		return List{}, err
	}
	list.Jobs = t.merge(runs)
	slices.SortStableFunc(t.unreadable, func(a, b Problem) int { return a.Line - b.Line })
	list.Unreadable = t.unreadable
	return list, nil
}

// setCluster refuses to give one name to several clusters, whose jobs would then end each other.
func (r Reader) setCluster(t *table, runs []run) error {
	if r.Cluster == "" || len(runs) == 0 {
		return nil
	}
	listed := runs[0].Cluster
	for i, run := range runs {
		if run.Cluster != listed {
			return t.problem(run.line, "", fmt.Sprintf("the list has the clusters %q and %q, which cannot both be %q; leave out --job-cluster", listed, run.Cluster, r.Cluster))
		}
		runs[i].Cluster = r.Cluster
	}
	return nil
}
