package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/ibscope/ibscope/internal/base/timing"
)

// With so many replicas, of which so many must have each message, a topic can lose a broker
// without losing a message or refusing a write.
const (
	SafeReplicas = 3
	SafeInSync   = 2
)

// TopicSettings are how our topic is to be created.
type TopicSettings struct {
	Partitions int
	// Replicas is 0 for SafeReplicas, or as many as there are brokers if that is fewer, and -1 for the brokers' default.
	Replicas int
	Configs  map[string]string
}

// Preferred returns the settings as they are where the brokers allow them all.
func (s TopicSettings) Preferred() TopicSettings {
	s.Replicas = cmp.Or(s.Replicas, SafeReplicas)
	if s.Replicas >= SafeReplicas {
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
	err := c.createTopic(ctx, settings.Preferred(), &kafka.CreateTopicsRequest{})
	if settings.Replicas == 0 && errors.Is(err, kafka.InvalidReplicationFactor) {
		err = c.createOnFewBrokers(ctx, settings)
	}
	if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return false, fmt.Errorf("creating topic %s: %w", c.Topic, err)
	}
	return err == nil, c.awaitTopic(ctx)
}

// createOnFewBrokers gives the topic a replica on every broker. It fails if their own default asks for more,
// which shows a cluster whose other brokers have yet to start.
func (c *KafkaClient) createOnFewBrokers(ctx context.Context, settings TopicSettings) error {
	settings.Replicas = -1
	err := c.createTopic(ctx, settings, &kafka.CreateTopicsRequest{ValidateOnly: true})
	if errors.Is(err, kafka.InvalidReplicationFactor) {
		return fmt.Errorf("there are fewer brokers than their default.replication.factor; start the others, or give --replicas: %w", err)
	}
	for settings.Replicas = SafeReplicas - 1; settings.Replicas > 0; settings.Replicas-- {
		if err = c.createTopic(ctx, settings, &kafka.CreateTopicsRequest{}); !errors.Is(err, kafka.InvalidReplicationFactor) {
			break
		}
	}
	return err
}

// createTopic adds the topic to the request, and sends that.
func (c *KafkaClient) createTopic(ctx context.Context, settings TopicSettings, request *kafka.CreateTopicsRequest) error {
	topic := kafka.TopicConfig{Topic: c.Topic, NumPartitions: settings.Partitions, ReplicationFactor: settings.Replicas}
	for _, name := range slices.Sorted(maps.Keys(settings.Configs)) {
		topic.ConfigEntries = append(topic.ConfigEntries, kafka.ConfigEntry{ConfigName: name, ConfigValue: settings.Configs[name]})
	}
	request.Topics = []kafka.TopicConfig{topic}
	response, err := c.CreateTopics(ctx, request)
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

// GrowTopic raises the number of partitions.
func (c *KafkaClient) GrowTopic(ctx context.Context, partitions int) error {
	response, err := c.CreatePartitions(ctx, &kafka.CreatePartitionsRequest{
		Topics: []kafka.TopicPartitionsConfig{{Name: c.Topic, Count: int32(partitions)}},
	})
	if err == nil {
		err = response.Errors[c.Topic]
	}
	if err != nil {
		return fmt.Errorf("adding partitions to topic %s: %w", c.Topic, err)
	}
	return nil
}

// Partitions returns how many partitions the topic has.
func (c *KafkaClient) Partitions(ctx context.Context) (int, error) {
	partitions, err := c.Placement(ctx)
	return len(partitions), err
}

// Placement returns the topic's partitions, with their leaders and replicas.
func (c *KafkaClient) Placement(ctx context.Context) ([]kafka.Partition, error) {
	response, err := c.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{c.Topic}})
	if err == nil && len(response.Topics) > 0 {
		err = response.Topics[0].Error
	}
	if err == nil && (len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0) {
		err = kafka.UnknownTopicOrPartition
	}
	if err != nil {
		return nil, c.lookUpError(err)
	}
	return response.Topics[0].Partitions, nil
}

// BrokerCount returns how many brokers are live.
func (c *KafkaClient) BrokerCount(ctx context.Context) (int, error) {
	response, err := c.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{c.Topic}})
	if err != nil {
		return 0, fmt.Errorf("listing the brokers: %w", err)
	}
	return len(response.Brokers), nil
}

// TopicConfigs returns the settings in force, whether they are the topic's own or the brokers'.
func (c *KafkaClient) TopicConfigs(ctx context.Context, names ...string) (map[string]string, error) {
	response, err := c.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{
		Resources: []kafka.DescribeConfigRequestResource{{ResourceType: kafka.ResourceTypeTopic, ResourceName: c.Topic, ConfigNames: names}},
	})
	configs := map[string]string{}
	for i := 0; err == nil && i < len(response.Resources); i++ {
		err = response.Resources[i].Error
		for _, entry := range response.Resources[i].ConfigEntries {
			configs[entry.ConfigName] = entry.ConfigValue
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the settings of topic %s: %w", c.Topic, err)
	}
	return configs, nil
}

// Bounds returns the offset of a partition's first message, and the one after its last.
func (c *KafkaClient) Bounds(ctx context.Context, partition int) (first, end int64, err error) {
	offsets, err := c.listOffsets(ctx, kafka.FirstOffsetOf(partition), kafka.LastOffsetOf(partition))
	return offsets.FirstOffset, offsets.LastOffset, err
}

// OffsetAfter returns the first offset whose message is stamped later than unixMs, or -1.
func (c *KafkaClient) OffsetAfter(ctx context.Context, partition int, unixMs int64) (int64, error) {
	offsets, err := c.listOffsets(ctx, kafka.OffsetRequest{Partition: partition, Timestamp: unixMs + 1})
	for offset := range offsets.Offsets {
		return offset, err
	}
	return -1, err
}

func (c *KafkaClient) listOffsets(ctx context.Context, requests ...kafka.OffsetRequest) (kafka.PartitionOffsets, error) {
	var offsets kafka.PartitionOffsets
	response, err := c.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{c.Topic: requests}})
	if err == nil && len(response.Topics[c.Topic]) == 0 {
		err = kafka.UnknownTopicOrPartition
	}
	if err == nil {
		offsets = response.Topics[c.Topic][0]
		err = offsets.Error
	}
	if err != nil {
		return offsets, fmt.Errorf("listing the offsets of partition %d: %w", requests[0].Partition, err)
	}
	return offsets, nil
}

// Progress is how far the consumer group has come in a partition.
type Progress struct {
	First, Committed, End int64
}

// Lag returns how many messages wait for a worker.
func (p Progress) Lag() int64 { return max(0, p.End-max(p.Committed, p.First)) }

// Progress returns the consumer group's progress, indexed by partition.
func (c *KafkaClient) Progress(ctx context.Context) ([]Progress, error) {
	count, err := c.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	progress, partitions := make([]Progress, count), make([]int, count)
	for i := range count {
		partitions[i] = i
		if progress[i].First, progress[i].End, err = c.Bounds(ctx, i); err != nil {
			return nil, err
		}
	}
	response, err := c.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: c.Group, Topics: map[string][]int{c.Topic: partitions}})
	if err == nil {
		err = response.Error
	}
	if errors.Is(err, kafka.GroupIdNotFound) {
		return progress, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", c.Group, err)
	}
	for _, committed := range response.Topics[c.Topic] {
		progress[committed.Partition].Committed = committed.CommittedOffset
	}
	return progress, nil
}
