package textfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// Columns are those that a table is read by. Titles match in any letter case, with any blanks, - or _.
type Columns struct {
	Required, Optional []string
	Aliases            map[string]string
	// KeepOthers puts every other column into the rows too, under its title in lower case.
	KeepOthers bool
}

var titleFiller = strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "")

// TitleKey is the same for all spellings of a title, such as "Sub-Agent" and "sub_agent".
func TitleKey(title string) string {
	return strings.ToLower(titleFiller.Replace(strings.TrimSpace(title)))
}

// named returns the column that a title means, or "".
func (c Columns) named(title string) string {
	key := TitleKey(title)
	for _, name := range slices.Concat(c.Required, c.Optional) {
		if key == TitleKey(name) {
			return name
		}
	}
	if alias, known := c.Aliases[key]; known || !c.KeepOthers {
		return alias
	}
	return strings.ToLower(strings.TrimSpace(title))
}

func (c Columns) namedAll(titles []string) []string {
	names := make([]string, len(titles))
	for i, title := range titles {
		names[i] = c.named(title)
	}
	return names
}

func (c Columns) hasRequired(header []string) bool {
	return !slices.ContainsFunc(c.Required, func(name string) bool { return !slices.Contains(header, name) })
}

// isHeader reports whether a row below the header is one too. A single cell such as "node" may be a value.
func (c Columns) isHeader(cells []string) bool {
	c.KeepOthers = false
	known := slices.DeleteFunc(c.namedAll(cells), func(name string) bool { return name == "" })
	return c.hasRequired(known) && len(known) >= min(2, len(cells))
}

func (c Columns) noHeader() string {
	last := len(c.Required) - 1
	if last == 0 {
		return "no header with the column " + c.Required[0]
	}
	return "no header with the columns " + strings.Join(c.Required[:last], ", ") + " and " + c.Required[last]
}

// Titles yields each separator that a table may have, and the titles that a line has if it is that table's header.
func Titles(line string) iter.Seq2[rune, []string] {
	return func(yield func(rune, []string) bool) {
		for _, separator := range ",;\t|" {
			// A line that is malformed with this separator is no header with it.
			titles, _, err := Record(strings.TrimLeft(line, "# "), separator)
			if err == nil && !yield(separator, titles) {
				return
			}
		}
	}
}

// Record returns the cells of the first CSV record in a text, and how many bytes it takes up.
func Record(text string, separator rune) (cells []string, size int, err error) {
	reader := newCSVReader(text, separator)
	cells, err = reader.Read()
	return cells, int(reader.InputOffset()), err
}

// ReadTable visits each row that is not empty, by column name, of a table as people and programs save
// one. It finds the separator, and ignores other columns and any rows above the header.
func ReadTable(file string, r io.Reader, columns Columns, visit func(row map[string]string, line int) error) error {
	return readTable(file, r, columns, visit, func(problem Problem) error { return problem })
}

// maxBadRows ends the reading of a file that has little but a header in common with the table that is wanted.
const maxBadRows = 10_000

// ReadGoodRows is ReadTable for independent rows. It goes on past one that is malformed or that visit refuses,
// and returns a Problem for each of those. An error is about the whole file.
func ReadGoodRows(file string, r io.Reader, columns Columns, visit func(row map[string]string, line int) error) (bad []Problem, err error) {
	err = readTable(file, r, columns, visit, func(problem Problem) error {
		bad = append(bad, problem)
		if len(bad) > maxBadRows {
			return fmt.Errorf("over %d rows cannot be read; the first is %w", maxBadRows, bad[0])
		}
		return nil
	})
	return bad, err
}

func readTable(file string, r io.Reader, columns Columns, visit func(map[string]string, int) error, onBadRow func(Problem) error) error {
	text, err := Read(file, r)
	if err != nil {
		return err
	}
	// A table that was pasted from a web page has no-break spaces.
	text = strings.ReplaceAll(text, "\u00a0", " ")
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		number, offset = number+1, offset+len(line)
		for separator, titles := range Titles(line) {
			t := &tableReader{file: file, columns: columns, headerLine: number, onBadRow: onBadRow, next: csvRows(text[offset:], separator)}
			t.header = columns.namedAll(titles)
			if separator == '|' && !strings.Contains(line, `"`) {
				t.next = barRows(text[offset:], t.header)
			}
			if columns.hasRequired(t.header) {
				return t.read(visit)
			}
		}
	}
	return Problem{File: file, Line: 1, Message: columns.noHeader()}
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = separator, '#', -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// rows returns the next row's cells and its line, counted from the header.
type rows func() ([]string, int, error)

// csvRows goes on after a malformed row at its second line, so that an open quote does not swallow the rows below.
func csvRows(text string, separator rune) rows {
	var reader *csv.Reader
	linesAbove := 0
	return func() ([]string, int, error) {
		if reader == nil {
			reader = newCSVReader(text, separator)
		}
		cells, err := reader.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			for range malformed.StartLine {
				_, text, _ = strings.Cut(text, "\n")
			}
			reader, linesAbove = nil, linesAbove+malformed.StartLine
			return nil, linesAbove, fmt.Errorf(`%w; put quotes around the cell, and write a quote in it as ""`, malformed.Err)
		}
		if err != nil {
			return nil, 0, err
		}
		line, _ := reader.FieldPos(0)
		return cells, linesAbove + line, nil
	}
}

// barRows is for sacct, which quotes nothing, not even a bar in a job's name.
func barRows(text string, header []string) rows {
	number, name := 0, slices.Index(header, "JobName")
	return func() ([]string, int, error) {
		if text == "" {
			return nil, 0, io.EOF
		}
		var line string
		line, text, _ = strings.Cut(text, "\n")
		cells := strings.Split(line, "|")
		number++
		if strings.HasPrefix(line, "#") {
			cells = nil
		}
		if extra := len(cells) - len(header); extra > 0 && name >= 0 {
			cells = slices.Replace(cells, name, name+extra+1, strings.Join(cells[name:name+extra+1], "|"))
		}
		if len(cells) < len(header) && name >= 0 && strings.TrimSpace(strings.Join(cells, "")) != "" {
			return nil, number, errors.New("fewer cells than the header has; the file is cut off")
		}
		return cells, number, nil
	}
}

type tableReader struct {
	file       string
	columns    Columns
	header     []string
	headerLine int
	next       rows
	// onBadRow returns nil if reading should go on.
	onBadRow func(Problem) error
}

func (t tableReader) read(visit func(map[string]string, int) error) error {
	for i, name := range t.header {
		if name != "" && slices.Index(t.header, name) != i {
			return Problem{File: t.file, Line: t.headerLine, Message: "two columns are named " + name}
		}
	}
	for {
		cells, line, err := t.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		// Files that were joined have their header again.
		if err == nil && slices.Equal(t.columns.namedAll(cells), t.header) {
			continue
		}
		if err == nil && len(cells) > 0 && t.columns.isHeader(cells) {
			return Problem{File: t.file, Line: t.headerLine + line, Message: "a second header has other columns than the first; give the file one header"}
		}
		row := map[string]string{}
		for i, cell := range cells {
			switch cell = strings.TrimSpace(cell); {
			case cell == "":
			case i >= len(t.header):
				err = errors.New("more cells than the header has; quote a cell that holds the separator")
			case t.header[i] != "":
				row[t.header[i]] = strings.Clone(cell)
			}
		}
		if err == nil && len(row) > 0 {
			err = visit(row, t.headerLine+line)
		}
		if err == nil {
			continue
		}
		if err := t.onBadRow(Problem{File: t.file, Line: t.headerLine + line, Message: err.Error()}); err != nil {
			return err
		}
	}
}
