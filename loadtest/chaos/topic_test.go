package chaos_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestMigrateAndDoctorOnThreeApacheBrokers(t *testing.T) {
	t.Parallel()
	b := startCluster(teststack.Kafka4)(t, func(*teststack.KafkaReply) bool { return true })
	newTopic := func(flags ...string) (*teststack.Pipeline, string) {
		p := teststack.Open(t, b.settings, teststack.Unmigrated(t).ClickHouseSettings)
		teststack.Eventually(t, "every broker is known", func() bool {
			brokers, _ := p.Kafka.BrokerCount(t.Context())
			return brokers == 3
		})
		return p, teststack.Ibscope(t, "migrate", "--partitions=3").With(flags...).With(p.Flags("kafka")...).Succeeds()
	}
	// A change reaches the brokers a moment after it is made.
	awaitDoctor := func(p *teststack.Pipeline, pattern string) {
		teststack.Eventually(t, "doctor says "+pattern, func() bool {
			return regexp.MustCompile(pattern).MatchString(teststack.Ibscope(t, "doctor").With(p.Flags("kafka")...).Fails())
		})
	}

	safe, said := newTopic()
	assert.Contains(t, said, "3 replicas")
	// No group has a coordinator yet, which must not read as a missing ACL.
	assert.Contains(t, teststack.Ibscope(t, "doctor", "--as=worker").With(safe.Flags("kafka")...).Succeeds(), "has what worker needs")
	awaitDoctor(safe, `ok +topic +each partition has 3 replicas.*\nok +topic +cleanup.policy is delete, min.insync.replicas is 2, and retention.ms is 259200000`)
	single, said := newTopic("--replicas=1")
	assert.Contains(t, said, "1 replica")
	awaitDoctor(single, `warning +topic +a partition has 1 replica on 3 brokers`)

	changed, _ := newTopic()
	for _, c := range [][3]string{
		{"min.insync.replicas", "1", "warning"}, {"min.insync.replicas", "3", "warning"}, {"min.insync.replicas", "4", "failure"},
		{"cleanup.policy", "compact,delete", "failure"}, {"unclean.leader.election.enable", "true", "warning"},
		{"retention.ms", "60000", "warning"}, {"retention.bytes", "1000", "warning"},
	} {
		response, err := changed.Kafka.IncrementalAlterConfigs(t.Context(), &kafka.IncrementalAlterConfigsRequest{Resources: []kafka.IncrementalAlterConfigsRequestResource{{
			ResourceType: kafka.ResourceTypeTopic, ResourceName: changed.Kafka.Topic, Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: c[0], Value: c[1]}},
		}}})
		require.NoError(t, err)
		require.NoError(t, response.Resources[0].Error)
		awaitDoctor(changed, fmt.Sprintf(`%s +topic +%s is %s, so `, c[2], c[0], c[1]))
	}

	again := teststack.Ibscope(t, "migrate", "--topic-retention=9d", "--replicas=2").With(changed.Flags("kafka")...)
	again.Succeeds()
	for _, warning := range []string{"--topic-retention is for a new topic", "--replicas is for a new topic", "cleanup.policy is compact"} {
		assert.Contains(t, again.Err.String(), warning)
	}

	// Doctor is given only the broker that is cut off, which takes all to be in order.
	b.cluster.ToController[0].SetDown(true)
	safe.KafkaSettings.Brokers = b.settings.Brokers[:1]
	awaitDoctor(safe, `warning +topic +a partition has only 2 of its 3 replicas in sync`)
	awaitDoctor(single, `failure +topic +no broker leads partition \d\n`)
}
