package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

var ownRates = flag.String("rates", "100000,200000,250000,300000,350000,400000,500000", "the samples a second to try on ibscope, in rising order")

func rates(tb testing.TB, list string) (all []int) {
	tb.Helper()
	for text := range strings.SplitSeq(list, ",") {
		rate, err := strconv.Atoi(text)
		require.NoError(tb, err)
		all = append(all, rate)
	}
	return all
}

// wholePipeline sends as many ports as samples a second, from UDP to ClickHouse.
func wholePipeline(b *testing.B, broker *teststack.Kafka, ports int, f *figures) (held bool) {
	i, made := install(b, broker), newLoad(b, ports, *hold)
	receiver, worker := i.startReceiver(), i.startWorker()
	pids := map[string]int{"receiver": receiver.Process.Pid, "worker": worker.Process.Pid, "Kafka": broker.PID(), "ClickHouse": i.clickHouse.PID(), "sender": os.Getpid()}
	before := map[string]float64{}
	for name, pid := range pids {
		before[name] = cpuSeconds(b, pid)
	}
	result, err := made.Run(b.Context(), receiver.SFlowAddress(), i.Store, fabric, io.Discard)
	if !errors.Is(err, load.ErrSenderBehind) {
		require.NoError(b, err)
	}
	fmt.Printf("  %+v %v\n", result, err)
	at := fmt.Sprintf("at %.0f samples/s, ", made.Rate())
	for _, name := range []string{"sender", "receiver", "Kafka", "worker", "ClickHouse"} {
		f.add(at+name+" CPU, µs a sample, with set-up and checks", (cpuSeconds(b, pids[name])-before[name])*1e6/float64(made.Samples()))
	}
	f.add(at+"99th percentile of latency, s", result.P99Latency)
	f.add(at+"receiver's peak memory, MiB", teststack.MemoryMiB(b, pids["receiver"], "VmHWM"))
	f.add(at+"worker's peak memory, MiB", teststack.MemoryMiB(b, pids["worker"], "VmHWM"))
	receiver.Kill()
	worker.Kill()
	i.clickHouse.Kill()
	return result.Held
}

// highest climbs the rates until one is not held, then repeats the last that was, and steps down if a repeat fails.
func highest(rates []int, holds func(rate int) bool) int {
	held := 0
	for held < len(rates) && holds(rates[held]) {
		held++
	}
	for again := 1; held > 0 && again < *repeats; again++ {
		if !holds(rates[held-1]) {
			held, again = held-1, 0
		}
	}
	if held == 0 {
		return 0
	}
	return rates[held-1]
}

func BenchmarkPipeline(b *testing.B) {
	broker, f := startKafka(b), &figures{}
	defer f.print()
	tried := rates(b, *ownRates)
	best := highest(tried, func(rate int) bool { return wholePipeline(b, broker, rate, f) })
	for again := 1; again < *repeats && best != tried[0]; again++ {
		wholePipeline(b, broker, tried[0], f)
	}
	f.add("highest rate held from UDP into ClickHouse, thousand samples/s", newLoad(b, max(1, best), time.Minute).Rate()/1000*float64(min(1, best)))
}
