package jobs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

const (
	// maxRows counts the unreadable rows too.
	maxRows = 5_000_000
	// maxUnreadable ends the reading of a file that has little but a header in common with a list of jobs.
	maxUnreadable = 100_000
	// maxLinesAboveHeader leaves room for titles and notes.
	maxLinesAboveHeader = 1000
)

// row holds the cells that make a job, trimmed. Those of absent columns are empty.
type row struct {
	line  int
	cells [columnCount]string
	// short marks a row with fewer cells than the header.
	short bool
}

// table is a list that has been split into rows, whatever its layout.
type table struct {
	file string
	// fromSacct holds for the layouts that sacct prints. Other programs write CSV.
	fromSacct bool
	// isOneAnswer holds for the output of a single run of sacct, in which nothing can be a further header.
	isOneAnswer bool
	header      header
	// otherHeader is the last further header, if its columns differ from the first's.
	otherHeader *header
	rows        []row
	unreadable  []textfile.Problem
}

// readTable finds the header, and splits the text below it in the way that the header is split.
// The table is nil if there is no header.
func readTable(file, text string) (*table, error) {
	closest, number := newHeader(nil, 1), 0
	for body := text; body != "" && number <= maxLinesAboveHeader; {
		var line string
		line, body, _ = strings.Cut(body, "\n")
		number++
		for _, layout := range layoutsOf(line, body) {
			h := newHeader(layout.titles, number)
			if len(h.missing()) < len(closest.missing()) {
				closest = h
			}
			if len(h.missing()) > 0 || isSqueue(h) {
				continue
			}
			t := &table{file: file, header: h, fromSacct: layout.fromSacct}
			if err := h.check(file); err != nil {
				return t, err
			}
			return t, layout.read(t)
		}
	}
	if isSqueue(closest) {
		return nil, textfile.Problem{File: file, Line: closest.line, Message: fromSqueue}
	}
	return nil, closest.check(file)
}

// layout is one way to take a line as a header, and to read the rows below it.
type layout struct {
	titles    []string
	fromSacct bool
	read      func(*table) error
}

// untilTitle finds a candidate for the delimiter: whatever stands before the next of sacct's usual titles.
var untilTitle = regexp.MustCompile(`^(.+?)(JobID|JobName|User|Account|State|Start|End|NodeList|Cluster|Partition|Submit|Elapsed)`)

func layoutsOf(line, body string) (layouts []layout) {
	for separator, titles := range textfile.Titles(line) {
		if separator == '|' && !strings.Contains(line, `"`) {
			layouts = append(layouts, layout{titles: titles, fromSacct: true, read: func(t *table) error { return t.readBars(body) }})
		} else {
			layouts = append(layouts, layout{titles: titles, read: func(t *table) error { return t.readCSV(body, separator) }})
		}
	}
	if rule, rows, _ := strings.Cut(body, "\n"); isRule(rule) && len(strings.Fields(rule)) == len(strings.Fields(line)) {
		titles, spans := strings.Fields(line), dashes.FindAllStringIndex(rule, -1)
		return append(layouts, layout{titles: titles, fromSacct: true, read: func(t *table) error { return t.readFixedWidth(rows, spans) }})
	}
	for _, titles := range titlesOf {
		_, after, _ := strings.Cut(line, titles[0])
		// Blanks would also be inside the cells.
		if match := untilTitle.FindStringSubmatch(after); match != nil && strings.TrimSpace(match[1]) != "" {
			delimiter := match[1]
			read := func(t *table) error { return t.readDelimited(strings.NewReader(body), delimiter) }
			layouts = append(layouts, layout{titles: strings.Split(line, delimiter), fromSacct: true, read: read})
		}
	}
	return layouts
}

func (t *table) newRow(line int, cells []string) row { return t.header.newRow(line, cells) }

func (h *header) newRow(line int, cells []string) row {
	r := row{line: line, short: len(cells) < len(h.titles)}
	for column, at := range h.position {
		if at >= 0 && at < len(cells) {
			r.cells[column] = strings.Clone(strings.ToValidUTF8(strings.TrimSpace(cells[at]), "\ufffd"))
		}
	}
	return r
}

// add keeps a row, unless it is empty.
func (t *table) add(line int, cells []string) {
	r := t.newRow(line, cells)
	if r.cells != [columnCount]string{} {
		t.rows = append(t.rows, r)
	}
}

// idIn returns what stands in a damaged row where the id should be.
func (t *table) idIn(cells []string) string { return t.newRow(0, cells).cells[colID] }

func (t *table) problem(line int, id, cause string) textfile.Problem {
	if id != "" {
		cause = fmt.Sprintf("job %.40q: %s", id, cause)
	}
	return textfile.Problem{File: t.file, Line: line, Message: cause}
}

func (t *table) leaveOut(line int, id, cause string) {
	t.unreadable = append(t.unreadable, t.problem(line, id, cause))
}

func (t *table) checkSize() error {
	switch {
	case len(t.unreadable) > maxUnreadable:
		return fmt.Errorf("over %d rows cannot be read; the first is %w", maxUnreadable, t.unreadable[0])
	case len(t.rows)+len(t.unreadable) > maxRows:
		return t.problem(0, "", fmt.Sprintf("over %d rows; load a shorter time", maxRows))
	}
	return nil
}

// lines hands out a text's lines with their numbers. A copy can look ahead.
type lines struct {
	// fromLast starts with the line that was last handed out, and rest with the next.
	fromLast, rest string
	number         int
}

func (l *lines) next() (line string) {
	l.fromLast = l.rest
	line, l.rest, _ = strings.Cut(l.rest, "\n")
	l.number++
	return line
}

// eachRow calls read for each line that is not blank or a comment. It may take further lines for its row.
func (t *table) eachRow(source lines, read func(line string, source *lines)) error {
	for source.rest != "" {
		if line := source.next(); !t.isBlankOrComment(line) {
			read(line, &source)
		}
		if err := t.checkSize(); err != nil {
			return err
		}
	}
	return nil
}

// isBlankOrComment knows no comments where a line starts with a job's name, which may start with #.
func (t *table) isBlankOrComment(line string) bool {
	return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") && t.header.position[colName] != 0
}

func allBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}
