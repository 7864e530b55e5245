package bench_test

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

var backlogLength = flag.Duration("backlog", 4*time.Minute, "for how long Drain's worker was away")

// BenchmarkDrain gives each build's worker the same backlog, of 100,000 ports that are polled every second.
func BenchmarkDrain(b *testing.B) {
	const speed = "thousand samples/s"
	broker, f, made := startKafka(b), newFigures(b), newLoad(b, 100_000, time.Second, *backlogLength)
	dump, agents := made.Files()
	backlog, start := install(b, broker, present), teststack.HoursAgo(1)
	backlog.clickHouse.Kill()
	backlog.fillTopic(made.Begin(start), start.Add(made.Duration))
	samples := float64(made.Samples())

	for repeat := range *repeats {
		for _, of := range bothBuilds(repeat) {
			b.Run(of.name, func(b *testing.B) {
				i := install(b, broker, of).onTopic(backlog.Kafka.Topic)
				i.loadTopology(dump, agents)
				before := cpuSeconds(b, i.clickHouse.PID())
				worker := i.startWorker()
				f.add(of.label(speed), samples/seconds(i.awaitBacklog)/1000)
				i.settle()
				f.add(of.label(workerCPU), cpuSeconds(b, worker.Process.Pid)*1e6/samples)
				f.add(of.label(clickHouseCPU), (cpuSeconds(b, i.clickHouse.PID())-before)*1e6/samples)
				f.add(of.label(workerMemory), teststack.MemoryMiB(b, worker.Process.Pid, "VmHWM"))
				missing, wrong, err := made.Compare(b.Context(), i.Store, fabric)
				require.NoError(b, err)
				require.Equal(b, []int{0, 0}, []int{int(missing), wrong})
			})
		}
	}
	for _, measure := range []string{speed, workerCPU, clickHouseCPU, workerMemory} {
		f.compareBuilds(measure, target{})
	}
}

// onTopic returns the installation with another's topic in place of its own.
func (i installation) onTopic(topic string) installation {
	moved := *i.Pipeline
	moved.KafkaSettings.Topic = topic
	var err error
	moved.Kafka, err = moved.KafkaSettings.Open()
	require.NoError(i.TB, err)
	i.TB.Cleanup(moved.Kafka.Close)
	i.Pipeline = &moved
	return i
}
