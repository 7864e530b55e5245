package brokerlog_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/embedded/brokerlog"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink"
	"github.com/ibscope/ibscope/sink/store"
)

func TestMain(m *testing.M) { teststack.Main(m) }

// messageBytes is more than a segment here, so each message is a file of its own.
const messageBytes = 10_000

// site is a broker of the test's own, with one partition.
type site struct {
	*teststack.Pipeline
	t      *testing.T
	broker *kfake.Cluster
	log    brokerlog.Log
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{Pipeline: teststack.New(t), t: t}
	s.log = brokerlog.Log{Dir: t.TempDir(), Topic: s.Kafka.Topic, Group: s.Kafka.Group, Store: s.Store, RoomBytes: 1 << 30}
	s.startBroker()
	require.NoError(t, s.broker.CreateTopic(s.log.Topic, 1, map[string]string{"segment.bytes": "100"}))
	return s
}

func (s *site) startBroker() {
	var err error
	s.broker, err = embedded.StartBroker(s.log.Dir)
	require.NoError(s.t, err)
	s.t.Cleanup(s.broker.Close)
	s.Kafka, err = clients.Kafka{Brokers: s.broker.ListenAddrs(), Topic: s.log.Topic, Group: s.log.Group}.Open()
	require.NoError(s.t, err)
	s.t.Cleanup(s.Kafka.Close)
}

func (s *site) produce() error {
	response, err := s.Kafka.Produce(s.t.Context(), &kafka.ProduceRequest{
		Topic: s.log.Topic, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(kafka.Record{Value: kafka.NewBytes(bytes.Repeat([]byte{1}, messageBytes))}),
	})
	if err != nil {
		return err
	}
	return response.Error
}

func (s *site) write(messages int) {
	for range messages {
		require.NoError(s.t, s.produce())
	}
}

// progress records what a worker would have: a checkpoint, and a later offset of the group's.
func (s *site) progress(checkpoint, committed int64) {
	require.NoError(s.t, s.Store.Ledger(s.log.Topic, 0).SaveCheckpoint(s.t.Context(), store.Position{Number: uint64(checkpoint), ToOffset: checkpoint}, nil))
	response, err := s.Kafka.OffsetCommit(s.t.Context(), &kafka.OffsetCommitRequest{
		GroupID: s.log.Group, GenerationID: -1, Topics: map[string][]kafka.OffsetCommit{s.log.Topic: {{Offset: committed}}},
	})
	require.NoError(s.t, err)
	require.NoError(s.t, response.Topics[s.log.Topic][0].Error)
}

func (s *site) bounds() [2]int64 {
	info := s.broker.PartitionInfo(s.log.Topic, 0)
	return [2]int64{info.LogStartOffset, info.HighWatermark}
}

func (s *site) trim() [2]int64 {
	require.NoError(s.t, s.log.Trimmer(s.broker).Trim(s.t.Context()))
	return s.bounds()
}

func TestTrimKeepsWhatAWorkerWouldReadAgain(t *testing.T) {
	s := newSite(t)
	s.write(20)
	assert.Equal(t, [2]int64{0, 20}, s.trim(), "no worker has run")
	s.progress(5, 12)
	assert.Equal(t, [2]int64{4, 20}, s.trim(), "the message before the checkpoint stays")
	s.progress(18, 8)
	assert.Equal(t, [2]int64{7, 20}, s.trim(), "a checkpoint past the group's offset may be another log's")

	s.progress(20, 20)
	s.log.TailBytes = 3 * messageBytes
	assert.Equal(t, [2]int64{17, 20}, s.trim())
	s.log.TailBytes = 0
	s.progress(99, 99)
	assert.Equal(t, [2]int64{19, 20}, s.trim(), "the log is never emptied")
	s.broker.Close()
	s.startBroker()
	assert.Equal(t, [2]int64{19, 20}, s.bounds())
}

func TestALogWithNoRoomRefusesMessagesAndLosesNone(t *testing.T) {
	s := newSite(t)
	s.log.RoomBytes = 10 * messageBytes
	trimmer := s.log.Trimmer(s.broker)
	s.write(20)
	s.progress(2, 5)
	require.NoError(t, trimmer.Trim(t.Context()))
	assert.Equal(t, [2]int64{4, 20}, s.bounds(), "only what is in the tables goes")
	assert.False(t, trimmer.HasRoom())
	require.ErrorIs(t, s.produce(), kafka.KafkaStorageError)

	s.progress(2, 15)
	require.NoError(t, trimmer.Trim(t.Context()))
	assert.True(t, trimmer.HasRoom())
	s.write(1)
	assert.Equal(t, [2]int64{14, 21}, s.bounds())
}

func TestALogThatWasLeftToGrowShrinksBeforeItIsOpenedAndNoRowIsLost(t *testing.T) {
	s, scenario := newSite(t), teststack.NewScenario(t, 30*time.Minute)
	s.Load("f", scenario.Dump, scenario.AgentMap(), scenario.Config.Start)
	sendMinutes := func(from, until time.Duration) {
		for minute := from + 1; minute <= until; minute++ {
			s.Send("f", scenario.Simulator, scenario.At(minute*time.Minute))
		}
	}
	sendMinutes(0, 15)
	worker := s.StartWorker(func(c *sink.Config) { c.CheckpointEvery = time.Hour })
	s.AwaitStored()
	worker.Stop()
	stored := s.bounds()[1]
	sendMinutes(15, 30)
	end := s.bounds()[1]
	s.broker.Close()

	require.NoError(t, s.log.Shrink(t.Context(), 1))
	s.startBroker()
	assert.InDelta(t, stored*14/15, s.bounds()[0], 1, "the last stored minute's file stays")
	assert.Equal(t, end, s.bounds()[1])
	worker = s.StartWorker()
	s.AwaitStored()
	teststack.RequireTotals(t, scenario.Truth(), s.Query)
	assert.Zero(t, teststack.Metric(t, worker.Metrics, "ibscope_worker_incidents_total"))
}
