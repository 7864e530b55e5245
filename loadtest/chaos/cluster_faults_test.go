package chaos_test

import (
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// clusterFaults need several brokers of Apache Kafka.
var clusterFaults = []fault{
	{"move every partition's leader", func(r *rig) { r.pause(); r.moveLeaders() }},
	{"kill a broker, and do without it", func(r *rig) { r.withoutBroker((*teststack.Kafka).Kill) }},
	{"restart a broker in good order", func(r *rig) { r.withoutBroker((*teststack.Kafka).Stop) }},
	{"cut a broker off from its controller, and start the workers against it", cutOffBroker},
	{"hide a leader from its clients, while the other partitions go on", hideLeader},
	{"kill the workers under a consumer quota of 2.3 times the traffic", throttleWorkers},
	{"hold the receivers to a quota of a tenth of the traffic", throttleReceivers},
}

// anyLeader returns the id of a broker that leads a partition.
func (r *rig) anyLeader() int { return r.awaitReplicas()[r.random.IntN(partitions)].Leader.ID }

// moveLeaders also spreads the leaders over the brokers again, after faults have gathered them on one.
func (r *rig) moveLeaders() {
	first := r.awaitReplicas()[0].Leader.ID + 1
	leaderOf := func(partition int) int { return (first + partition) % 3 }
	reorder := kafka.AlterPartitionReassignmentsRequest{Topic: r.Kafka.Topic, Timeout: teststack.Patience}
	elect := kafka.ElectLeadersRequest{Topic: r.Kafka.Topic, Timeout: teststack.Patience}
	for p := range partitions {
		replicas := []int{leaderOf(p), leaderOf(p + 1), leaderOf(p + 2)}
		reorder.Assignments = append(reorder.Assignments, kafka.AlterPartitionReassignmentsRequestAssignment{PartitionID: p, BrokerIDs: replicas})
		elect.Partitions = append(elect.Partitions, p)
	}
	r.awaitPartitions("the leaders have moved", func(p kafka.Partition) bool {
		if p.Leader.ID == leaderOf(p.ID) {
			return true
		}
		// Either may fail while a broker catches up, and is then tried again.
		_, _ = r.Kafka.AlterPartitionReassignments(r.t.Context(), &reorder)
		_, _ = r.Kafka.ElectLeaders(r.t.Context(), &elect)
		time.Sleep(500 * time.Millisecond)
		return false
	})
}

func (r *rig) awaitLeadersOtherThan(id int) {
	r.awaitPartitions("other brokers lead", func(p kafka.Partition) bool { return p.Error == nil && p.Leader.ID != id })
}

func (r *rig) withoutBroker(end func(*teststack.Kafka)) {
	id := r.anyLeader()
	r.pause()
	end(r.kafka.cluster.Brokers[id])
	r.awaitLeadersOtherThan(id)
	r.awaitFlow()
	r.kafka.cluster.Brokers[id].Start()
	r.awaitReplicas()
}

// cutOffBroker leaves a broker that still takes itself for a leader, and answers with an old end of the log.
func cutOffBroker(r *rig) {
	id, all, own := r.anyLeader(), r.bootstrap, r.Pipeline
	// The test's own view must not depend on how well a client copes with that broker.
	settings := r.KafkaSettings
	settings.Brokers = slices.Delete(slices.Clone(settings.Brokers), id, id+1)
	client, err := settings.Open()
	require.NoError(r.t, err)
	defer client.Close()
	others := *own
	others.Kafka = client
	r.Pipeline = &others

	r.pause()
	r.kafka.cluster.ToController[id].SetDown(true)
	r.awaitLeadersOtherThan(id)
	r.awaitFlow()
	r.bootstrap = all[id : id+1]
	for i := range r.workers {
		r.workers[i].Stop()
		r.startWorker(i)
	}
	r.awaitFlow()
	r.kafka.cluster.ToController[id].SetDown(false)
	r.awaitReplicas()
	r.bootstrap, r.Pipeline = all, own
	r.awaitReplicas()
}

func hideLeader(r *rig) {
	r.moveLeaders()
	id := r.anyLeader()
	r.kafka.proxies[id].SetDown(true)
	defer r.kafka.proxies[id].SetDown(false)
	// The first round may be what was under way when the leader went.
	for range 3 {
		before := r.progressNow()
		r.awaitPartitions("the other partitions take messages", func(p kafka.Partition) bool {
			return p.Leader.ID == id || r.progressNow()[p.ID].End > before[p.ID].End
		})
	}
}

// busiestBrokersTraffic returns bytes a second, as a quota counts them: for each broker by itself.
func (r *rig) busiestBrokersTraffic() float64 {
	messages, total := map[int]float64{}, 0.0
	progress := r.progressNow()
	for _, p := range r.awaitReplicas() {
		messages[p.Leader.ID] += float64(progress[p.ID].End)
		total += float64(progress[p.ID].End)
	}
	bytes := float64(r.kafka.cluster.Brokers[0].Bytes(r.Kafka.Topic))
	return bytes / time.Since(r.started).Seconds() * max(messages[0], messages[1], messages[2]) / total
}

// setQuota returns the function that lifts it.
func (r *rig) setQuota(name string, bytesPerSecond float64) (lift func()) {
	alter := func(change kafka.AlterClientQuotaOps) {
		request := kafka.AlterClientQuotasRequest{Entries: []kafka.AlterClientQuotaEntry{{
			Entities: []kafka.AlterClientQuotaEntity{{EntityType: "client-id", EntityName: "ibscope"}}, Ops: []kafka.AlterClientQuotaOps{change},
		}}}
		// The first attempt may get a connection from before a broker was killed.
		teststack.Eventually(r.t, "the quota is changed", func() bool {
			response, err := r.Kafka.AlterClientQuotas(r.t.Context(), &request)
			return err == nil && response.Entries[0].Error == nil
		})
	}
	alter(kafka.AlterClientQuotaOps{Key: name, Value: float64(int(bytesPerSecond))})
	return func() { alter(kafka.AlterClientQuotaOps{Key: name, Remove: true}) }
}

func throttleWorkers(r *rig) {
	defer r.setQuota("consumer_byte_rate", 2.3*r.busiestBrokersTraffic())()
	throttled := r.trap.throttled.Load()
	// The backlog grows until the dead workers' sessions end. Reading it takes more than the quota allows at once.
	for attempt := 0; r.trap.throttled.Load() == throttled; attempt++ {
		require.Less(r.t, attempt, 5, "no fetch was throttled")
		for i := range r.workers {
			r.killWorker(i)
		}
		r.awaitFlow()
	}
}

func throttleReceivers(r *rig) {
	defer r.setQuota("producer_byte_rate", r.busiestBrokersTraffic()/10)()
	throttled := r.trap.throttled.Load()
	teststack.Eventually(r.t, "a write is throttled", func() bool { return r.trap.throttled.Load() > throttled })
	r.pause()
}
