package teststack

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// IBSim is a fabric that ibsim simulates and OpenSM has routed.
type IBSim struct {
	tb       testing.TB
	process  *Process
	console  io.Writer
	runner   string
	cache    string
	settings []string
}

// StartIBSim simulates the fabric in a dump file.
func StartIBSim(tb testing.TB, dump string) *IBSim {
	tb.Helper()
	s := StartUnroutedIBSim(tb, dump)
	s.Route()
	return s
}

// StartUnroutedIBSim simulates a fabric that no subnet manager has seen.
func StartUnroutedIBSim(tb testing.TB, dump string) *IBSim {
	tb.Helper()
	dir := tb.TempDir()
	s := &IBSim{tb: tb, cache: dir, runner: testfiles.Tool(tb, "ibsim-run"), settings: []string{"IBSIM_SOCKNAME=" + rand.Text(), "OSM_CACHE_DIR=" + dir, "OSM_TMP_DIR=" + dir}}
	// Its replies on the console must not wait in a buffer.
	s.process = Command(tb, testfiles.Tool(tb, "stdbuf"), "-o0", testfiles.Tool(tb, "ibsim"), "-N", "20000", "-S", "2000", "-P", "200000", "-s", dump).Setenv(s.settings...)
	var err error
	s.console, err = s.process.StdinPipe()
	require.NoError(tb, err)
	s.process.Launch().Await("sim> ")
	return s
}

// Route runs the subnet manager once.
func (s *IBSim) Route() {
	s.tb.Helper()
	s.Tool("opensm", "--once", "--log_file", testfiles.Write(s.tb, "opensm.log", "")).Succeeds()
}

// Cache returns the folder in which OpenSM keeps guid2mkey and its other files.
func (s *IBSim) Cache() string { return s.cache }

// RouteBeside runs the subnet manager once while a poller is held still. Under ibsim, OpenSM
// crashes if a query for PortExtendedSpeedsCounters reaches its port.
func (s *IBSim) RouteBeside(poller *Process) {
	s.tb.Helper()
	poller.Signal(syscall.SIGSTOP)
	defer poller.Signal(syscall.SIGCONT)
	s.Route()
}

// StartManager leaves a subnet manager running on a node, such as H-0c42a10300100150. No poller may ask that node.
func (s *IBSim) StartManager(node string, priority int) *Process {
	s.tb.Helper()
	log := testfiles.Write(s.tb, "opensm.log", "")
	return s.Tool("opensm", "--log_file", log, "--priority", fmt.Sprint(priority)).Setenv("SIM_HOST=" + node).Launch()
}

// Attach has a process see the simulated fabric. OpenSM has run once and is gone, so ibscope looks
// for a subnet manager only if it is given --watch-subnet-manager.
func (s *IBSim) Attach(p *Process) *Process {
	return p.Setenv(s.settings...).Setenv("IBSCOPE_WATCH_SUBNET_MANAGER=false").Under(s.runner)
}

// Tool prepares one of the InfiniBand tools.
func (s *IBSim) Tool(name string, args ...string) *Process {
	s.tb.Helper()
	return s.Attach(Command(s.tb, testfiles.Tool(s.tb, name), args...))
}

// Type gives the console a command, and waits for its next prompt.
func (s *IBSim) Type(command string) {
	s.tb.Helper()
	prompts := func() int { return strings.Count(s.process.Out.String(), "sim> ") }
	before := prompts()
	_, err := fmt.Fprintln(s.console, command)
	require.NoError(s.tb, err)
	Eventually(s.tb, "ibsim has done "+command, func() bool { return prompts() > before })
}
