package release_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// pack writes a folder to a .tar.zst file. A zip file would lose the links that ClickHouse makes.
func pack(t *testing.T, dir, path string) {
	t.Helper()
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(32<<20))
	require.NoError(t, err)
	archive := tar.NewWriter(compressor)
	require.NoError(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), compressor.Close()))
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o600))
}

// unpack returns a new folder with what pack wrote.
func unpack(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	content, err := zstd.NewReader(file)
	require.NoError(t, err)
	defer content.Close()
	dir, err := os.OpenRoot(t.TempDir())
	require.NoError(t, err)
	defer func() { require.NoError(t, dir.Close()) }()

	for archive := tar.NewReader(content); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir.Name()
		}
		require.NoError(t, err)
		switch entry.Typeflag {
		case tar.TypeDir:
			err = dir.Mkdir(entry.Name, 0o700)
		case tar.TypeSymlink:
			err = dir.Symlink(entry.Linkname, entry.Name)
		default:
			data, readErr := io.ReadAll(archive)
			err = errors.Join(readErr, dir.WriteFile(entry.Name, data, 0o600))
		}
		require.NoError(t, err)
	}
}
