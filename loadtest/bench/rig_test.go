// Package bench_test measures ibscope beside its peers, on Apache Kafka. "task bench" runs it.
package bench_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testfiles"
	"github.com/ibscope/ibscope/internal/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

var (
	repeats = flag.Int("repeats", 3, "how often to repeat each measurement")
	hold    = flag.Duration("hold", time.Minute, "how long a rate must be held")
)

const partitions, fabric = 8, "loadtest"

func TestMain(m *testing.M) { teststack.Main(m) }

// figures gathers repeated measurements.
type figures struct {
	names  []string
	values map[string][]float64
}

func (f *figures) add(name string, value float64) {
	if f.values == nil {
		f.values = map[string][]float64{}
	}
	if f.values[name] == nil {
		f.names = append(f.names, name)
	}
	f.values[name] = append(f.values[name], value)
}

func (f *figures) median(name string) float64 {
	return slices.Sorted(slices.Values(f.values[name]))[len(f.values[name])/2]
}

// print writes straight out, since a benchmark's log is cut at ten lines.
func (f *figures) print() {
	for _, name := range f.names {
		values := f.values[name]
		fmt.Printf("%-66s %10.4g  (%.4g to %.4g, of %d)\n", name, f.median(name), slices.Min(values), slices.Max(values), len(values))
	}
}

func cpuSeconds(tb testing.TB, pid int) float64 {
	tb.Helper()
	_, stat, _ := strings.Cut(testfiles.Read(tb, fmt.Sprintf("/proc/%d/stat", pid)), ") ")
	var user, system float64
	_, err := fmt.Sscan(strings.Join(strings.Fields(stat)[11:13], " "), &user, &system)
	require.NoError(tb, err)
	const ticksPerSecond = 100
	return (user + system) / ticksPerSecond
}

func newLoad(tb testing.TB, ports int, duration time.Duration) *load.Load {
	tb.Helper()
	made, err := load.New(load.Config{Ports: ports, Every: time.Second, Duration: duration})
	require.NoError(tb, err)
	return made
}

func startKafka(tb testing.TB) *teststack.Kafka {
	tb.Helper()
	return teststack.StartKafka(tb, teststack.KafkaConfig{Optimized: true})
}

// installation is a new topic and a new ClickHouse, with ibscope's defaults.
type installation struct {
	*teststack.Pipeline
	clickHouse *teststack.ClickHouse
}

func install(tb testing.TB, broker *teststack.Kafka) installation {
	tb.Helper()
	server := teststack.StartClickHouse(tb, "")
	return installation{teststack.Open(tb, broker.Settings, server.Settings).Migrate(partitions), server}
}

func (i installation) startReceiver() *teststack.Process {
	receiver := teststack.Ibscope(i.TB, "ingest", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--fabric", fabric).With(i.Flags("kafka")...).Launch()
	receiver.HTTPAddress()
	return receiver
}

func (i installation) startWorker() *teststack.Process {
	worker := teststack.Ibscope(i.TB, "worker", "--http=127.0.0.1:0").With(i.Flags("kafka", "clickhouse")...).Launch()
	worker.Await("joined the consumer group")
	return worker
}
