package jobs

import (
	"slices"
	"strings"
)

const (
	useDelimiter       = `; see "ibscope jobs load --help" for a delimiter that no name holds`
	cutOffOrRestOfName = "fewer cells than the header has: the line is cut off, or is the rest of a name that has a line break"
	// longestBrokenRow is the room for a name that Slurm accepts, and for the rest of its row.
	longestBrokenRow = 2048
	// maxSplits is how many ways to split a line are tried.
	maxSplits = 200
)

// readBars reads the output of sacct -P, which prints a bar or a line break in a user's text as it is.
func (t *table) readBars(body string) error {
	width, textColumns := len(t.header.titles), t.header.textColumns()
	return t.eachRow(lines{rest: body, number: t.header.line}, func(line string, source *lines) {
		number, cells := source.number, strings.Split(line, "|")
		switch {
		case allBlank(cells), t.isOfJoinedList(number, cells):
		case len(cells) >= width:
			t.addUnambiguous(number, cells, textColumns)
		case t.endsInText(cells, textColumns) && source.rest != "":
			t.readBrokenRow(line, source, textColumns)
		case len(textColumns) == 0 && len(cells) > slices.Max(t.header.position[:colUser]) && source.fromLast != line:
			// No name can have broken this line, and it has its line end. People leave out the empty cells at the end.
			t.add(number, cells)
		default:
			t.leaveOut(number, "", cutOffOrRestOfName)
		}
	})
}

// endsInText reports whether a short line stops in a column of free text. Once a time follows such a column,
// the text is over, and the line was cut off.
func (t *table) endsInText(cells []string, textColumns []int) bool {
	for _, at := range textColumns {
		if at < len(cells) && !slices.ContainsFunc(cells[at+1:], looksLikeTime) {
			return true
		}
	}
	return false
}

// readBrokenRow reads a row whose first line stops in a name. The lines that follow belong to it, however much
// they look like rows, up to the one that has the columns after the name.
func (t *table) readBrokenRow(first string, source *lines, textColumns []int) {
	width, number, id := len(t.header.titles), source.number, t.idIn(strings.Split(first, "|"))
	end, found := t.endOfBrokenRow(*source, width-textColumns[len(textColumns)-1])
	if !found {
		t.leaveOut(number, id, "fewer cells than the header has: the line is cut off, or a name has a line break"+useDelimiter)
	}
	joined := first
	for source.number < end {
		line := source.next()
		joined += "\n" + line
		if cells := strings.Split(line, "|"); len(cells) >= width {
			t.leaveOut(source.number, t.idIn(cells), "it may be part of a name that starts on a line above"+useDelimiter)
		}
	}
	switch cells := strings.Split(joined, "|"); {
	case found && len(cells) == width:
		t.add(number, cells)
	case found:
		t.leaveOut(number, id, "a name has both a line break and a bar, or the line is cut off"+useDelimiter)
	}
}

// endOfBrokenRow returns the number of the line that ends a broken row: one that is too short for a row, but has the
// cells after the text. If there is none, a bar in the name may have made the end look like a row, which is then taken.
func (t *table) endOfBrokenRow(ahead lines, leastCells int) (end int, found bool) {
	firstRow, room := 0, len(ahead.rest)-longestBrokenRow
	for ahead.rest != "" && len(ahead.rest) > room {
		cells := strings.Split(ahead.next(), "|")
		switch isShort := len(cells) < len(t.header.titles); {
		case isShort && len(cells) >= max(leastCells, 2), isShort && leastCells == 1 && firstRow == 0:
			return ahead.number, true
		case isShort && firstRow != 0:
			// Another broken row starts here.
			return firstRow, false
		case !isShort && firstRow == 0:
			firstRow = ahead.number
		}
	}
	return firstRow, false
}

// addUnambiguous keeps a row if there is only one way to put its surplus bars into the columns of free text.
func (t *table) addUnambiguous(number int, cells []string, textColumns []int) {
	surplus := len(cells) - len(t.header.titles)
	if surplus == 0 || len(textColumns) == 0 && allBlank(cells[len(t.header.titles):]) {
		t.add(number, cells)
		return
	}
	if len(textColumns) == 0 {
		t.leaveOut(number, t.idIn(cells), "more cells than the header has")
		return
	}
	ways := splits(cells, textColumns, surplus)
	tooMany := len(ways) > maxSplits
	if len(ways) > 1 {
		ways = slices.DeleteFunc(ways, func(way []string) bool { return !t.isPlausible(t.newRow(number, way)) })
	}
	differs := func(way []string) bool { return t.newRow(number, way) != t.newRow(number, ways[0]) }
	if tooMany || len(ways) == 0 || slices.ContainsFunc(ways, differs) {
		t.leaveOut(number, t.idIn(cells), "more cells than the header has, and more than one column could hold the bar"+useDelimiter)
		return
	}
	t.add(number, ways[0])
}

// splits returns the ways to join surplus cells into the given columns. It stops soon after maxSplits.
func splits(cells []string, columns []int, surplus int) (ways [][]string) {
	at := columns[0]
	joinedWith := func(more int) []string {
		return slices.Concat(cells[:at], []string{strings.Join(cells[at:at+more+1], "|")}, cells[at+more+1:])
	}
	if len(columns) == 1 || surplus == 0 {
		return [][]string{joinedWith(surplus)}
	}
	for more := surplus; more >= 0 && len(ways) <= maxSplits; more-- {
		ways = append(ways, splits(joinedWith(more), columns[1:], surplus-more)...)
	}
	return ways
}
