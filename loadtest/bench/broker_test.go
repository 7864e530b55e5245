package bench_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// startKafka runs a broker that deletes a topic's files at once, and not in the middle of the next run.
func startKafka(tb testing.TB) *teststack.Kafka {
	tb.Helper()
	return teststack.StartKafka(tb, teststack.KafkaConfig{Optimized: true, Properties: []string{"log.segment.delete.delay.ms=100"}})
}

// startWarmKafka is for a benchmark that counts the broker's CPU. Java runs code slowly until it has run it
// thousands of times, which would count against whichever build came first.
func startWarmKafka(tb testing.TB) *teststack.Kafka {
	tb.Helper()
	const rounds, messages = 5000, 20
	broker := startKafka(tb)
	p := teststack.Open(tb, broker.Settings, clients.ClickHouse{Addresses: []string{"127.0.0.1:1"}})
	p.CreateTopic(partitions)
	defer deleteTopic(p)
	value := []byte(strings.Repeat("a datagram ", 60))
	for round := range rounds {
		partition, records := round%partitions, make([]kafka.Record, messages)
		for i := range records {
			records[i] = kafka.Record{Key: kafka.NewBytes(value[:16]), Value: kafka.NewBytes(value)}
		}
		written, err := p.Kafka.Produce(tb.Context(), &kafka.ProduceRequest{
			Topic: p.Kafka.Topic, Partition: partition, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(records...),
			Compression: []kafka.Compression{kafka.Snappy, 0}[round/partitions%2],
		})
		require.NoError(tb, err)
		require.NoError(tb, written.Error)
		// Every other fetch finds nothing and waits, as a worker's does.
		_, err = p.Kafka.Reader(partition).Fetch(tb.Context(), written.BaseOffset+int64(round%2*messages), 0, func(clients.Message) bool { return true })
		require.NoError(tb, err)
	}
	return broker
}

// brokerSeconds returns the broker's CPU time without that of Java's compilers, which a broker that runs for weeks does not need.
func brokerSeconds(tb testing.TB, broker *teststack.Kafka) float64 {
	tb.Helper()
	spent := cpuSeconds(tb, broker.PID())
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", broker.PID()))
	require.NoError(tb, err)
	for _, thread := range threads {
		if name, _ := os.ReadFile(thread + "/comm"); strings.Contains(string(name), "CompilerThre") {
			spent -= threadSeconds(tb, thread)
		}
	}
	return spent
}

// threadSeconds returns the CPU time of the thread that has this folder in /proc.
func threadSeconds(tb testing.TB, folder string) float64 {
	tb.Helper()
	var spent time.Duration
	_, err := fmt.Sscan(testfiles.Read(tb, folder+"/schedstat"), &spent)
	require.NoError(tb, err)
	return spent.Seconds()
}

// deleteTopic frees the disk, of which a long run takes gigabytes.
func deleteTopic(p *teststack.Pipeline) {
	_, err := p.Kafka.DeleteTopics(context.Background(), &kafka.DeleteTopicsRequest{Topics: []string{p.Kafka.Topic}})
	assert.NoError(p.TB, err)
}
