package bench_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

var steadyHold = flag.Duration("steady", 20*time.Minute, "how long each of Steady's runs lasts; ClickHouse's larger merges come only after some minutes")

// Steady's measures.
const (
	receiverCPU      = "receiver's CPU, µs a sample"
	kafkaCPU         = "Kafka's CPU, µs a sample"
	workerCPU        = "worker's CPU, µs a sample"
	clickHouseCPU    = "ClickHouse's CPU, µs a sample"
	allCPU           = "all stages' CPU, µs a sample"
	senderCPU        = "sender's CPU, µs a sample"
	kafkaBytes       = "Kafka's bytes a sample"
	medianLatency    = "median latency, s"
	p99Latency       = "99th percentile of latency, s"
	receiverMemory   = "receiver's peak memory, MiB"
	workerMemory     = "worker's peak memory, MiB"
	clickHouseMemory = "ClickHouse's peak memory, MiB"
)

var steadyTargets = []struct {
	measure string
	atMost  float64
}{
	{receiverCPU, 0}, {kafkaCPU, 0}, {workerCPU, 0}, {clickHouseCPU, 1. / 3}, {allCPU, 0.5}, {senderCPU, 0}, {kafkaBytes, 0},
	{medianLatency, 1}, {p99Latency, 1}, {receiverMemory, 1}, {workerMemory, 1}, {clickHouseMemory, 1},
}

// pipeline is an installation whose receiver and worker are running.
type pipeline struct {
	installation
	broker           *teststack.Kafka
	receiver, worker *teststack.Process
}

func startPipeline(b *testing.B, broker *teststack.Kafka, of build, made *load.Load) pipeline {
	i := install(b, broker, of)
	i.loadTopology(made.Files())
	return pipeline{i, broker, of.startReceiver(i.Pipeline), i.startWorker()}
}

// spentSince returns the seconds of CPU that each process has had since an earlier result, or since its start.
func (p pipeline) spentSince(earlier map[string]float64) map[string]float64 {
	spent := map[string]float64{
		receiverCPU: cpuSeconds(p.TB, p.receiver.Process.Pid), kafkaCPU: brokerSeconds(p.TB, p.broker),
		workerCPU: cpuSeconds(p.TB, p.worker.Process.Pid), clickHouseCPU: cpuSeconds(p.TB, p.clickHouse.PID()),
		senderCPU: cpuSeconds(p.TB, os.Getpid()),
	}
	spent[allCPU] = spent[receiverCPU] + spent[kafkaCPU] + spent[workerCPU] + spent[clickHouseCPU]
	for measure := range spent {
		spent[measure] -= earlier[measure]
	}
	return spent
}

// holdSteadily takes the latency from the first sixth of a run, or its first 30 s. It takes the CPU from the rest, which
// has no queries for the latency, and lasts until ClickHouse has finished the merges that the run began.
func (p pipeline) holdSteadily(made *load.Load) map[string]float64 {
	ctx, collector := p.TB.Context(), p.receiver.SFlowAddress()
	made.BeginSoon()
	var sending errgroup.Group
	sending.Go(func() error {
		_, err := made.Send(ctx, collector)
		return err
	})
	result, err := made.Watch(ctx, p.Store, fabric, max(made.Duration/6, 30*time.Second))
	require.NoError(p.TB, err)

	before := p.spentSince(nil)
	unwatched := seconds(func() { require.NoError(p.TB, sending.Wait()) })
	require.Greater(p.TB, unwatched, made.Duration.Seconds()/4, "too little of the run is left to take the CPU from")
	p.awaitBacklog()
	p.settle()
	measured := p.spentSince(before)
	for measure := range measured {
		measured[measure] *= 1e6 / (unwatched * made.Rate())
	}
	measured[kafkaBytes] = float64(p.broker.Bytes(p.Kafka.Topic)) / float64(made.Samples())
	measured[medianLatency], measured[p99Latency] = result.MedianLatency, result.P99Latency
	// The check's queries would add to ClickHouse's peak.
	for measure, pid := range map[string]int{receiverMemory: p.receiver.Process.Pid, workerMemory: p.worker.Process.Pid, clickHouseMemory: p.clickHouse.PID()} {
		measured[measure] = teststack.MemoryMiB(p.TB, pid, "VmHWM")
	}
	require.NoError(p.TB, made.Judge(ctx, p.Store, &result))
	require.NoError(p.TB, result.Write(os.Stdout))
	require.True(p.TB, result.Held)
	return measured
}

// BenchmarkSteady is 100,000 ports from UDP to ClickHouse, polled every second and every ten.
func BenchmarkSteady(b *testing.B) {
	broker, f := startWarmKafka(b), newFigures(b)
	for turn, every := range []time.Duration{time.Second, 10 * time.Second} {
		made, at := newLoad(b, 100_000, every, *steadyHold), fmt.Sprintf("%s polls, ", every)
		for repeat := range *repeats {
			for _, of := range bothBuilds(turn + repeat) {
				b.Run(fmt.Sprint(every, "/", of.name), func(b *testing.B) {
					measured := startPipeline(b, broker, of, made).holdSteadily(made)
					for _, t := range steadyTargets {
						f.add(of.label(at+t.measure), measured[t.measure])
					}
				})
			}
		}
		for _, t := range steadyTargets {
			f.compareBuilds(at+t.measure, target{atMost: t.atMost})
		}
	}
}
