package deploy_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	process := teststack.Command(t, testfiles.Tool(t, program), args...)
	process.Dir = dir
	return process.Succeeds()
}

// requireDemoRuns runs it as nobody, if we are root, in a home of its own.
func requireDemoRuns(t *testing.T, binary, home, engine string) {
	t.Helper()
	require.NoError(t, os.Mkdir(home, 0o755))
	demo := teststack.Command(t, binary, "demo", "--once", "--healthy").Setenv("HOME="+home, "XDG_CACHE_HOME=", "IBSCOPE_ENGINE="+engine)
	if demo.Dir = home; os.Geteuid() == 0 {
		const nobody = 65534
		require.NoError(t, os.Chown(home, nobody, nobody))
		demo.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	assert.Contains(t, demo.Succeeds(), "Two jobs contend")
	assert.Contains(t, run(t, "/", binary, "version"), "ibscope 1.2.3 ")
}

func TestARelease(t *testing.T) {
	testfiles.Tool(t, "nfpm")
	testfiles.Tool(t, "helm")
	dir, err := os.MkdirTemp("", "ibscope-release")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	release := teststack.Command(t, testfiles.Root(t, "deploy/package/release.sh")).Setenv("VERSION=v1.2.3", "DIST="+dir, "ARCHES="+runtime.GOARCH, "IMAGE=registry.example.org/hpc/ibscope")
	require.NoError(t, release.Run(), &release.Err) // A first build takes longer than a test's patience.
	assert.Equal(t, 4, strings.Count(run(t, dir, "sha256sum", "--check", "SHA256SUMS"), ": OK"))
	name, engine := "ibscope_1.2.3_linux_"+runtime.GOARCH, filepath.Join(dir, filepath.Base(teststack.EngineProgram(t)))
	if os.Link(teststack.EngineProgram(t), engine) != nil {
		run(t, dir, "cp", teststack.EngineProgram(t), engine)
	}
	require.NoError(t, os.Chmod(engine, 0o755))
	chart := helm(t, "template", filepath.Join(dir, "ibscope-1.2.3.tgz"), everything).Succeeds()
	assert.Contains(t, chart, "ibscope-fabric.json")
	assert.Contains(t, chart, `image: "registry.example.org/hpc/ibscope:1.2.3"`)
	t.Run("rpm", func(t *testing.T) {
		assert.Contains(t, run(t, dir, "rpm", "-qlp", name+".rpm"), "/usr/lib/systemd/system/ibscope.service")
	})

	run(t, dir, "tar", "-xzf", name+".tar.gz")
	requireDemoRuns(t, filepath.Join(dir, name, "ibscope"), filepath.Join(dir, "archive"), engine)

	t.Run("installed", func(t *testing.T) {
		if os.Getenv("IBSCOPE_TEST_INSTALL") == "" {
			testfiles.Missing(t, "leave to install a package on this machine, which IBSCOPE_TEST_INSTALL=1 gives")
		}
		dpkg := []string{"dpkg"}
		if os.Geteuid() != 0 {
			dpkg = []string{"sudo", "dpkg"}
		}
		run(t, dir, dpkg[0], append(dpkg[1:], "--install", name+".deb")...)
		defer run(t, dir, dpkg[0], append(dpkg[1:], "--purge", "ibscope")...)
		requireDemoRuns(t, "/usr/bin/ibscope", filepath.Join(dir, "package"), engine)
		verify := teststack.Command(t, testfiles.Tool(t, "systemd-analyze"), "verify", "ibscope.service", "ibscope-jobs.service", "ibscope-watch.service", "ibscope-host.service", "ibscope@worker.service")
		verify.Succeeds()
		assert.NotContains(t, verify.Err.String(), "ibscope")
	})
}

func TestTheWorkflows(t *testing.T) {
	assert.Empty(t, run(t, testfiles.Root(t, ""), "actionlint", ".github/workflows/ci.yaml", ".github/workflows/release.yaml"))
}
