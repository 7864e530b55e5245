package jobs

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxCellBytes is more than any list of hosts needs.
const maxCellBytes = 16 << 20

// readDelimited reads rows whose delimiter is in no cell. It counts delimiters, not lines, so a line break in a
// name is text. The piece that holds a row's last cell also holds the next row's first, after its last line break.
func (t *table) readDelimited(body io.Reader, delimiter string) error {
	pieces := bufio.NewScanner(body)
	pieces.Buffer(nil, maxCellBytes)
	pieces.Split(splitAt([]byte(delimiter)))
	width := len(t.header.titles)
	// Slurm stores whatever account a user names, unless the site enforces accounts.
	textColumns := append(t.header.textColumns(), t.header.position[colAccount])
	var cells []string
	rowLine, line := t.header.line+1, t.header.line+1
	for pieces.Scan() {
		piece := pieces.Text()
		line += strings.Count(piece, "\n")
		end := strings.LastIndexByte(piece, '\n')
		if end < 0 || len(cells) < width-1 && slices.Contains(textColumns, len(cells)) {
			// One cell too many is enough to tell that the row is bad.
			cells = append(cells[:min(len(cells), width)], piece)
			continue
		}
		last := piece[:end]
		if !slices.Contains(textColumns, len(cells)) {
			last = t.withoutStrayLines(last, line-strings.Count(piece, "\n"))
		}
		t.addDelimited(rowLine, append(cells, last))
		if err := t.checkSize(); err != nil {
			return err
		}
		cells, rowLine = []string{piece[end+1:]}, line
	}
	if err := pieces.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", t.file, line, err)
	}
	t.addDelimited(rowLine, cells)
	return nil
}

// withoutStrayLines returns the first line of a cell that can have no other. The rest stand between two rows.
func (t *table) withoutStrayLines(cell string, line int) string {
	first, rest, _ := strings.Cut(cell, "\n")
	for stray := (lines{rest: rest, number: line}); stray.rest != ""; {
		if !t.isBlankOrComment(stray.next()) {
			t.leaveOut(stray.number, "", cutOffOrRestOfName)
		}
	}
	return first
}

func (t *table) addDelimited(line int, cells []string) {
	switch width := len(t.header.titles); {
	case !t.isOneAnswer && t.isOfJoinedList(line, cells):
	case len(cells) == width || allBlank(cells):
		t.add(line, cells)
	case len(cells) < width:
		t.leaveOut(line, t.idIn(cells), "fewer cells than the header has; the row is cut off")
	default:
		t.leaveOut(line, t.idIn(cells), "more cells than the header has; a cell holds the delimiter")
	}
}

// splitAt gives what is between delimiters, and last what follows the last one, even if that is nothing.
func splitAt(delimiter []byte) bufio.SplitFunc {
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if piece, _, found := bytes.Cut(data, delimiter); found {
			return len(piece) + len(delimiter), piece, nil
		}
		if atEOF {
			return len(data), append([]byte{}, data...), bufio.ErrFinalToken
		}
		return 0, nil, nil
	}
}
