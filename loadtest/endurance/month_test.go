package endurance_test

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	day       = 24 * time.Hour
	monthDays = 30
	// The retention is short, so that the month has long to show that the disk is level.
	rawDays, minuteDays = 4, 7
	// logCapMiB is the broker's tail and one segment more, for each of two partitions, and the day that is sent ahead of the worker.
	logCapMiB = 2*(32+16) + 16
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

// host is one run of "up" on a folder.
type host struct {
	*teststack.Pipeline
	dir   string
	up    *teststack.Process
	leave func()
	pids  serverPIDs
}

type serverPIDs struct {
	Stack  int `json:"pid"`
	Engine int `json:"engine_pid"`
}

func startHost(b *testing.B, dir string) *host {
	b.Helper()
	h := &host{dir: dir}
	h.up = teststack.Ibscope(b, "up", "--data", dir, "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--ui-listen=off", "--batch-wait=200ms", "--checkpoint-every=1s").Launch()
	h.up.Await("joined the consumer group")
	h.Pipeline, h.leave = teststack.JoinFolder(b, dir)
	b.Cleanup(func() { h.up.Kill(); h.leave() })
	var err error
	h.pids, err = embedded.ReadJSON[serverPIDs](filepath.Join(dir, "endpoints.json"))
	require.NoError(b, err)
	return h
}

// end stops the host cleanly, or as kill -9 of all its processes does.
func (h *host) end(crash bool) {
	assert.Zero(h.TB, teststack.Metric(h.TB, h.up, "ibscope_worker_incidents_total", "offsets_lost"))
	assert.Zero(h.TB, teststack.Metric(h.TB, h.up, "ibscope_worker_incidents_total", "log_replaced"))
	if crash {
		require.NoError(h.TB, syscall.Kill(h.pids.Engine, syscall.SIGKILL))
		_ = syscall.Kill(h.pids.Stack, syscall.SIGKILL) // It may have seen the engine go.
		h.up.Kill()
	} else {
		h.up.Stop()
	}
	h.leave()
}

// notePeaks raises each figure to what it is now, in MiB.
func (h *host) notePeaks(peaks map[string]float64) {
	for name, size := range map[string]float64{
		"up":     teststack.MemoryMiB(h.TB, h.up.Process.Pid, "RssAnon"),
		"broker": teststack.MemoryMiB(h.TB, h.pids.Stack, "VmHWM"), // A start after a crash is its peak.
		"engine": teststack.MemoryMiB(h.TB, h.pids.Engine, "RssAnon"),
		"log":    folderMiB(filepath.Join(h.dir, "kafka")),
	} {
		peaks[name] = max(peaks[name], math.Round(size))
	}
}

// age stands in for the calendar, which ClickHouse's TTL follows and a test cannot move. It sets the
// retention so that today's cut falls where the simulated day's would, and waits for the old days to go.
func (h *host) age(today time.Time) {
	behind := uint32(time.Since(today) / day)
	_, err := h.Store.Migrate(h.TB.Context(), schema.Cluster{}, store.Retention{RawDays: behind + rawDays, MinuteDays: behind + minuteDays})
	require.NoError(h.TB, err)
	for table, days := range map[string]time.Duration{"node_polls": rawDays, "rollup_minutes": minuteDays} {
		teststack.Eventually(h.TB, "old days have left "+table, func() bool {
			return h.Query(fmt.Sprintf("SELECT count() FROM %s WHERE time < toDateTime(%d)", table, today.Add(-days*day).Unix())) == "0"
		})
	}
}

// BenchmarkMonth puts a month into the broker of "up". It is stopped or killed in turn every third day, with a backlog.
func BenchmarkMonth(b *testing.B) {
	for b.Loop() {
		dump, start := teststack.SmallTree.Dump(), time.Now().Truncate(day).Add(-monthDays*day)
		config := simulator.Config{Fabric: teststack.Fabric(b, dump), Start: start, Poll: 20 * time.Second, TrafficFrom: start.Add(2 * time.Hour), TrafficUntil: start.Add(monthDays*day - 2*time.Hour)}
		fabric, h := simulator.New(config), startHost(b, b.TempDir())
		h.Load("f", dump, fabric.AgentMap(), start)
		var peaks [monthDays]map[string]float64
		for i := range peaks {
			today := start.Add(time.Duration(i) * day)
			peaks[i] = map[string]float64{}
			h.age(today)
			// A longer step would have Send wait for the worker, which takes most of the time.
			const step = 20 * time.Minute
			for sent := step; sent <= day; sent += step {
				h.Send("f", fabric, today.Add(sent))
				if i%3 == 0 && sent == day/2 {
					h.end(i%2 == 1)
					h = startHost(b, h.dir)
				}
				h.notePeaks(peaks[i])
			}
			h.AwaitStored()
			h.Settle() // A day passes here in less time than a worker waits before it settles an hour.
			h.notePeaks(peaks[i])
			peaks[i]["tables"] = float64(teststack.Numbers[uint64](b, h.Query("SELECT 'all', intDiv(sum(bytes_on_disk), 1048576) FROM system.parts WHERE active"))["all"])
			fmt.Printf("day %d: MiB %v\n", i+1, peaks[i]) // A benchmark's own log is cut after ten lines.
			assert.Less(b, peaks[i]["log"], float64(logCapMiB))
		}
		// Both stretches have the retention in force, and both kinds of restart.
		for name := range peaks[0] {
			early, late := highest(peaks[10:20], name), highest(peaks[20:], name)
			b.ReportMetric(early, name+"-days-11-20-MiB")
			b.ReportMetric(late, name+"-days-21-30-MiB")
			assert.Less(b, late, 1.3*early, name)
		}

		// Merged parts stay on disk for a minute, which here is many days. So the folder is judged once they have gone.
		const reserveMiB, restMiB = 32, 16
		teststack.Eventually(b, "the folder holds no more than the tables, the log and the reserve", func() bool {
			time.Sleep(time.Second)
			return folderMiB(h.dir) < peaks[monthDays-1]["tables"]+folderMiB(filepath.Join(h.dir, "kafka"))+reserveMiB+restMiB
		})
		b.ReportMetric(math.Round(folderMiB(h.dir)), "folder-MiB")

		// Only the hours reach back over the whole month.
		teststack.RequireSame(b, teststack.Truth(fabric, config.Fabric, start, config.TrafficUntil),
			teststack.Numbers[uint64](b, h.Query("SELECT src_guid, src_port, sum(bytes) FROM link_usage_hourly GROUP BY ALL")), "hours")
		h.backUp(b)
		h.end(false)
	}
}

func highest(days []map[string]float64, name string) (peak float64) {
	for _, figures := range days {
		peak = max(peak, figures[name])
	}
	return peak
}

// backUp measures a backup, and the longest that a query had to wait meanwhile.
func (h *host) backUp(b *testing.B) {
	b.Helper()
	file, began := filepath.Join(b.TempDir(), "backup"), time.Now()
	backup := teststack.Ibscope(b, "backup", "--data", h.dir, file).Launch()
	var longest time.Duration
	for !backup.HasExited() {
		asked := time.Now()
		h.Query("SELECT 1")
		longest = max(longest, time.Since(asked))
		time.Sleep(10 * time.Millisecond)
	}
	backup.Succeeds()
	info, err := os.Stat(file)
	require.NoError(b, err)
	b.ReportMetric(float64(info.Size()>>20), "backup-MiB")
	b.ReportMetric(time.Since(began).Seconds(), "backup-s")
	b.ReportMetric(longest.Seconds(), "backup-pause-s")
}
