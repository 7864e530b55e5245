package jobs

import (
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

func (t *table) readCSV(body string, separator rune) error {
	width := len(t.header.titles)
	return t.eachRow(lines{rest: body, number: t.header.line}, func(line string, source *lines) {
		number, plain := source.number, strings.Split(line, string(separator))
		cells, moreLines, wellFormed := plain, 0, true
		if strings.Contains(line, `"`) {
			record, size, err := textfile.Record(source.fromLast, separator)
			cells, wellFormed = record, err == nil
			moreLines = strings.Count(strings.TrimSuffix(source.fromLast[:size], "\n"), "\n")
		}
		switch {
		case wellFormed && t.isOfJoinedList(number, cells):
		case len(plain) == width && (!wellFormed || moreLines > 0 && len(cells) != width):
			// With --delimiter, sacct prints what looks like CSV, but its quotes are text.
			t.add(number, plain)
			return
		case !wellFormed:
			t.leaveOut(number, t.idIn(plain), "a quote is not closed, or stands in a cell that is not quoted")
			return
		case len(cells) > width && !allBlank(cells[width:]):
			t.leaveOut(number, t.idIn(cells), "more cells than the header has; quote a cell that holds the separator")
		default:
			t.add(number, cells)
		}
		t.nameRowsInQuotes(source, number+moreLines, separator)
	})
}

// nameRowsInQuotes skips the further lines of a record. One that looks like a row may be part of a name,
// or a job between two names that each have a stray quote.
func (t *table) nameRowsInQuotes(source *lines, last int, separator rune) {
	for source.number < last {
		cells := strings.Split(source.next(), string(separator))
		if r := t.newRow(source.number, cells); len(cells) >= len(t.header.titles) && looksLikeTime(r.cells[colStart]) {
			t.leaveOut(r.line, r.cells[colID], "it is inside a quote that a row above opens, so it may be part of a name")
		}
	}
}
