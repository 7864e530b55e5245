package jobs

import (
	"fmt"
	"regexp"
	"strings"
)

var dashes = regexp.MustCompile(`-+`)

// isRule reports whether a line is the one with which sacct, without -P, underlines each title.
func isRule(line string) bool { return strings.Contains(line, "- -") && strings.Trim(line, "- ") == "" }

// cutAt returns the cells that stand below the rule's dashes, and whether blanks stand between them.
func cutAt(line string, spans [][]int) (cells []string, aligned bool) {
	aligned = len(line) > spans[len(spans)-1][0]
	for _, span := range spans {
		cells = append(cells, strings.TrimSpace(line[min(span[0], len(line)):min(span[1], len(line))]))
		aligned = aligned && (span[1] >= len(line) || line[span[1]] == ' ')
	}
	return cells, aligned
}

// readFixedWidth reads the output of sacct without -P, which shortens a long cell and ends it with a plus.
func (t *table) readFixedWidth(body string, spans [][]int) error {
	return t.eachRow(lines{rest: body, number: t.header.line + 1}, func(line string, source *lines) {
		// Lists that were joined have their header again. It may have other widths, so blanks split it.
		next, _, _ := strings.Cut(source.rest, "\n")
		if isRule(line) || isRule(next) && t.isOfJoinedList(source.number, strings.Fields(line)) {
			return
		}
		cells, aligned := cutAt(line, spans)
		if t.isOfJoinedList(source.number, cells) {
			return
		}
		if !aligned {
			t.leaveOut(source.number, "", "its cells are not below the titles; run sacct with -P")
			return
		}
		r := t.newRow(source.number, cells)
		for _, column := range []column{colID, colHosts, colUser, colAccount, colCluster} {
			if strings.HasSuffix(r.cells[column], "+") && !namedStep.MatchString(r.cells[colID]) {
				t.leaveOut(r.line, r.cells[colID], fmt.Sprintf("%s is cut short; run sacct with -P", titlesOf[column][0]))
				return
			}
		}
		t.add(r.line, cells)
	})
}
