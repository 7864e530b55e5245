package bench_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink"
	"github.com/ibscope/ibscope/sink/store"
)

// readyRows returns a worker's batches for all that is in the topic, oldest first.
func (i installation) readyRows() (all []*schema.Rows) {
	ctx, batchRows := i.TB.Context(), sink.DefaultConfig().BatchRows
	snapshot, err := i.Store.Snapshot(ctx, 1)
	require.NoError(i.TB, err)
	mapper, history := enrich.NewMapper(snapshot), enrich.NewHistory([]enrich.SnapshotRef{{ID: 1, Fabric: fabric}})
	progress, err := i.Kafka.Progress(ctx)
	require.NoError(i.TB, err)
	for partition, p := range progress {
		var batch counters.Batch
		var rollup enrich.Rollup
		var d schema.Datagram
		tracker := counters.NewTracker(counters.DefaultSettings())
		require.NoError(i.TB, i.Kafka.Reader(partition).Read(ctx, 0, p.End, func(m clients.Message) {
			require.NoError(i.TB, d.ReadValue(m.Value))
			if tracker.Observe(&d, &batch); batch.Len() >= batchRows || m.Offset == p.End-1 {
				rows, err := new(enrich.RowBuilder).Build(&batch, history, func(uint32) (*enrich.Mapper, error) { return mapper, nil })
				require.NoError(i.TB, err)
				if rollup.Add(rows.Samples); rollup.Len() > max(batchRows, 4*tracker.Ports()) || m.Offset == p.End-1 {
					rollup.Fill(rows)
					rollup.Reset()
				}
				all = append(all, rows)
				batch.Reset()
			}
		}))
	}
	slices.SortStableFunc(all, func(a, b *schema.Rows) int { return cmp.Compare(a.Samples[0].EndMs, b.Samples[0].EndMs) })
	return all
}

func (i installation) insertBare(batches []*schema.Rows) {
	var inserts errgroup.Group
	inserts.SetLimit(3)
	for _, rows := range batches {
		inserts.Go(func() error {
			return i.Store.Ledger("bare", 0).InsertRows(i.TB.Context(), store.Plan{Token: rand.Uint64()}, rows)
		})
	}
	require.NoError(i.TB, inserts.Wait())
}

// BenchmarkDrain is a backlog of four minutes of 100,000 ports, and the same rows with nothing to do but insert them.
func BenchmarkDrain(b *testing.B) {
	broker, f, made := startKafka(b), newFigures(b), newLoad(b, 100_000, time.Second, 4*time.Minute)
	backlog := install(b, broker)
	require.NoError(b, made.Prepare(b.Context(), backlog.Store, fabric))
	start := teststack.HoursAgo(1)
	backlog.fillTopic(made.Begin(start), start.Add(made.Duration))
	batches := backlog.readyRows()
	backlog.clickHouse.Kill()

	rate := func(name string, work func(installation) (seconds float64)) float64 {
		i := install(b, broker)
		defer i.clickHouse.Kill()
		i.KafkaSettings.Topic = backlog.Kafka.Topic
		var err error
		i.Kafka, err = i.KafkaSettings.Open()
		require.NoError(b, err)
		require.NoError(b, made.Prepare(b.Context(), i.Store, fabric))
		made.Begin(start)
		rate := float64(made.Samples()) / work(i)
		missing, wrong, err := made.Compare(b.Context(), i.Store, fabric)
		require.NoError(b, err)
		require.Equal(b, []int{0, 0}, []int{int(missing), wrong})
		f.add(name+", thousand samples/s", rate/1000)
		return rate
	}
	for range *repeats {
		bare := rate("bare inserts", func(i installation) float64 { return seconds(func() { i.insertBare(batches) }) })
		drained := rate("a worker with a backlog", func(i installation) float64 {
			worker := i.startWorker()
			defer worker.Kill()
			took := seconds(i.awaitBacklog)
			f.add("that worker's peak memory, MiB", teststack.MemoryMiB(b, worker.Process.Pid, "VmHWM"))
			f.add("that worker's CPU, µs a sample", cpuSeconds(b, worker.Process.Pid)*1e6/float64(made.Samples()))
			f.add("ClickHouse's CPU, µs a sample", cpuSeconds(b, i.clickHouse.PID())*1e6/float64(made.Samples()))
			return took
		})
		f.add("the worker's share of the bare rate, %", 100*drained/bare)
	}
}
