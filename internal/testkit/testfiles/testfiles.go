// Package testfiles finds what tests need from outside the repository.
package testfiles

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Missing skips the test for want of something, or fails it where nothing may be missing.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("IBSCOPE_TEST_NO_SKIPS") != "" {
		tb.Fatal("needs " + what)
	}
	tb.Skip("needs " + what) //nolint:forbidigo // This is the one place that may.
}

// Tool returns the path of an outside program.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name+" on the PATH")
	}
	return path
}

// Root returns a path in the repository.
func Root(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := os.Getwd()
	require.NoError(tb, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	tb.Fatal("no go.mod above the test")
	return ""
}

// Reference returns the path of one of other people's dumps or captures, which we may not ship.
func Reference(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(cmp.Or(os.Getenv("IBSCOPE_TEST_REFERENCE"), Root(tb, "../shared")), name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "the reference file "+name)
	}
	return path
}

// Read returns a file's text.
func Read(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	require.NoError(tb, err)
	return string(text)
}

// Write puts text in a new temporary file, and returns its path.
func Write(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Row is a row of a tab-separated file, by the names in its header.
type Row map[string]string

// Int returns a cell as a number.
func (r Row) Int(tb testing.TB, column string) int {
	tb.Helper()
	value, err := strconv.Atoi(r[column])
	require.NoError(tb, err, column)
	return value
}

// Table reads a tab-separated file that has a header and at least one row.
func Table(tb testing.TB, path string) []Row {
	tb.Helper()
	lines := strings.Split(strings.TrimRight(Read(tb, path), "\n"), "\n")
	header := strings.Split(lines[0], "\t")
	var rows []Row
	for _, line := range lines[1:] {
		row := Row{}
		for i, cell := range strings.Split(line, "\t") {
			row[header[i]] = cell
		}
		rows = append(rows, row)
	}
	require.NotEmpty(tb, rows, path)
	return rows
}
