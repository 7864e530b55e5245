package clients

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
)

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
