package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

var ownRates = flag.String("rates", "58000,70000,76000,85000,100000,115000,130000,160000,200000,230000,260000,290000", "the samples a second to try on ibscope, in rising order")

// wholePipeline sends a load from UDP to ClickHouse.
func wholePipeline(b *testing.B, broker *teststack.Kafka, made *load.Load, f *figures) (held bool) {
	i := install(b, broker)
	defer i.clickHouse.Kill()
	receiver, worker := startReceiver(i.Pipeline), i.startWorker()
	defer receiver.Kill()
	defer worker.Kill()
	require.NoError(b, made.Prepare(b.Context(), i.Store, fabric))
	pids := map[string]int{"receiver": receiver.Process.Pid, "worker": worker.Process.Pid, "Kafka": broker.PID(), "ClickHouse": i.clickHouse.PID(), "sender": os.Getpid()}
	spent := map[string]float64{}
	for name, pid := range pids {
		spent[name] = -cpuSeconds(b, pid)
	}
	result, err := made.Run(b.Context(), receiver.SFlowAddress(), i.Store, fabric)
	if errors.Is(err, load.ErrSenderBehind) {
		fmt.Println(made.Rate(), "samples a second:", err)
		return false
	}
	require.NoError(b, err)
	at := fmt.Sprintf("at %.0f samples/s, ", made.Rate())
	for _, name := range slices.Sorted(maps.Keys(pids)) {
		f.add(at+name+" CPU, µs a sample", (spent[name]+cpuSeconds(b, pids[name]))*1e6/float64(made.Samples()))
	}
	require.NoError(b, made.Judge(b.Context(), i.Store, &result))
	require.NoError(b, result.Write(os.Stdout))
	f.add(at+"median latency, s", result.MedianLatency)
	f.add(at+"99th percentile of latency, s", result.P99Latency)
	f.add(at+"receiver's peak memory, MiB", teststack.MemoryMiB(b, pids["receiver"], "VmHWM"))
	f.add(at+"worker's peak memory, MiB", teststack.MemoryMiB(b, pids["worker"], "VmHWM"))
	return result.Held
}

// highest returns the samples a second of the highest load that holds in every repeat, or 0.
// It climbs until one fails, and then steps down for as long as a repeat does.
func highest(b *testing.B, list string, holds func(*load.Load) bool) float64 {
	var made *load.Load
	rates := strings.Split(list, ",")
	recorded := -1
	try := func(step int) bool {
		if step != recorded {
			ports, err := strconv.Atoi(rates[step])
			require.NoError(b, err)
			made, recorded = newLoad(b, ports, time.Second, *hold), step
			made.Record()
		}
		return holds(made)
	}
	step := -1
	for step+1 < len(rates) && try(step+1) {
		step++
	}
	for held := 1; step >= 0 && held < *repeats; held++ {
		if !try(step) {
			step, held = step-1, -1
		}
	}
	if step < 0 {
		fmt.Println(b.Name(), "held none of these rates:", list)
		return 0
	}
	ports, _ := strconv.Atoi(rates[step])
	return newLoad(b, ports, time.Second, *hold).Rate()
}

// BenchmarkSteady is 100,000 ports, each polled every second.
func BenchmarkSteady(b *testing.B) {
	broker, f, made := startKafka(b), newFigures(b), newLoad(b, 100_000, time.Second, *hold)
	made.Record()
	for range *repeats {
		require.True(b, wholePipeline(b, broker, made, f))
	}
}

func BenchmarkHighestRate(b *testing.B) {
	broker, f := startKafka(b), newFigures(b)
	for _, peer := range peers {
		b.Run(peer.name, func(b *testing.B) {
			best := highest(b, *peerRates, func(made *load.Load) bool { return intoKafka(b, broker, peer, made).held })
			f.add(peer.name+" from UDP into Kafka, thousand samples/s", best/1000)
		})
	}
	b.Run("ibscope", func(b *testing.B) {
		best := highest(b, *ownRates, func(made *load.Load) bool { return wholePipeline(b, broker, made, f) })
		f.add("ibscope from UDP into ClickHouse, thousand samples/s", best/1000)
	})
}
