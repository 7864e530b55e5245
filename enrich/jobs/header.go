package jobs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

type column int

// The columns before colUser are required.
const (
	colID column = iota
	colStart
	colEnd
	colHosts
	colUser
	colAccount
	colName
	colState
	colCluster
	columnCount
)

// titlesOf has each column's name, and then other titles for it. Of those in a header, the first here is read.
var titlesOf = [columnCount][]string{
	colID:      {"JobID", "job", "JobIDRaw"},
	colStart:   {"Start", "start_time", "stime"},
	colEnd:     {"End", "end_time", "finish_time"},
	colHosts:   {"NodeList", "hosts", "exec_host", "exec_hosts", "exec_vnode", "host", "hostname", "node"},
	colUser:    {"User", "user_name"},
	colAccount: {"Account"},
	colName:    {"JobName", "name"},
	colState:   {"State", "job_state", "stat"},
	colCluster: {"Cluster"},
}

// header is the line that names a table's columns.
type header struct {
	titles []string
	line   int
	// position is each column's place among the titles, or -1.
	position [columnCount]int
	repeated string
}

func titleKeys(titles []string) []string {
	keys := make([]string, len(titles))
	for i, title := range titles {
		keys[i] = textfile.TitleKey(title)
	}
	return keys
}

func newHeader(titles []string, line int) header {
	h, keys := header{titles: titles, line: line}, titleKeys(titles)
	for column, known := range titlesOf {
		h.position[column] = -1
		for _, title := range known {
			key := textfile.TitleKey(title)
			if at := slices.Index(keys, key); at >= 0 {
				h.position[column] = at
				if slices.Contains(keys[at+1:], key) {
					h.repeated = title
				}
				break
			}
		}
	}
	return h
}

// missing returns the names of the required columns that the header lacks.
func (h header) missing() (names []string) {
	for column := range colUser {
		if h.position[column] < 0 {
			names = append(names, titlesOf[column][0])
		}
	}
	return names
}

func (h header) check(file string) error {
	const needed = "no header with the columns JobID, Start, End and NodeList"
	problem := textfile.Problem{File: file, Line: h.line}
	switch missing := h.missing(); {
	case len(missing) == int(colUser):
		problem.Line, problem.Message = 1, needed+"; "+runSacct
	case len(missing) > 0:
		problem.Message = needed + ": this line lacks " + strings.Join(missing, " and ") + "; " + runSacct
	case h.repeated != "":
		problem.Message = "two columns are named " + h.repeated
	default:
		return nil
	}
	return problem
}

// madeBySlurm matches the titles of those other fields of sacct whose text no user chooses.
var madeBySlurm = regexp.MustCompile(`^(|(alloc|ave|max|min|req|tres|consumedenergy|cputime|elapsed|timelimit|planned|resv|reserv).*|` +
	`jobidraw|n(cpus|nodes|tasks)|partition|qos(raw)?|submit|eligible|suspended|(derived)?exitcode|[ug]id|group|priority|` +
	`(total|user|system)cpu|flags|reason|associd|dbindex|layout|restarts)$`)

// textColumns returns the places of the columns that may hold any text, such as JobName, Comment or Constraints.
func (h header) textColumns() (places []int) {
	for at, title := range h.titles {
		isRead := slices.Contains(h.position[:], at)
		if at == h.position[colName] || !isRead && !madeBySlurm.MatchString(textfile.TitleKey(title)) {
			places = append(places, at)
		}
	}
	return places
}
