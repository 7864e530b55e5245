package jobs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// isOfJoinedList reports whether a line is a further header, as in files that were joined, or is a row that fits one
// with other columns. Such a row is left out and not read by that header, which may be part of a job's name.
func (t *table) isOfJoinedList(line int, cells []string) bool {
	if slices.ContainsFunc(cells, isStartTitle) && !slices.ContainsFunc(cells, holdsTime) {
		if h := newHeader(cells, line); len(h.missing()) == 0 {
			t.otherHeader = &h
			if h.position == t.header.position && len(h.titles) == len(t.header.titles) {
				t.otherHeader = nil
			}
			return true
		}
	}
	other := t.otherHeader
	if other == nil || len(cells) != len(other.titles) {
		return false
	}
	r := other.newRow(line, cells)
	if !t.isPlausible(r) {
		return false
	}
	t.leaveOut(line, r.cells[colID], fmt.Sprintf("it fits the header at line %d, which has other columns than the first; load each list by itself", other.line))
	return true
}

func holdsTime(cell string) bool {
	cell = strings.TrimSpace(cell)
	return !isMissing(cell) && looksLikeTime(cell)
}

func isStartTitle(cell string) bool {
	return slices.Contains(startKeys, textfile.TitleKey(cell))
}

var startKeys = titleKeys(titlesOf[colStart])
