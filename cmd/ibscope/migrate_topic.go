package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

const retentionSetting = "retention.ms"

func (c *migrateCommand) completeTopic() {
	if c.topicRetention >= 0 && c.topicRetention < doctor.LeastRetention {
		warn(c.Command, "with so short a --topic-retention, a short outage of the workers or of ClickHouse loses messages")
	}
	c.topic.Configs = map[string]string{"cleanup.policy": "delete", retentionSetting: strconv.FormatInt(c.topicRetention.Milliseconds(), 10)}
}

// topicCommand returns what Kafka's operators would run in the place of migrateTopic.
func (c *migrateCommand) topicCommand() string {
	const form = "kafka-topics.sh --bootstrap-server BROKER --%s --topic %s --partitions %d"
	if c.addPartitions {
		return fmt.Sprintf(form, "alter", c.where.kafka.Topic, c.topic.Partitions)
	}
	topic := c.topic.WithReplicas(c.topic.Replicas)
	if topic.Replicas == clients.ChooseReplicas {
		topic = topic.WithReplicas(clients.SafeReplicas)
	}
	command := fmt.Sprintf(form+" --replication-factor %d", "create", c.where.kafka.Topic, topic.Partitions, topic.Replicas)
	for _, name := range slices.Sorted(maps.Keys(topic.Configs)) {
		command += fmt.Sprintf(" --config %s=%s", name, topic.Configs[name])
	}
	return command
}

func (c *migrateCommand) migrateTopic(ctx context.Context, client *clients.KafkaClient) error {
	created, err := client.EnsureTopic(ctx, c.topic)
	if err != nil {
		return err
	}
	placement, err := client.Placement(ctx)
	if err != nil {
		return err
	}
	partitions, replicas := len(placement), len(placement[0].Replicas)
	if c.addPartitions && partitions < c.topic.Partitions {
		// Any other number can return a port to a partition that still has an old baseline for it.
		if c.topic.Partitions%partitions != 0 {
			return fmt.Errorf("topic %s has %d partitions; raise it to a multiple of that, such as %d", client.Topic, partitions, 2*partitions)
		}
		if err := client.GrowTopic(ctx, c.topic.Partitions); err != nil {
			return err
		}
		partitions = c.topic.Partitions
	}
	say(c.Command, fmt.Sprintf("Topic %s has %s. Each has %s.", client.Topic, terminal.Count(partitions, "partition"), terminal.Count(replicas, "replica")))
	if !created {
		c.warnOfUnusedTopicFlags(ctx, client, partitions, replicas)
		for _, finding := range (doctor.Patient{Kafka: client}).ExamineTopic(ctx).Findings {
			if finding.Status == doctor.Warning || finding.Status == doctor.Failure {
				warn(c.Command, finding.Message+". "+finding.Remedy)
			}
		}
	}
	return nil
}

// warnOfUnusedTopicFlags is for a topic that was there already, and so was left as it is.
func (c *migrateCommand) warnOfUnusedTopicFlags(ctx context.Context, client *clients.KafkaClient, partitions, replicas int) {
	switch {
	case !c.Flags().Changed("partitions") || partitions == c.topic.Partitions:
	case partitions > c.topic.Partitions:
		warn(c.Command, "--partitions is for a new topic; an existing one cannot lose partitions")
	default:
		warn(c.Command, "--partitions is for a new topic; only --add-partitions changes an existing one, and only upwards")
	}
	if c.topic.Replicas > 0 && replicas != c.topic.Replicas {
		warn(c.Command, "--replicas is for a new topic; Kafka's kafka-reassign-partitions.sh changes an existing one")
	}
	if c.Flags().Changed("topic-retention") {
		// If the setting cannot be read, it may differ, and the warning is due too.
		if configs, _ := client.TopicConfigs(ctx, retentionSetting); configs[retentionSetting] != c.topic.Configs[retentionSetting] {
			warn(c.Command, "--topic-retention is for a new topic; Kafka's kafka-configs.sh changes "+retentionSetting+" of an existing one")
		}
	}
}
