// Package bench_test measures ibscope beside its release and its peers, on Apache Kafka. "task bench" runs it.
package bench_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

var repeats = flag.Int("repeats", 3, "how often to repeat each measurement")

// queryRepeats is never under three, since a query takes little time beside the filling of its tables.
func queryRepeats() int { return max(3, *repeats) }

const partitions, fabric = 8, "loadtest"

func TestMain(m *testing.M) { teststack.Main(m) }

// figures gathers repeated measurements.
type figures struct {
	names  []string
	values map[string][]float64
	ratios []string
}

// newFigures prints them when the benchmark ends: straight out, since its log is cut at ten lines.
func newFigures(tb testing.TB) *figures {
	f := &figures{values: map[string][]float64{}}
	tb.Cleanup(func() {
		for _, name := range f.names {
			values := f.values[name]
			fmt.Printf("%-76s %9.4g  (%.4g to %.4g, of %d)\n", name, f.median(name), slices.Min(values), slices.Max(values), len(values))
		}
		for _, line := range f.ratios {
			fmt.Println(line)
		}
	})
	return f
}

func (f *figures) add(name string, value float64) {
	if f.values[name] == nil {
		f.names = append(f.names, name)
	}
	f.values[name] = append(f.values[name], value)
}

func (f *figures) forget() { f.names, f.values = nil, map[string][]float64{} }

func (f *figures) median(name string) float64 {
	return slices.Sorted(slices.Values(f.values[name]))[len(f.values[name])/2]
}

// target is what a ratio should be. The zero value is for a ratio that has none.
type target struct{ atLeast, atMost float64 }

func (t target) verdict(ratio float64) string {
	outcome := map[bool]string{true: "met", false: "MISSED"}
	switch {
	case t.atLeast > 0:
		return fmt.Sprintf("target at least %.3g: %s", t.atLeast, outcome[ratio >= t.atLeast])
	case t.atMost > 0:
		return fmt.Sprintf("target at most %.3g: %s", t.atMost, outcome[ratio <= t.atMost])
	}
	return ""
}

// addRatio divides one figure's median by another's, unless -bench left one of them out.
func (f *figures) addRatio(name, dividend, divisor string, wanted target) {
	if f.values[dividend] != nil && f.values[divisor] != nil {
		ratio := f.median(dividend) / f.median(divisor)
		f.ratios = append(f.ratios, fmt.Sprintf("%-76s %9.3g  %s", name, ratio, wanted.verdict(ratio)))
	}
}

// compareBuilds adds the ratio of a measure that was added for each build, under build.label.
func (f *figures) compareBuilds(measure string, wanted target) {
	f.addRatio("present over released, "+measure, present.label(measure), released.label(measure), wanted)
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

// cpuSeconds returns a process's own time, on all its threads, by the clock that Linux keeps for each process.
func cpuSeconds(tb testing.TB, pid int) float64 {
	tb.Helper()
	const schedulersCount = 2
	var spent unix.Timespec
	require.NoError(tb, unix.ClockGettime(int32(^pid<<3|schedulersCount), &spent))
	return time.Duration(spent.Nano()).Seconds()
}

// family returns a process and its children.
func family(pid int) []int {
	pids := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			number, _ := strconv.Atoi(child)
			pids = append(pids, number)
		}
	}
	return pids
}

func newLoad(tb testing.TB, ports int, every, duration time.Duration) *load.Load {
	tb.Helper()
	made, err := load.New(load.Config{Ports: ports, Every: every, Duration: duration})
	require.NoError(tb, err)
	return made
}
