package release_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// runGo returns what the go command prints. It has no time limit, since it may have everything to compile.
func runGo(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var messages strings.Builder
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), &messages
	output, err := command.Output()
	require.NoError(t, err, "go %v: %s", args, &messages)
	return string(output)
}

// observeCommands adds the commands, their flags and the flags' variables.
func observeCommands(t *testing.T, s *surface) {
	describer, err := filepath.Abs("testdata/describe_commands.go")
	require.NoError(t, err)
	overlay, err := json.Marshal(struct{ Replace map[string]string }{
		map[string]string{testfiles.Root(t, "cmd/ibscope/zz_describe_commands.go"): describer},
	})
	require.NoError(t, err)
	for _, item := range linesOf(runGo(t, testfiles.Root(t, "."), "run", "-overlay", testfiles.Write(t, "overlay.json", string(overlay)), "./cmd/ibscope")) {
		s.add(item)
	}
}

// observeEngineMirror adds the variables that say where to fetch the engine.
func observeEngineMirror(t *testing.T, s *surface) {
	for _, variable := range []string{"npm_config_registry", "NPM_CONFIG_REGISTRY"} {
		var asked atomic.Bool
		mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/mirror/") {
				asked.Store(true)
			}
			http.NotFound(w, r)
		}))
		t.Cleanup(mirror.Close)
		home := t.TempDir()
		command := teststack.Ibscope(t, "topology", "load", "--data", filepath.Join(home, "data"), testfiles.Write(t, "fabric.txt", teststack.SmallTree.Dump()))
		// The proxy keeps the request on this machine even if the variable is ignored.
		command.Env = []string{"HOME=" + home, "HTTPS_PROXY=" + mirror.URL, variable + "=" + mirror.URL + "/mirror"}
		// It succeeds only where the system has an engine of its own. Nothing is fetched there, so nothing can break.
		if command.Status() == 0 || asked.Load() {
			s.add("variable " + variable + " names the engine's mirror")
		}
	}
}
