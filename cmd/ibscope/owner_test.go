package main

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// serviceUser is nobody.
const serviceUser = 65534

// rerunAsRoot runs this test again under sudo, and reports whether it had to.
func rerunAsRoot(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() == 0 {
		return false
	}
	sudo := testfiles.Tool(t, "sudo")
	if teststack.Command(t, sudo, "-n", "true").Status() != 0 {
		testfiles.Missing(t, "root, or sudo without a password")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	// Root gets this user's build of ibscope, since a build of its own would leave files in this user's caches.
	teststack.Command(t, sudo, "-n", "env", "IBSCOPE_ENGINE="+teststack.EngineProgram(t), builtVariable+"="+teststack.Binary(t), self, "-test.run=^"+t.Name()+"$").Succeeds()
	return true
}

const builtVariable = "IBSCOPE_TEST_BUILT"

// filesOfRoot lists what in a folder is root's.
func filesOfRoot(t *testing.T, dir string) (paths []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && info.Sys().(*syscall.Stat_t).Uid == 0 {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func TestRootLeavesAServicesFolderFitToRun(t *testing.T) {
	t.Parallel()
	if rerunAsRoot(t) {
		return
	}
	program := os.Getenv(builtVariable)
	if program == "" {
		program = teststack.Binary(t)
	}
	f, restored := newFolder(t), newFolder(t)
	for _, each := range []folder{f, restored} {
		parent := filepath.Dir(each.path)
		require.NoError(t, os.Chmod(filepath.Dir(parent), 0o755))
		require.NoError(t, os.Chmod(parent, 0o755))
		require.NoError(t, os.Mkdir(each.path, 0o700))
		require.NoError(t, os.Chown(each.path, serviceUser, serviceUser))
	}
	asRoot := func(f folder, args ...string) *teststack.Process {
		return teststack.Command(t, program, args...).With("--data", f.path)
	}
	// The service needs a path to the program and the engine, which may be in root's home.
	public := func(path string) string {
		reachable := filepath.Join(filepath.Dir(f.path), filepath.Base(path))
		if os.Link(path, reachable) != nil {
			teststack.Command(t, "cp", path, reachable).Succeeds()
		}
		return reachable
	}
	servicesProgram, servicesEngine := public(program), public(teststack.EngineProgram(t))
	service := func() *teststack.Process {
		up := teststack.Command(t, servicesProgram, "up", "--data", f.path, "--engine", servicesEngine, "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--batch-wait=200ms")
		up.Dir, up.SysProcAttr.Credential = "/", &syscall.Credential{Uid: serviceUser, Gid: serviceUser}
		return up.Launch()
	}

	asRoot(f, loadSmallTree(t)...).Succeeds()
	rootsUp := asRoot(f, "up", "--listen=127.0.0.1:0", "--http=127.0.0.1:0").Launch()
	awaitReadiness(t, rootsUp, http.StatusOK)
	backup := filepath.Join(t.TempDir(), "backup")
	asRoot(f, "backup", backup).Succeeds()
	asRoot(restored, "restore", backup).Succeeds()
	rootsUp.Kill()
	f.awaitNoProcess()
	assert.Empty(t, filesOfRoot(t, f.path))
	assert.Empty(t, filesOfRoot(t, restored.path))

	// The first release left such files.
	damage := func(pattern string) string {
		paths, err := filepath.Glob(filepath.Join(f.path, pattern))
		require.NoError(t, err)
		require.NoError(t, os.Chown(paths[0], 0, 0))
		return paths[0]
	}
	for _, pattern := range []string{"clickhouse/data/store/*/*/all_*", "kafka/groups.log", "users.lock"} {
		path := damage(pattern)
		refusal := service().Fails()
		assert.Contains(t, refusal, path)
		assert.Contains(t, refusal, "sudo chown -R nobody "+f.path)
		asRoot(f, "sql", "SELECT 1").Succeeds()
		assert.Empty(t, filesOfRoot(t, f.path), "a command of root's mends the folder")
	}

	up := service()
	awaitReadiness(t, up, http.StatusOK)
	path := damage("clickhouse/data/store/*/*/deduplication_logs")
	awaitReadiness(t, up, http.StatusServiceUnavailable)
	require.NoError(t, os.Chown(path, serviceUser, serviceUser))
	awaitReadiness(t, up, http.StatusOK)

	p, scenario := f.open(), teststack.NewScenario(t, 10*time.Minute)
	p.Play("f", scenario)
	teststack.RequireTotals(t, scenario.Truth(), p.Query)
}
