package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

// LeastRetention is how long a topic should keep its messages at the very least, so that a restart or an upgrade loses none.
const LeastRetention = time.Hour

// leastRetentionBytes is about what a partition of a large fabric gets in that time.
const leastRetentionBytes = 256 << 20

// ExamineTopic runs only the checks of the topic's replicas and settings.
func (p Patient) ExamineTopic(ctx context.Context) Report {
	e := &examination{Patient: p}
	err := e.checkTopic(ctx)
	e.failed("kafka", err, e.kafkaRemedy(err))
	return e.Report
}

// topicLayout is what decides whether the topic takes writes, and keeps what it acknowledged.
type topicLayout struct {
	brokers int
	// replicas and inSync are those of the partition that has fewest.
	replicas, inSync int
	leaderless       []string
}

// checkTopic returns an error only if the topic cannot be looked up.
func (e *examination) checkTopic(ctx context.Context) error {
	e.Kafka.LiveBrokers(ctx) // A broker that is cut off would show everything in order.
	partitions, err := e.Kafka.Placement(ctx)
	if err != nil {
		return err
	}
	layout := topicLayout{replicas: len(partitions[0].Replicas), inSync: len(partitions[0].Isr)}
	if layout.brokers, err = e.Kafka.BrokerCount(ctx); err != nil {
		return err
	}
	for _, p := range partitions {
		layout.replicas, layout.inSync = min(layout.replicas, len(p.Replicas)), min(layout.inSync, len(p.Isr))
		if p.Leader.Host == "" {
			layout.leaderless = append(layout.leaderless, strconv.Itoa(p.ID))
		}
	}
	e.checkReplicas(layout)
	e.checkTopicSettings(ctx, layout)
	return nil
}

func (e *examination) checkReplicas(layout topicLayout) {
	const check, brokerRemedy = "topic", "Bring back the broker that is down, or cut off from its controller"
	replicas := terminal.Count(layout.replicas, "replica")
	switch {
	case len(layout.leaderless) > 0:
		e.note(check, Failure, "no broker leads partition "+strings.Join(layout.leaderless, ", "), brokerRemedy)
	case layout.inSync < layout.replicas:
		e.note(check, Warning, fmt.Sprintf("a partition has only %d of its %s in sync", layout.inSync, replicas), brokerRemedy)
	case layout.replicas < min(layout.brokers, clients.SafeReplicas):
		e.note(check, Warning, fmt.Sprintf("a partition has %s on %d brokers, so the loss of one can lose or stop its messages", replicas, layout.brokers),
			fmt.Sprintf("Give each partition %d replicas, with kafka-reassign-partitions.sh", min(layout.brokers, clients.SafeReplicas)))
	default:
		e.note(check, OK, fmt.Sprintf("each partition has %s, on %s", replicas, terminal.Count(layout.brokers, "broker")), "")
	}
}

func (e *examination) checkTopicSettings(ctx context.Context, layout topicLayout) {
	const (
		check                      = "topic"
		policy, keptMs, keptBytes  = "cleanup.policy", "retention.ms", "retention.bytes"
		minInSync, uncleanElection = "min.insync.replicas", "unclean.leader.election.enable"
	)
	var configs map[string]string
	err := whileElecting(ctx, func() (err error) {
		configs, err = e.Kafka.TopicConfigs(ctx, policy, keptMs, keptBytes, minInSync, uncleanElection)
		return err
	})
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		e.note(check, Skipped, "this user may not read the topic's settings", "Allow it DescribeConfigs on topic "+e.Kafka.Topic)
		return
	}
	if e.failed(check, err, e.kafkaRemedy(err)) {
		return
	}
	before := len(e.Findings)
	advise := func(status Status, name, consequence, value string) {
		e.note(check, status, fmt.Sprintf("%s is %s, so %s", name, configs[name], consequence),
			fmt.Sprintf("kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s=%s", e.Kafka.Topic, name, value))
	}
	if strings.Contains(configs[policy], "compact") {
		advise(Failure, policy, "Kafka drops all but each agent's last message, stored or not", "delete")
	}
	for _, limit := range []struct {
		name, advised string
		least         int64
	}{{keptMs, "259200000", LeastRetention.Milliseconds()}, {keptBytes, "-1", leastRetentionBytes}} {
		if kept, err := strconv.ParseInt(configs[limit.name], 10, 64); err == nil && kept >= 0 && kept < limit.least {
			advise(Warning, limit.name, "a short outage of the workers or of ClickHouse may lose messages", limit.advised)
		}
	}
	needed, _ := strconv.Atoi(configs[minInSync]) // A broker that does not say leaves 0, which is then reported as too low.
	advised := strconv.Itoa(max(1, min(layout.replicas-1, clients.SafeInSync)))
	switch {
	case layout.inSync < min(needed, layout.replicas):
		e.note(check, Failure, fmt.Sprintf("%s is %d, and a partition has %d in sync, so it takes no writes", minInSync, needed, layout.inSync), "Bring back the brokers that are down")
	case needed > layout.replicas:
		advise(Failure, minInSync, "brokers may refuse every write to a partition with "+terminal.Count(layout.replicas, "replica"), advised)
	case layout.replicas > 1 && needed == layout.replicas:
		advise(Warning, minInSync, "writes stop whenever a broker restarts", advised)
	case layout.replicas >= clients.SafeReplicas && needed < clients.SafeInSync:
		advise(Warning, minInSync, "a message may be acknowledged while only one broker has it", advised)
	}
	if layout.replicas > 1 && configs[uncleanElection] == "true" {
		advise(Warning, uncleanElection, "a broker that lacks acknowledged messages may become the leader", "false")
	}
	if len(e.Findings) == before {
		e.note(check, OK, fmt.Sprintf("%s is %s, %s is %d, and %s is %s", policy, configs[policy], minInSync, needed, keptMs, configs[keptMs]), "")
	}
}
