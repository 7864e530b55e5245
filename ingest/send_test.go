package ingest_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/ingest"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
)

const agents = 20

// sendRound sends a datagram from each agent, and waits until the receiver has read them.
func (r *receiver) sendRound(sequence uint32) {
	var payloads [][]byte
	for agent := range agents {
		payloads = append(payloads, from(fmt.Sprintf("10.0.0.%d", agent), sequence))
	}
	r.send(0, "127.0.0.1", payloads...)
	teststack.Eventually(r.t, "they are read", func() bool { return r.count("samples_total") == agents*int(sequence+1) })
}

// requireInOrder returns how many datagrams each partition has.
func requireInOrder(t *testing.T, client *clients.KafkaClient) map[int]int {
	t.Helper()
	next, counts := map[string]uint32{}, map[int]int{}
	inKafka(t, client, func(partition int, d *schema.Datagram) {
		key := fmt.Sprint(partition, d.Address())
		require.GreaterOrEqual(t, d.Sequence, next[key])
		next[key] = d.Sequence + 1
		counts[partition]++
	})
	require.Len(t, next, agents)
	return counts
}

func TestAnAgentKeepsItsPartitionAndItsOrderThoughTheTopicComesLate(t *testing.T) {
	p := teststack.Unmigrated(t)
	r := listen(t, p.Kafka, func(*ingest.Config) {})
	stop := r.run()
	for sequence := range uint32(30) {
		if sequence == 10 {
			p.CreateTopic(3)
		}
		if sequence == 20 {
			teststack.Eventually(t, "some are sent", func() bool { return r.count("sent_datagrams_total") > 0 })
		}
		r.sendRound(sequence)
	}
	stop()
	counts := requireInOrder(t, p.Kafka)
	assert.Len(t, counts, 3)
	assert.Equal(t, 30*agents, counts[0]+counts[1]+counts[2])
}

func TestAPartitionThatTakesNoWritesCostsTheOthersNothing(t *testing.T) {
	t.Parallel()
	var unavailable atomic.Bool
	address := teststack.FreeAddress(t)
	proxy := teststack.StartKafkaProxy(t, address, func(reply *teststack.KafkaReply) bool {
		if unavailable.Load() {
			reply.FailWritesTo(1, kafka.NotEnoughReplicasAfterAppend)
		}
		return true
	})
	p := teststack.Open(t, teststack.StartEmbeddedBroker(t, address, proxy.Address).Settings, teststack.Unmigrated(t).ClickHouseSettings)
	p.CreateTopic(2)
	const queueBytes = 16 << 10
	r := listen(t, p.Kafka, func(c *ingest.Config) { c.QueueBytes = queueBytes })
	stop := r.run()
	r.sendRound(0)
	teststack.Eventually(t, "the first round is sent", func() bool { return r.count("sent_datagrams_total") == agents })
	healthy := requireInOrder(t, p.Kafka)[0]

	unavailable.Store(true)
	rounds := uint32(1)
	for fullFor := 0; fullFor < 5; rounds++ {
		r.sendRound(rounds)
		teststack.Eventually(t, "the healthy partition has its part", func() bool { return r.count("sent_datagrams_total") == agents+healthy*int(rounds) })
		assert.Less(t, r.count("queue_bytes"), queueBytes*3/2)
		if r.count("dropped_datagrams_total", "queue_full") > 0 {
			fullFor++
		}
	}
	unavailable.Store(false)
	stop()
	assert.Equal(t, agents*int(rounds), r.count("sent_datagrams_total")+r.count("dropped_datagrams_total", "queue_full"))
	assert.Zero(t, r.count("queue_bytes"))
}

func TestPartitionsShareARequestExceptOneWhoseReplicasHang(t *testing.T) {
	t.Parallel()
	var hanging atomic.Bool
	var withAll, withTheOthers, heldUp atomic.Int32
	recovered := make(chan struct{})
	endHang := sync.OnceFunc(func() {
		hanging.Store(false)
		close(recovered)
	})
	defer endHang()
	address := teststack.FreeAddress(t)
	proxy := teststack.StartKafkaProxy(t, address, func(reply *teststack.KafkaReply) bool {
		switch partitions := reply.WrittenPartitions(); {
		case hanging.Load() && slices.Equal(partitions, []int32{1}):
			<-recovered
		case hanging.Load() && slices.Contains(partitions, 1):
			heldUp.Add(1)
			reply.FailWritesTo(1, kafka.RequestTimedOut)
		case slices.Equal(partitions, []int32{0, 2}):
			withTheOthers.Add(1)
		case slices.Equal(partitions, []int32{0, 1, 2}):
			withAll.Add(1)
		}
		return true
	})
	p := teststack.Open(t, teststack.StartEmbeddedBroker(t, address, proxy.Address).Settings, teststack.Unmigrated(t).ClickHouseSettings)
	p.CreateTopic(3)
	r := listen(t, p.Kafka, func(*ingest.Config) {})
	stop, rounds := r.run(), 0
	sendUntilMore := func(what string, requests *atomic.Int32, more int32) {
		goal := requests.Load() + more
		teststack.Eventually(t, what, func() bool {
			r.sendRound(uint32(rounds))
			rounds++
			return requests.Load() >= goal
		})
	}

	sendUntilMore("all share a request", &withAll, 1)
	hanging.Store(true)
	sendUntilMore("the others go on together", &withTheOthers, 5)
	assert.LessOrEqual(t, heldUp.Load(), int32(1), "how often the others waited for it")
	endHang()
	sendUntilMore("all share a request again", &withAll, 1)
	stop()
	assert.Equal(t, agents*rounds, r.count("sent_datagrams_total"))
}

func TestWhatApacheKafkaRefuses(t *testing.T) {
	t.Parallel()
	broker := teststack.StartKafka(t, teststack.KafkaConfig{Properties: []string{"default.replication.factor=3"}})
	open := func(t *testing.T, configs map[string]string) *clients.KafkaClient {
		p := teststack.Open(t, broker.Settings, teststack.Unmigrated(t).ClickHouseSettings)
		_, err := p.Kafka.EnsureTopic(t.Context(), clients.TopicSettings{Partitions: 1, Replicas: 1, Configs: configs})
		require.NoError(t, err)
		p.CreateTopic(1)
		return p.Kafka
	}

	t.Run("a cluster that has yet to get its other brokers gets no topic with one replica", func(t *testing.T) {
		client, err := broker.Settings.Open()
		require.NoError(t, err)
		defer client.Close()
		_, err = client.EnsureTopic(t.Context(), clients.TopicSettings{Partitions: 1, Replicas: clients.ChooseReplicas})
		assert.ErrorContains(t, err, "start the others")
	})

	t.Run("a clock over an hour ahead costs its datagrams, and no later ones", func(t *testing.T) {
		client := open(t, nil)
		var ahead atomic.Int64
		ahead.Store(int64(61 * time.Minute))
		r := listen(t, client, func(*ingest.Config) {})
		r.producer.SetClock(func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) })
		stop := r.run()
		r.sendRound(0)
		teststack.Eventually(t, "they are refused", func() bool { return r.count("dropped_datagrams_total", "refused_by_kafka") == agents })
		ahead.Store(0)
		r.sendRound(1)
		stop()
		assert.Equal(t, map[int]int{0: agents}, requireInOrder(t, client))
		assert.Contains(t, r.log.FilterMessageSnippet("refuses").All()[0].ContextMap()["error"], "set the clocks right")
	})

	t.Run("a request over the topic's limit is split, and costs only a message that is over it", func(t *testing.T) {
		client := open(t, map[string]string{"max.message.bytes": "400"})
		var batch ingest.Batch
		for sequence := range uint32(10) {
			for agent := range byte(agents) {
				batch.Add(&schema.Datagram{Fabric: "a", ReceivedUnixMs: time.Now().UnixMilli(), Agent: []byte{10, 0, 0, agent}, Sequence: sequence, HostName: rand.Text()})
			}
			if sequence == 5 {
				large := &schema.Datagram{Fabric: "a", Agent: []byte{10, 0, 0, 0}}
				for range 50 {
					large.HostName += rand.Text()
				}
				batch.Add(large)
			}
		}
		var failure error
		assert.Equal(t, 1, ingest.NewProducer(client).Send(t.Context(), &batch, func(err error) { failure = err }))
		require.ErrorContains(t, failure, "max.message.bytes")
		assert.Equal(t, map[int]int{0: 10 * agents}, requireInOrder(t, client))
	})
}
