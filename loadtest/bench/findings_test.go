package bench_test

import (
	"flag"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/loops/findings"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

var quiet = flag.Duration("quiet", 24*time.Hour, "for how long the healthy fabric of the benchmark Findings runs")

// BenchmarkFindings runs the loop on a simulated Selene that is healthy for a day, and in which ten leaves then lose power.
// In the day it polls and takes a round every five minutes. The outage has the loop's own pace.
func BenchmarkFindings(b *testing.B) {
	const dayStep, outage = 5 * time.Minute, 6 * time.Minute
	dump, f := testfiles.Read(b, testfiles.Reference(b, "dumps/selene-compute-hdr.txt")), newFigures(b)
	selene, dies := teststack.Fabric(b, dump), teststack.HoursAgo(1)
	config := simulator.Config{
		Fabric: selene, Seed: 1, Start: dies.Add(-*quiet - outage), Poll: dayStep, Adaptive: true,
		Poller: &simulator.Poller{Fabric: fabric}, Physical: &simulator.Physical{Every: 5 * time.Minute, Registers: true},
	}
	i := install(b, startKafka(b), present)
	i.Load(fabric, dump, "", config.Start)
	worker := i.startWorker()
	loop, err := findings.New(findings.DefaultConfig(), i.Store, zap.NewNop(), nil)
	require.NoError(b, err)
	play := func(source *simulator.Simulator, from, until time.Time, step time.Duration, figure string) {
		for now := from.Add(step); !now.After(until); now = now.Add(step) {
			i.Send(fabric, source, now)
			i.AwaitStored()
			i.StopClock(now)
			// The rules look back 125 minutes, so only the last rounds are measured. The worker's settling, merges
			// and the simulator's garbage would count as the round's.
			isMeasured := now.After(dies.Add(-time.Hour))
			if isMeasured {
				worker.Signal(syscall.SIGSTOP)
				runtime.GC()
				i.awaitIdle()
			}
			spent := func() float64 { return cpuSeconds(b, i.clickHouse.PID()) + cpuSeconds(b, os.Getpid()) }
			before := spent()
			require.NoError(b, loop.Round(b.Context(), now))
			if isMeasured {
				f.add(figure, spent()-before)
				worker.Signal(syscall.SIGCONT)
			}
		}
	}
	play(simulator.New(config), config.Start.Add(dayStep), dies.Add(-outage), dayStep, "CPU s of a round, healthy")
	const noticesSQL = "SELECT JSONExtractRaw(notice, 'counts') FROM finding_rounds ARRAY JOIN notices AS notice ORDER BY number"
	require.Empty(b, i.Query(noticesSQL))
	require.Empty(b, i.Query("SELECT finding, name, evidence FROM finding_history WHERE finding != 'not_recorded'"))
	f.add("bytes of a round with no news", i.mergedBytes("finding_rounds")/i.number("SELECT count() FROM finding_rounds"))

	config.Start, config.Poll = dies.Add(-outage), time.Minute
	for _, node := range selene.Nodes {
		if node.Kind == topology.Switch && node.Tier == 1 && len(config.Faults.PowerOffs) < 10 {
			config.Faults.PowerOffs = append(config.Faults.PowerOffs, simulator.PowerOff{Node: node.GUID, From: dies})
		}
	}
	source := simulator.New(config)
	play(source, dies.Add(-time.Minute), dies.Add(outage), findings.DefaultConfig().Every, "CPU s of a round, ten leaves dead")
	told := strings.Split(i.Query(noticesSQL), "\n")
	require.Contains(b, told[0], "switch_down")
	require.LessOrEqual(b, len(told), 3)
	require.Equal(b, "switch_down\t10", i.Query("SELECT finding, count() FROM finding_history WHERE finding != 'not_recorded' GROUP BY finding"))
	f.add("notices for ten dead leaves", float64(len(told)))
}

// awaitIdle returns when ClickHouse has used next to no CPU for a moment.
func (i installation) awaitIdle() {
	teststack.Eventually(i.TB, "ClickHouse is idle", func() bool {
		before := cpuSeconds(i.TB, i.clickHouse.PID())
		time.Sleep(time.Second)
		return cpuSeconds(i.TB, i.clickHouse.PID())-before < 0.1
	})
}
