package testfiles

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Routed returns the path of a file of one of our made-up fabrics that OpenSM routed, such as
// "fat-tree-3/dump_fts.txt". The large ones are kept compressed, and are unpacked for the test.
func Routed(tb testing.TB, name string) string {
	tb.Helper()
	path := Root(tb, "enrich/topology/testdata/"+name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	file, err := os.Open(path + ".gz")
	require.NoError(tb, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	require.NoError(tb, err)
	text, err := io.ReadAll(unpacked)
	require.NoError(tb, err)
	return Write(tb, filepath.Base(name), string(text))
}
