package sink_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// expire does what retention does, to all that the topic holds.
func (r run) expire() {
	admin, err := kgo.NewClient(kgo.SeedBrokers(r.Kafka.Brokers...))
	require.NoError(r.t, err)
	defer admin.Close()
	request := kmsg.DeleteRecordsRequest{TimeoutMillis: 60_000, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: r.Kafka.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: 0, Offset: -1}, {Partition: 1, Offset: -1}},
	}}}
	response, err := request.RequestWith(r.t.Context(), admin)
	require.NoError(r.t, err)
	for _, partition := range response.Topics[0].Partitions {
		require.Zero(r.t, partition.ErrorCode)
	}
}

func (r run) recreateTopic() {
	r.deleteTopic()
	r.CreateTopic(2)
}

func (r run) deleteTopic() {
	response, err := r.Kafka.DeleteTopics(r.t.Context(), &kafka.DeleteTopicsRequest{Topics: []string{r.Kafka.Topic}})
	require.NoError(r.t, err)
	require.NoError(r.t, response.Errors[r.Kafka.Topic])
	// The broker shows the old topic for a moment, and nothing would be created.
	teststack.Eventually(r.t, "the topic is gone", func() bool {
		_, err := r.Kafka.Partitions(r.t.Context())
		return errors.Is(err, kafka.UnknownTopicOrPartition)
	})
}

// loseTail leaves each partition with the first half of its messages, as an unclean election would.
// The first of them is stamped by a clock that was ahead.
func (r run) loseTail() {
	progress, err := r.Kafka.Progress(r.t.Context())
	require.NoError(r.t, err)
	kept := make([][]kafka.Record, len(progress))
	for i, p := range progress {
		require.NoError(r.t, r.Kafka.Reader(i).Read(r.t.Context(), 0, p.End/2, func(m clients.Message) {
			kept[i] = append(kept[i], kafka.Record{Time: m.Time, Value: kafka.NewBytes(slices.Clone(m.Value))})
		}))
		kept[i][0].Time = time.Now().Add(30 * time.Minute)
	}
	r.recreateTopic()
	for i, records := range kept {
		response, err := r.Kafka.Produce(r.t.Context(), &kafka.ProduceRequest{
			Topic: r.Kafka.Topic, Partition: i, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(records...),
		})
		require.NoError(r.t, err)
		require.NoError(r.t, response.Error)
	}
}

// writeTransaction leaves a foreign message in the first partition, and after it a marker, which has an offset and is no message.
func (r run) writeTransaction() {
	producer, err := kgo.NewClient(kgo.SeedBrokers(r.Kafka.Brokers...), kgo.TransactionalID(r.Kafka.Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(r.t, err)
	defer producer.Close()
	require.NoError(r.t, producer.BeginTransaction())
	written, err := producer.ProduceSync(r.t.Context(), &kgo.Record{Topic: r.Kafka.Topic, Value: []byte("foreign")}).First()
	require.NoError(r.t, err)
	require.NoError(r.t, producer.EndTransaction(r.t.Context(), kgo.TryCommit))
	teststack.Eventually(r.t, "the marker is written", func() bool {
		_, end, err := r.Kafka.Bounds(r.t.Context(), 0)
		return err == nil && end == written.Offset+2
	})
	var read []string
	require.NoError(r.t, r.Kafka.Reader(0).Read(r.t.Context(), written.Offset, written.Offset+2, func(m clients.Message) { read = append(read, string(m.Value)) }))
	require.Equal(r.t, []string{"foreign"}, read)
}

func TestWhatHappensToAnApacheKafka(t *testing.T) {
	t.Parallel()
	// Like a stock broker, this one creates any topic that a client asks it to.
	broker := teststack.StartKafka(t, teststack.KafkaConfig{Properties: []string{
		"auto.create.topics.enable=true", "transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1", "transaction.state.log.num.partitions=1",
	}})
	database := teststack.Unmigrated(t).ClickHouseSettings
	// Each case starts ten minutes into the traffic, with a worker that has stored them.
	for name, story := range map[string]func(*testing.T, run, *teststack.Worker){
		"offsets lost to retention cost no bytes if the gap is short": func(t *testing.T, r run, w *teststack.Worker) {
			w.Stop()
			r.sendUntil(15)
			r.expire()
			w = r.StartWorker()
			r.storeUntil(30)
			requireIncident(t, w, "offsets_lost")
			r.requireExact()
		},
		"offsets lost with no checkpoint cost the gap": func(t *testing.T, r run, w *teststack.Worker) {
			w.Stop()
			r.Query("TRUNCATE TABLE checkpoints")
			r.sendUntil(15)
			r.expire()
			w = r.StartWorker()
			r.storeUntil(30)
			requireIncident(t, w, "offsets_lost")
			r.requireShortByAtMost(5*time.Minute + r.Config.Poll)
		},
		"a deleted group costs nothing": func(t *testing.T, r run, w *teststack.Worker) {
			w.Stop()
			response, err := r.Kafka.DeleteGroups(t.Context(), &kafka.DeleteGroupsRequest{GroupIDs: []string{r.Kafka.Group}})
			require.NoError(t, err)
			require.NoError(t, response.Errors[r.Kafka.Group])
			w = r.StartWorker()
			r.storeUntil(30)
			requireIncident(t, w, "group_offset_ignored")
			r.requireExact()
		},
		"a topic recreated while workers are away costs one interval": func(t *testing.T, r run, w *teststack.Worker) {
			w.Stop()
			r.recreateTopic()
			r.sendUntil(30) // More than the old one held, so that the old offsets exist again.
			w = r.StartWorker()
			r.AwaitStored()
			requireIncident(t, w, "log_replaced")
			r.requireShortByAtMost(r.Config.Poll)
		},
		"a topic recreated under a worker costs one interval": func(t *testing.T, r run, w *teststack.Worker) {
			r.recreateTopic()
			r.storeUntil(30)
			requireIncident(t, w, "log_replaced")
			r.requireShortByAtMost(r.Config.Poll)
		},
		"a recreated topic that is still shorter than the old one costs one interval": func(t *testing.T, r run, w *teststack.Worker) {
			w.Stop()
			r.recreateTopic()
			w = r.StartWorker()
			awaitLog(t, w, "cannot go on; will resume", 2)
			require.Zero(t, teststack.Metric(t, w.Metrics, "ibscope_worker_incidents_total", "log_replaced"), "an empty log is no proof")
			r.sendUntil(11)
			requireIncident(t, w, "log_replaced")
			r.storeUntil(30)
			r.requireShortByAtMost(r.Config.Poll)
		},
		"a log that lost its tail costs one interval, though a clock was ahead": func(t *testing.T, r run, w *teststack.Worker) {
			w.Stop()
			r.loseTail()
			w = r.StartWorker()
			awaitLog(t, w, "cannot go on; will resume", 2)
			require.Zero(t, teststack.Metric(t, w.Metrics, "ibscope_worker_incidents_total", "log_replaced"), "all that the log has is stored")
			r.sendUntil(30)
			requireIncident(t, w, "log_replaced")
			r.AwaitStored()
			r.requireShortByAtMost(r.Config.Poll)
		},
		"workers do not create a topic that was deleted": func(t *testing.T, r run, w *teststack.Worker) {
			other := r.StartWorker()
			awaitLog(t, other, "joined the consumer group", 1)
			r.deleteTopic()
			other.Stop() // The first worker now has to join again.
			awaitLog(t, w, "cannot join the consumer group; will retry", 2+w.Log.FilterMessageSnippet("cannot join").Len())
			require.ErrorIs(t, r.Kafka.CheckTopic(t.Context()), kafka.UnknownTopicOrPartition)
			r.CreateTopic(2)
			r.storeUntil(30)
			r.requireShortByAtMost(r.Config.Poll)
		},
		"a foreign transaction costs nothing": func(_ *testing.T, r run, _ *teststack.Worker) {
			r.writeTransaction()
			r.storeUntil(30)
			r.requireExact()
		},
		"adding partitions costs one interval each time": func(t *testing.T, r run, _ *teststack.Worker) {
			grow := func(count int) *teststack.Process {
				return teststack.Ibscope(t, "migrate", "--add-partitions", "--partitions", strconv.Itoa(count)).With(r.Flags("kafka")...)
			}
			require.Contains(t, grow(3).Fails(), "a multiple of that, such as 4")
			for i, count := range []int{4, 8} {
				grow(count).Succeeds()
				r.CreateTopic(count)
				r.storeUntil([]time.Duration{15, 30}[i])
			}
			r.requireShortByAtMost(2 * r.Config.Poll)
			require.Equal(t, "1", r.Query("SELECT max(partition) >= 4 FROM batch_plans"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRun(t, teststack.Open(t, broker.Settings, database).Migrate(2))
			w := r.StartWorker()
			r.storeUntil(10)
			story(t, r, w)
		})
	}
}
