package teststack

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "ibscope")
	command := exec.CommandContext(context.Background(), "go", "build", fmt.Sprint("-race=", detectsRaces), "-ldflags=-w", "-o", path, "github.com/ibscope/ibscope/cmd/ibscope")
	if !detectsRaces {
		command.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// Binary returns the path of ibscope. It is built without cgo, unless the test runs under the race
// detector, which then watches it too.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := build()
	require.NoError(tb, err)
	return path
}

// Output is what a process has printed so far. It is safe for concurrent use.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Process is a child that ends with its test at the latest.
type Process struct {
	*exec.Cmd
	Out, Err Output
	tb       testing.TB
	exited   chan struct{}
}

// Command prepares any program, outside the checkout and with none of the user's settings.
func Command(tb testing.TB, program string, args ...string) *Process {
	tb.Helper()
	p := &Process{Cmd: exec.CommandContext(context.Background(), program, args...), tb: tb, exited: make(chan struct{})}
	p.Dir, p.Stdout, p.Stderr, p.WaitDelay = scratch, &p.Out, &p.Err, time.Second
	p.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "IBSCOPE_") && !strings.HasPrefix(v, "IBSCOPE_ENGINE=")
	})
	p.SysProcAttr = diesWithParent()
	return p
}

// Ibscope prepares an ibscope command.
func Ibscope(tb testing.TB, args ...string) *Process {
	tb.Helper()
	return Command(tb, Binary(tb), args...)
}

// With adds arguments.
func (p *Process) With(args ...string) *Process {
	p.Args = append(p.Args, args...)
	return p
}

// Under has another program, such as ibsim-run, start this one.
func (p *Process) Under(program string) *Process {
	p.Path, p.Args = program, append([]string{program}, p.Args...)
	return p
}

// Setenv adds variables, as NAME=value.
func (p *Process) Setenv(variables ...string) *Process {
	p.Env = append(p.Env, variables...)
	return p
}

// Launch starts the process.
func (p *Process) Launch() *Process {
	p.tb.Helper()
	require.NoError(p.tb, p.Start())
	go func() {
		_ = p.Wait() // Status has the outcome.
		close(p.exited)
	}()
	p.tb.Cleanup(func() {
		if running := !p.HasExited(); running && p.tb.Failed() {
			log := p.Err.String()
			p.tb.Logf("%s said:\n%s", p.Args[:2], log[max(0, len(log)-1200):])
		}
		p.Kill()
		// A process that is killed has no exit status to tell of a race with.
		if _, report, raced := strings.Cut(p.Err.String(), "WARNING: DATA RACE"); raced {
			p.tb.Errorf("%s has a data race:%s", p.Args[:2], report)
		}
	})
	return p
}

// HasExited does not wait.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Status starts the process if need be, waits for it, and returns its exit status.
func (p *Process) Status() int {
	p.tb.Helper()
	if p.Process == nil {
		p.Launch()
	}
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.tb.Fatalf("%v did not end", p.Args)
	}
	return p.ProcessState.ExitCode()
}

// Succeeds runs the process to its end, and returns its standard output without the last line end.
func (p *Process) Succeeds() string {
	p.tb.Helper()
	require.Zero(p.tb, p.Status(), "%v: %s%s", p.Args, &p.Out, &p.Err)
	return strings.TrimSuffix(p.Out.String(), "\n")
}

// Fails runs the process to its end, and returns all that it printed.
func (p *Process) Fails() string {
	p.tb.Helper()
	require.Positive(p.tb, p.Status(), "%v: %s%s", p.Args, &p.Out, &p.Err)
	require.NotContains(p.tb, p.Err.String(), "goroutine ")
	return p.Out.String() + p.Err.String()
}

// Signal sends a signal, unless the process has gone.
func (p *Process) Signal(signal syscall.Signal) { _ = p.Process.Signal(signal) }

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM, and requires a clean end.
func (p *Process) Stop() {
	p.tb.Helper()
	p.Signal(syscall.SIGTERM)
	p.Succeeds()
}

// Await waits until the process has printed a match, and returns the pattern's last group.
func (p *Process) Await(pattern string) string {
	p.tb.Helper()
	var match []string
	expression := regexp.MustCompile(pattern)
	Eventually(p.tb, "the process says "+pattern, func() bool {
		exited := p.HasExited()
		match = expression.FindStringSubmatch(p.Out.String() + p.Err.String())
		require.False(p.tb, exited && match == nil, "%v ended without %q: %s%s", p.Args, pattern, &p.Out, &p.Err)
		return match != nil
	})
	return match[len(match)-1]
}

// SFlowAddress returns where a receiver listens.
func (p *Process) SFlowAddress() string {
	return p.Await(`"listening for sFlow","address":"([^"]+)"`)
}

// HTTPAddress returns where a service has its metrics and probes.
func (p *Process) HTTPAddress() string {
	return p.Await(`"serving metrics and probes","address":"([^"]+)"`)
}

// Get asks a service for a path. The caller closes the body.
func (p *Process) Get(path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(p.tb.Context(), http.MethodGet, "http://"+p.HTTPAddress()+path, nil)
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(request)
}

// Gather scrapes a service, which makes it a prometheus.Gatherer.
func (p *Process) Gather() ([]*dto.MetricFamily, error) {
	response, err := p.Get("/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	return slices.Collect(maps.Values(families)), err
}

// MemoryMiB returns a field of a live process's status on Linux: VmHWM for its peak, or RssAnon.
func MemoryMiB(tb testing.TB, pid int, field string) float64 {
	tb.Helper()
	_, rest, found := strings.Cut(testfiles.Read(tb, fmt.Sprintf("/proc/%d/status", pid)), field+":")
	require.True(tb, found, field)
	var kib float64
	_, err := fmt.Sscan(rest, &kib)
	require.NoError(tb, err)
	return kib / 1024
}
