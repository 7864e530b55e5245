package textfile

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// Columns are those that a table is read by. Titles match in any letter case, with any blanks, - or _.
type Columns struct {
	Required, Optional []string
	Aliases            map[string]string
}

// named returns the column that a title such as "Sub-Agent" means, or "".
func (c Columns) named(title string) string {
	bare := strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "")
	title = strings.ToLower(bare.Replace(title))
	for _, name := range slices.Concat(c.Required, c.Optional) {
		if title == strings.ToLower(bare.Replace(name)) {
			return name
		}
	}
	return c.Aliases[title]
}

// ReadTable visits each row that is not empty, by column name, of a table as people and programs save
// one. It finds the separator, and ignores other columns and any rows above the header.
func ReadTable(file string, r io.Reader, columns Columns, visit func(row map[string]string, line int) error) error {
	text, err := Read(file, r)
	if err != nil {
		return err
	}
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		number, offset = number+1, offset+len(line)
		for _, separator := range ",;\t|" {
			titles, _ := newCSVReader(strings.TrimLeft(line, "# "), separator).Read()
			t := tableReader{file: file, titles: titles, headerLine: number}
			for _, title := range titles {
				t.header = append(t.header, columns.named(title))
			}
			if !slices.ContainsFunc(columns.Required, func(name string) bool { return !slices.Contains(t.header, name) }) {
				if separator == '|' && !strings.Contains(line, `"`) {
					return t.read(barRows(text[offset:], t.header), visit)
				}
				return t.read(csvRows(newCSVReader(text[offset:], separator)), visit)
			}
		}
	}
	last := len(columns.Required) - 1
	return Problem{File: file, Line: 1, Message: "no header with the columns " + strings.Join(columns.Required[:last], ", ") + " and " + columns.Required[last]}
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = separator, '#', -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// rows returns the next row's cells and its line, counted from the header.
type rows func() ([]string, int, error)

func csvRows(reader *csv.Reader) rows {
	return func() ([]string, int, error) {
		cells, err := reader.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, malformed.StartLine, malformed.Err
		}
		if err != nil {
			return nil, 0, err
		}
		line, _ := reader.FieldPos(0)
		return cells, line, nil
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
		if number++; strings.HasPrefix(line, "#") {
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
	file           string
	titles, header []string
	headerLine     int
}

func (t tableReader) read(next rows, visit func(map[string]string, int) error) error {
	for i, name := range t.header {
		if name != "" && slices.Index(t.header, name) != i {
			return Problem{File: t.file, Line: t.headerLine, Message: "two columns are named " + name}
		}
	}
	for {
		cells, line, err := next()
		if errors.Is(err, io.EOF) {
			return nil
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
		// Files that were joined have their header again.
		if err == nil && len(row) > 0 && !slices.Equal(cells, t.titles) {
			err = visit(row, t.headerLine+line)
		}
		if err != nil {
			return Problem{File: t.file, Line: t.headerLine + line, Message: err.Error()}
		}
	}
}
