package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded/brokerlog"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// topicSettings turn the broker's own retention off. Package brokerlog trims the log, a segment at a time.
var topicSettings = clients.TopicSettings{Partitions: 2, Replicas: 1, Configs: map[string]string{
	"retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": "16777216",
}}

func (f folder) brokerLog(db *store.Store) brokerlog.Log {
	return brokerlog.Log{
		Dir: f.path(kafkaDir), Topic: schema.DefaultTopic, Group: clients.DefaultGroup, Store: db,
		TailBytes: 32 * mebibyte, RoomBytes: 512 * mebibyte,
	}
}

// shrinkLog is for what cannot wait until the broker runs: a log that is too large to open, or a full disk.
func (f folder) shrinkLog(ctx context.Context, log brokerlog.Log) error {
	if free, err := f.freeBytes(); err == nil && free < floorBytes {
		return log.Shrink(ctx, 0)
	}
	return log.Shrink(ctx, log.RoomBytes)
}

func setUpTopic(ctx context.Context, settings clients.Kafka) error {
	client, err := settings.Open()
	if err != nil {
		return err
	}
	defer client.Close()
	if created, err := client.EnsureTopic(ctx, topicSettings); created || err != nil {
		return err
	}
	// The first release's topic has a limit in bytes, by which the broker would delete what is not stored yet.
	response, err := client.IncrementalAlterConfigs(ctx, &kafka.IncrementalAlterConfigsRequest{Resources: []kafka.IncrementalAlterConfigsRequestResource{{
		ResourceType: kafka.ResourceTypeTopic, ResourceName: settings.Topic,
		Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: "retention.bytes", Value: "-1", ConfigOperation: kafka.ConfigOperationSet}},
	}}})
	if err == nil {
		err = response.Resources[0].Error
	}
	if err != nil {
		return fmt.Errorf("turning the broker's retention off: %w", err)
	}
	return nil
}

// StartBroker runs kfake, franz-go's single-process Kafka, with its log in a folder. The access options say how clients reach it.
func StartBroker(dir string, access ...kfake.Opt) (*kfake.Cluster, error) {
	options := append([]kfake.Opt{kfake.NumBrokers(1), kfake.DataDir(dir)}, access...)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// kfake reads back only a folder that it has once closed, so a first run that was killed would be lost.
	if _, err := os.Stat(filepath.Join(dir, "meta.json")); errors.Is(err, fs.ErrNotExist) {
		first, err := kfake.NewCluster(options...)
		if err != nil {
			return nil, fmt.Errorf("starting the broker: %w", err)
		}
		first.Close()
	}
	// No group member outlives the stack, and one that is remembered holds up the next join.
	if err := os.Remove(filepath.Join(dir, "session_state.json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	broker, err := kfake.NewCluster(options...)
	if err != nil {
		return nil, fmt.Errorf("starting the broker: %w", err)
	}
	return broker, nil
}
