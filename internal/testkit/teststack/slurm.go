package teststack

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

//go:embed slurm.sh
var slurmScript []byte

// Slurm is a real cluster named lab, with accounting and the nodes cn1 to cn4. It has a network of its own.
type Slurm struct {
	tb testing.TB
	// Wrapper runs the command in its arguments against the cluster.
	Wrapper string
}

// StartSlurm starts a cluster that ends with the test.
func StartSlurm(tb testing.TB) *Slurm {
	tb.Helper()
	for _, tool := range []string{"slurmctld", "slurmd", "slurmdbd", "sacct", "munged", "mariadbd", "unshare", "nsenter", "ip"} {
		testfiles.Tool(tb, tool)
	}
	if os.Geteuid() != 0 && Command(tb, testfiles.Tool(tb, "sudo"), "-n", "true").Status() != 0 {
		testfiles.Missing(tb, "root, or sudo without a password, to run Slurm")
	}
	// A socket's path must be short, and another user's job must reach its script. Neither holds in tb.TempDir.
	dir, err := os.MkdirTemp("/tmp", "ibscope-slurm")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(tb, os.Chmod(dir, 0o755))
	s := &Slurm{tb: tb, Wrapper: filepath.Join(dir, "slurm.sh")}
	require.NoError(tb, os.WriteFile(s.Wrapper, slurmScript, 0o700))
	// Through bash, since Linux may refuse to execute a file that was written a moment ago.
	servers := Command(tb, "bash", s.Wrapper, "serve")
	input, err := servers.StdinPipe()
	require.NoError(tb, err)
	servers.Launch()
	tb.Cleanup(func() {
		_ = input.Close()
		servers.Status()
	})
	servers.Await("Slurm is ready")
	return s
}

// Run runs one of Slurm's commands, and returns what it prints.
func (s *Slurm) Run(command ...string) string {
	s.tb.Helper()
	return Command(s.tb, s.Wrapper, command...).Succeeds()
}

// Submit queues a job that runs until it is cancelled, and returns its id.
func (s *Slurm) Submit(options ...string) string {
	s.tb.Helper()
	command := append([]string{"sbatch", "--parsable", "--output=/dev/null", "--chdir=/"}, options...)
	id, _, _ := strings.Cut(s.Run(append(command, "--wrap=exec sleep 1h")...), ";")
	return id
}
