package topology

import (
	"io"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// Problem is something wrong at a line of a file.
type Problem = textfile.Problem

// Columns are those that a table is read by. Titles match in any letter case, with any blanks, - or _.
type Columns = textfile.Columns

// ReadTable visits each row that is not empty, by column name, of a table as people and programs save
// one. It finds the separator, and ignores other columns and any rows above the header.
func ReadTable(file string, r io.Reader, columns Columns, visit func(row map[string]string, line int) error) error {
	return textfile.ReadTable(file, r, columns, visit)
}
