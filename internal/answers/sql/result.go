// Package sql writes the result of a user's own query, for people and for programs.
package sql

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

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
	// AsJSON is an array of objects.
	AsJSON
)

// rowsPerTable bounds what is held back for alignment. A longer result is several tables.
const rowsPerTable = 10_000

var tsvEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

// ResultWriter writes the result of a user's query as it arrives.
type ResultWriter struct {
	format  ResultFormat
	w       *bufio.Writer
	columns []store.ResultColumn
	table   [][]string
	rows    int
}

// NewResultWriter returns a ResultWriter, which must be closed.
func NewResultWriter(w io.Writer, format ResultFormat) *ResultWriter {
	return &ResultWriter{format: format, w: bufio.NewWriter(w)}
}

// Columns implements store.ResultWriter.
func (r *ResultWriter) Columns(columns []store.ResultColumn) { r.columns = columns }

// Row implements store.ResultWriter.
func (r *ResultWriter) Row(values []reflect.Value) error {
	r.rows++
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = r.cell(reflect.Indirect(value), r.columns[i])
	}
	var err error
	switch r.format {
	case AsTSV:
		_, err = fmt.Fprintln(r.w, strings.Join(cells, "\t"))
	case AsJSON:
		opening := ","
		if r.rows == 1 {
			opening = "["
		}
		_, err = fmt.Fprintf(r.w, "%s\n  {%s}", opening, strings.Join(cells, ", "))
	case AsTable:
		if r.table = append(r.table, cells); len(r.table) == rowsPerTable {
			err = r.flushTable()
		}
	}
	return err
}

func (r *ResultWriter) cell(value reflect.Value, column store.ResultColumn) string {
	switch {
	case r.format == AsJSON:
		return asJSON(reflect.ValueOf(column.Name)) + ": " + asJSON(value)
	case !value.IsValid() && r.format == AsTSV:
		return `\N`
	case !value.IsValid():
		return "NULL"
	case r.format == AsTSV:
		return terminal.SafeBytes(tsvEscapes.Replace(asText(value, column)))
	default:
		return asText(value, column)
	}
}

func asText(value reflect.Value, column store.ResultColumn) string {
	if moment, isTime := reflect.TypeAssert[time.Time](value); isTime {
		switch {
		case strings.Contains(column.Type, "DateTime64"):
			return moment.UTC().Format(time.DateTime + ".000")
		case strings.Contains(column.Type, "DateTime"):
			return moment.UTC().Format(time.DateTime)
		default:
			return moment.Format(time.DateOnly)
		}
	}
	if value.CanAddr() {
		if text, hasText := reflect.TypeAssert[fmt.Stringer](value.Addr()); hasText {
			return text.String()
		}
	}
	switch {
	case value.CanFloat():
		return strconv.FormatFloat(value.Float(), 'f', -1, value.Type().Bits())
	case value.Kind() == reflect.Slice || value.Kind() == reflect.Map:
		return asJSON(value)
	default:
		return fmt.Sprint(value)
	}
}

func asJSON(value reflect.Value) string {
	if !value.IsValid() || value.CanFloat() && (math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0)) {
		return "null"
	}
	// encoding/json would take an Array(UInt8) for bytes, and write base64.
	if _, hasText := reflect.TypeAssert[fmt.Stringer](value); value.Kind() == reflect.Slice && !hasText {
		elements := make([]string, value.Len())
		for i := range elements {
			elements[i] = asJSON(reflect.Indirect(value.Index(i)))
		}
		return "[" + strings.Join(elements, ",") + "]"
	}
	if value.CanAddr() {
		value = value.Addr() // Big integers marshal through a pointer.
	}
	text, err := json.Marshal(value.Interface())
	if err != nil {
		return asJSON(reflect.ValueOf(fmt.Sprint(reflect.Indirect(value))))
	}
	return terminal.SafeJSON(string(text))
}

func (r *ResultWriter) flushTable() error {
	header := make([]string, len(r.columns))
	for i, column := range r.columns {
		header[i] = column.Name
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
	case r.format == AsTable && len(r.columns) > 0 && (r.rows == 0 || len(r.table) > 0):
		if err := r.flushTable(); err != nil {
			return err
		}
	}
	return r.w.Flush()
}
