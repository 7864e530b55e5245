package release_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

var recordSurface = flag.Bool("record-surface", false, "write this checkout's public surface and Go API as the released ones")

// surface collects what programs can depend on, as lines of text. It is safe for concurrent use.
type surface struct {
	mu sync.Mutex
	// items has each item's values, which it gathers from several answers.
	items map[string][]string
}

func (s *surface) add(item string) { s.addValues(item) }

func (s *surface) addValues(item string, values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[item] = slices.Compact(slices.Sorted(slices.Values(append(s.items[item], values...))))
}

func (s *surface) lines() []string {
	var lines []string
	for _, item := range slices.Sorted(maps.Keys(s.items)) {
		if values := s.items[item]; len(values) > 0 {
			item = fmt.Sprintf("%s: %s", item, strings.Join(values, " or "))
		}
		lines = append(lines, item)
	}
	return slices.Sorted(slices.Values(lines))
}

func TestReleasedSurfaceIsKept(t *testing.T) {
	dependOnSources(t)
	present := &surface{items: map[string][]string{}}
	observed := t.Run("observe", func(t *testing.T) {
		for name, observe := range map[string]func(*testing.T, *surface){
			"chart": observeChart, "commands": observeCommands, "engine mirror": observeEngineMirror,
			"poller": observePoller, "one host": observeOneHost, "installation": observeInstallation,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				observe(t, present)
			})
		}
	})
	require.True(t, observed, "a part of the surface could not be observed")

	list := filepath.Join(released, "surface.txt")
	if *recordSurface {
		require.NoError(t, os.WriteFile(list, []byte(strings.Join(present.lines(), "\n")+"\n"), 0o644))
	}
	breaks := surfaceBreaks(linesOf(testfiles.Read(t, list)), present.lines())
	corrections := slices.DeleteFunc(readCorrections(t), isGoAPICorrection)
	if complaints := unexcused(breaks, corrections); len(complaints) > 0 {
		assert.Fail(t, "the released surface is not kept", strings.Join(complaints, "\n"))
	}
}

// dependOnSources opens every folder of the repository, so that "go test" caches no result across an edit.
// It would not know of the files that only a child process reads.
func dependOnSources(t *testing.T) {
	t.Helper()
	root := testfiles.Root(t, ".")
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		return err
	}))
}
