// Package bench_test measures ibscope beside its peers, on Apache Kafka. "task bench" runs it.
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

	"github.com/ibscope/ibscope/ingest"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/embedded/replay"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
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

// newFigures prints them when the benchmark ends: straight out, since its log is cut at ten lines.
func newFigures(tb testing.TB) *figures {
	f := &figures{values: map[string][]float64{}}
	tb.Cleanup(func() {
		for _, name := range f.names {
			values := f.values[name]
			fmt.Printf("%-76s %9.4g  (%.4g to %.4g, of %d)\n", name, f.median(name), slices.Min(values), slices.Max(values), len(values))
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

func (f *figures) median(name string) float64 {
	return slices.Sorted(slices.Values(f.values[name]))[len(f.values[name])/2]
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

// cpuSeconds returns a process's own time, on all its threads.
func cpuSeconds(tb testing.TB, pid int) float64 {
	tb.Helper()
	_, stat, _ := strings.Cut(testfiles.Read(tb, fmt.Sprintf("/proc/%d/stat", pid)), ") ")
	var user, system float64
	_, err := fmt.Sscan(strings.Join(strings.Fields(stat)[11:13], " "), &user, &system)
	require.NoError(tb, err)
	const ticksPerSecond = 100
	return (user + system) / ticksPerSecond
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

func startReceiver(p *teststack.Pipeline) *teststack.Process {
	receiver := teststack.Ibscope(p.TB, "ingest", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--fabric", fabric).With(p.Flags("kafka")...).Launch()
	receiver.HTTPAddress()
	return receiver
}

func (i installation) startWorker() *teststack.Process {
	worker := teststack.Ibscope(i.TB, "worker", "--http=127.0.0.1:0").With(i.Flags("kafka", "clickhouse")...).Launch()
	worker.Await("joined the consumer group")
	return worker
}

// fillTopic leaves a backlog in Kafka, which a Feeder will not do.
func (i installation) fillTopic(source *simulator.Simulator, until time.Time) {
	producer, batch := ingest.NewProducer(i.Kafka), &ingest.Batch{}
	flush := func() {
		require.Zero(i.TB, producer.Send(i.TB.Context(), batch, func(err error) { require.NoError(i.TB, err) }))
		batch = &ingest.Batch{}
	}
	var decoder sflow.Decoder
	var d schema.Datagram
	require.NoError(i.TB, source.Advance(until, func(sent simulator.Datagram) error {
		decoder.Decode(sent.Payload, sent.Agent, &d)
		if d.Fabric, d.ReceivedUnixMs = fabric, sent.Arrival.UnixMilli(); !batch.HasRoomFor(&d) {
			flush()
		}
		batch.Add(&d)
		return nil
	}))
	flush()
}

// awaitBacklog waits for as long as a slow machine needs.
func (i installation) awaitBacklog() {
	require.NoError(i.TB, replay.AwaitStored(i.TB.Context(), i.Kafka))
}

func (i installation) number(query string) float64 {
	return teststack.Numbers[float64](i.TB, i.Query(query))[""]
}

// settle waits until ClickHouse has stopped merging.
func (i installation) settle() {
	for quiet := 0; quiet < 3; time.Sleep(time.Second) {
		if quiet++; i.number("SELECT count() FROM system.merges") > 0 {
			quiet = 0
		}
	}
}
