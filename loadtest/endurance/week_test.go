package endurance_test

import (
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/sink/store"
)

func folderMiB(dir string) (size float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // Files come and go while the servers run.
		}
		if info, err := entry.Info(); err == nil {
			size += float64(info.Size()) / (1 << 20)
		}
		return nil
	})
	return size
}

// BenchmarkWeek puts a week into the broker of a running "up", hour by hour.
func BenchmarkWeek(b *testing.B) {
	for b.Loop() {
		dir := b.TempDir()
		up := teststack.Ibscope(b, "up", "--data", dir, "--listen=127.0.0.1:0", "--http=off", "--batch-wait=200ms", "--checkpoint-every=1s").Launch()
		up.Await("joined the consumer group")
		stack, err := embedded.Join(b.Context(), embedded.Options{Dir: dir})
		require.NoError(b, err)
		p := &teststack.Pipeline{TB: b}
		p.Kafka, err = stack.Kafka.Open()
		require.NoError(b, err)
		p.Store, err = store.Open(stack.ClickHouse)
		require.NoError(b, err)
		pids, err := embedded.ReadJSON[struct {
			Stack  int `json:"pid"`
			Engine int `json:"engine_pid"`
		}](filepath.Join(dir, "endpoints.json"))
		require.NoError(b, err)

		dump, start := simulator.FatTree{Leaves: 8, Spines: 4, HostsPerLeaf: 16, Cables: 2, Rate: "4xHDR"}.Dump(), teststack.HoursAgo(7*24)
		config := simulator.Config{Fabric: teststack.Fabric(b, dump), Start: start, Poll: 20 * time.Second, TrafficFrom: start.Add(2 * time.Hour), TrafficUntil: start.Add(166 * time.Hour)}
		fabric := simulator.New(config)
		p.Load("f", dump, fabric.AgentMap(), start)
		var days [7]map[string]float64
		for day := range days {
			days[day] = map[string]float64{}
			for hour := range 24 {
				p.Send("f", fabric, start.Add(time.Duration(24*day+hour+1)*time.Hour))
				p.AwaitStored()
				for name, size := range map[string]float64{
					"up": teststack.MemoryMiB(b, up.Process.Pid, "RssAnon"), "broker": teststack.MemoryMiB(b, pids.Stack, "RssAnon"),
					"engine": teststack.MemoryMiB(b, pids.Engine, "RssAnon"), "broker's disk": folderMiB(filepath.Join(dir, "kafka")),
				} {
					days[day][name] = max(days[day][name], math.Round(size))
				}
			}
			b.Logf("day %d: peak MiB %v, tables %s MiB", day+1, days[day], p.Query("SELECT round(sum(bytes_on_disk) / 1048576) FROM system.parts WHERE active"))
		}
		for name, last := range days[6] {
			assert.Less(b, last, 1.3*max(days[2][name], days[3][name]), name)
		}
		teststack.RequireTotals(b, teststack.Truth(fabric, config.Fabric, start, config.TrafficUntil), p.Query)
		p.Kafka.Close()
		require.NoError(b, errors.Join(p.Store.Close(), stack.Close()))
		up.Stop()
	}
}
