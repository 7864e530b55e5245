package sink_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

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
	response, err := r.Kafka.DeleteTopics(r.t.Context(), &kafka.DeleteTopicsRequest{Topics: []string{r.Kafka.Topic}})
	require.NoError(r.t, err)
	require.NoError(r.t, response.Errors[r.Kafka.Topic])
	// The broker shows the old topic for a moment, and nothing would be created.
	teststack.Eventually(r.t, "the topic is gone", func() bool {
		_, err := r.Kafka.Partitions(r.t.Context())
		return errors.Is(err, kafka.UnknownTopicOrPartition)
	})
	r.CreateTopic(2)
}

func TestWhatHappensToAnApacheKafka(t *testing.T) {
	t.Parallel()
	broker, database := teststack.StartKafka(t, teststack.KafkaConfig{}), teststack.Unmigrated(t).ClickHouseSettings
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
