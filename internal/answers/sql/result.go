// Package sql runs a user's own query, and writes its result for people and for programs.
package sql

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

// ResultFormat is a way to write a query's result.
type ResultFormat int

// The formats.
const (
	// AsTable aligns columns under a header.
	AsTable ResultFormat = iota
	// AsTSV has no header, \N for NULL, and backslash escapes.
	AsTSV
	// AsCSV has a header, text in quotes, and nothing for NULL.
	AsCSV
	// AsJSON is an array of objects.
	AsJSON
	// AsJSONLines is an object on each line.
	AsJSONLines
)

// FormatNames are what users call the formats, in the order above.
var FormatNames = []string{"table", "tsv", "csv", "json", "jsonl"}

// ParseFormat takes one of FormatNames, in any case.
func ParseFormat(name string) (ResultFormat, error) {
	index := slices.Index(FormatNames, strings.ToLower(name))
	if index < 0 {
		return 0, fmt.Errorf("format %q: use one of %s", name, strings.Join(FormatNames, ", "))
	}
	return ResultFormat(index), nil
}

// rowsPerTable bounds what is held back for alignment. A longer result is several tables.
const rowsPerTable = 10_000

// incompleteMark ends a result that was cut short. Its open quote makes it an error to readers of CSV and of JSON.
const incompleteMark = `"ibscope: the query failed, so this result is incomplete`

// ResultWriter writes the result of a user's query as it arrives.
type ResultWriter struct {
	format  ResultFormat
	w       *bufio.Writer
	columns []column
	table   [][]string
	rows    int
}

// NewResultWriter returns a ResultWriter, which must be closed.
func NewResultWriter(w io.Writer, format ResultFormat) *ResultWriter {
	return &ResultWriter{format: format, w: bufio.NewWriterSize(w, 64<<10)}
}

// Columns implements store.ResultWriter.
func (r *ResultWriter) Columns(columns []store.ResultColumn) {
	r.columns = make([]column, len(columns))
	for i, c := range columns {
		r.columns[i] = newColumn(c)
	}
}

// Row implements store.ResultWriter.
func (r *ResultWriter) Row(values []reflect.Value) error {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = r.cell(r.columns[i], unwrap(value))
	}
	r.rows++
	var err error
	switch r.format {
	case AsTSV:
		_, err = fmt.Fprintln(r.w, strings.Join(cells, "\t"))
	case AsCSV:
		if r.rows == 1 {
			r.writeCSVHeader()
		}
		_, err = fmt.Fprintln(r.w, csvLine(cells))
	case AsJSON:
		opening := ","
		if r.rows == 1 {
			opening = "["
		}
		_, err = fmt.Fprintf(r.w, "%s\n  {%s}", opening, strings.Join(cells, ", "))
	case AsJSONLines:
		_, err = fmt.Fprintf(r.w, "{%s}\n", strings.Join(cells, ", "))
	case AsTable:
		r.table = append(r.table, cells)
		if len(r.table) == rowsPerTable {
			err = r.flushTable()
		}
	}
	return err
}

func (r *ResultWriter) cell(c column, value reflect.Value) string {
	switch r.format {
	case AsJSON, AsJSONLines:
		return c.jsonName + ": " + c.asJSON(value)
	case AsTSV:
		return c.asTSV(value)
	case AsCSV:
		return c.asCSV(value)
	default:
		return c.asText(value)
	}
}

func (r *ResultWriter) writeCSVHeader() {
	header := make([]string, len(r.columns))
	for i, c := range r.columns {
		header[i] = csvText(c.Name)
	}
	_, _ = fmt.Fprintln(r.w, csvLine(header)) // The next write or Flush reports the error.
}

func (r *ResultWriter) flushTable() error {
	header := make([]string, len(r.columns))
	for i, c := range r.columns {
		header[i] = c.Name
	}
	table := append([][]string{header}, r.table...)
	r.table = nil
	return terminal.Table(r.w, table)
}

// Close writes what was held back.
func (r *ResultWriter) Close() error {
	switch {
	case r.format == AsJSON && r.rows == 0:
		_, _ = r.w.WriteString("[]\n") // Flush reports the error.
	case r.format == AsJSON:
		_, _ = r.w.WriteString("\n]\n")
	case r.format == AsCSV && len(r.columns) > 0 && r.rows == 0:
		r.writeCSVHeader()
	case r.format == AsTable && len(r.columns) > 0 && (r.rows == 0 || len(r.table) > 0):
		if err := r.flushTable(); err != nil {
			return err
		}
	}
	return r.w.Flush()
}

// abandon takes the place of Close after a failure, which it returns. A pipe hides the exit status,
// and a file outlives it, so the output itself says that rows are missing.
func (r *ResultWriter) abandon(failure error) error {
	if r.rows == 0 {
		return failure
	}
	// If writing fails too, the first failure is still the one to report.
	if len(r.table) > 0 {
		_ = r.flushTable()
	}
	if r.format == AsJSON {
		_ = r.w.WriteByte('\n')
	}
	_, _ = fmt.Fprintln(r.w, incompleteMark)
	_ = r.w.Flush()
	return errors.Join(failure, errors.New("the result is incomplete"))
}
