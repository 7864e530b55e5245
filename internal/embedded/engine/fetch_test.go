package engine

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// hideInstalledEngines leaves a download as the only way to an engine, whatever this machine has.
func hideInstalledEngines(t *testing.T) {
	t.Helper()
	installed := systemLibraries
	t.Cleanup(func() { systemLibraries = installed })
	systemLibraries = nil
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", "")
}

func TestADownloadWithAnotherChecksumIsRefused(t *testing.T) {
	hideInstalledEngines(t)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("not it")) }))
	defer registry.Close()
	t.Setenv("npm_config_registry", registry.URL)
	_, err := Source{Progress: io.Discard}.Find(t.Context())
	require.ErrorContains(t, err, "its SHA-256 is")
	library, err := cachedLibrary()
	require.NoError(t, err)
	assert.NoFileExists(t, library)
}

func TestAFailedDownloadNamesTheWayWithoutANetwork(t *testing.T) {
	hideInstalledEngines(t)
	registry := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer registry.Close()
	t.Setenv("npm_config_registry", registry.URL)
	_, err := Source{Progress: io.Discard}.Find(t.Context())
	assert.ErrorContains(t, err, "give the file with --engine")
}
