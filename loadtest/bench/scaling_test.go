package bench_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// BenchmarkTenTimes compares 10 pods with 100, in which every switch and every host is an agent.
func BenchmarkTenTimes(b *testing.B) {
	const polls = 12
	broker, f := startKafka(b), newFigures(b)
	measures := []string{"reading the dump, s", "reading the dump, MiB allocated", "storing 12 polls, s", "storing 12 polls, worker's CPU in s", "storing 12 polls, worker's peak MiB"}
	for _, pods := range []int{10, 100} {
		dump := simulator.FatTree{Leaves: 42, Spines: 14, HostsPerLeaf: 14, Cables: 2, Rate: "4xHDR", MorePods: pods - 1}.Dump()
		config := simulator.Config{Seed: 1, Start: teststack.HoursAgo(1), Poll: time.Second, Restless: true}
		for range *repeats {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			reading := seconds(func() { config.Fabric = teststack.Fabric(b, dump) })
			runtime.ReadMemStats(&after)

			i, source := install(b, broker, present), simulator.New(config)
			i.Load(fabric, dump, source.AgentMap(), config.Start)
			i.fillTopic(source, config.Start.Add(polls*config.Poll))
			worker := i.startWorker()
			storing := seconds(i.awaitBacklog)
			require.EqualValues(b, (polls-1)*2*len(config.Fabric.Links), i.number("SELECT count() FROM port_samples WHERE peer_guid != ''"))
			for m, value := range []float64{
				reading, float64(after.TotalAlloc-before.TotalAlloc) / (1 << 20),
				storing, cpuSeconds(b, worker.Process.Pid), teststack.MemoryMiB(b, worker.Process.Pid, "VmHWM"),
			} {
				f.add(fmt.Sprintf("%d pods, %s", pods, measures[m]), value)
			}
			worker.Kill()
			i.clickHouse.Kill()
		}
		fmt.Printf("%d pods have %d ports, %d agents and %d bytes of dump\n", pods, 2*len(config.Fabric.Links), len(config.Fabric.Nodes), len(dump))
	}
	for _, measure := range measures {
		f.add("the ratio: "+measure, f.median("100 pods, "+measure)/f.median("10 pods, "+measure))
	}
}
