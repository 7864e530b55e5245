package clients

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/createtopics"

	"github.com/ibscope/ibscope/internal/base/timing"
)

// With so many replicas, of which so many must have each message, a topic can lose a broker
// without losing a message or refusing a write.
const (
	SafeReplicas = 3
	SafeInSync   = 2
)

// ChooseReplicas stands for SafeReplicas, or fewer if there are fewer brokers, or more if that is the brokers' default.
const ChooseReplicas = -1

// TopicSettings are how our topic is to be created.
type TopicSettings struct {
	Partitions int
	// Replicas may be ChooseReplicas.
	Replicas int
	Configs  map[string]string
}

// WithReplicas returns the settings for so many replicas, with the number that must be in sync.
func (s TopicSettings) WithReplicas(replicas int) TopicSettings {
	s.Replicas = replicas
	if replicas >= SafeReplicas {
		configs := map[string]string{"min.insync.replicas": strconv.Itoa(SafeInSync)}
		maps.Copy(configs, s.Configs)
		s.Configs = configs
	}
	return s
}

// EnsureTopic creates the topic if it is missing, and reports whether it did.
// An existing topic is left as it is.
func (c *KafkaClient) EnsureTopic(ctx context.Context, settings TopicSettings) (bool, error) {
	if _, err := c.Partitions(ctx); !errors.Is(err, kafka.UnknownTopicOrPartition) {
		return false, err
	}
	var err error
	if settings.Replicas == ChooseReplicas {
		err = c.createWithMostReplicas(ctx, settings)
	} else {
		err = c.createTopic(ctx, settings.WithReplicas(settings.Replicas))
	}
	if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return false, fmt.Errorf("creating topic %s: %w", c.Topic, err)
	}
	return err == nil, c.awaitTopic(ctx)
}

// createWithMostReplicas lets the controller say how many fit, since it also counts a broker that is just restarting.
func (c *KafkaClient) createWithMostReplicas(ctx context.Context, settings TopicSettings) error {
	byDefault, err := c.defaultReplicas(ctx)
	if errors.Is(err, kafka.InvalidReplicationFactor) {
		return fmt.Errorf("there are fewer brokers than their default.replication.factor; start the others, or give --replicas: %w", err)
	}
	// After any other error, the attempt to create the topic will report it.
	for replicas := max(byDefault, SafeReplicas); ; replicas-- {
		if err := c.createTopic(ctx, settings.WithReplicas(replicas)); replicas == 1 || !errors.Is(err, kafka.InvalidReplicationFactor) {
			return err
		}
	}
}

// defaultReplicas asks what the brokers would give the topic, which needs no right but to create it.
func (c *KafkaClient) defaultReplicas(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaRequestTimeout)
	defer cancel()
	message, err := c.Transport.RoundTrip(ctx, c.Addr, &createtopics.Request{
		Topics:       []createtopics.RequestTopic{{Name: c.Topic, NumPartitions: 1, ReplicationFactor: -1}},
		ValidateOnly: true, TimeoutMs: int32(kafkaRequestTimeout.Milliseconds()),
	})
	response, ok := message.(*createtopics.Response)
	switch {
	case !ok || len(response.Topics) == 0:
		return 0, err
	case response.Topics[0].ErrorCode != 0:
		return 0, kafka.Error(response.Topics[0].ErrorCode)
	}
	return int(response.Topics[0].ReplicationFactor), nil
}

func (c *KafkaClient) createTopic(ctx context.Context, settings TopicSettings) error {
	topic := kafka.TopicConfig{Topic: c.Topic, NumPartitions: settings.Partitions, ReplicationFactor: settings.Replicas}
	for _, name := range slices.Sorted(maps.Keys(settings.Configs)) {
		topic.ConfigEntries = append(topic.ConfigEntries, kafka.ConfigEntry{ConfigName: name, ConfigValue: settings.Configs[name]})
	}
	response, err := c.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
	if err != nil {
		return err
	}
	return response.Errors[c.Topic]
}

// awaitTopic is for a new topic, of which the brokers hear a moment after the controller.
func (c *KafkaClient) awaitTopic(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		if _, err := c.Partitions(ctx); err == nil || !timing.Sleep(ctx, 50*time.Millisecond) {
			return err
		}
	}
}
