package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ibscope/ibscope/internal/base/clients"
)

// topicSettings keep the log by size alone: kfake restarts a log that retention has emptied from
// offset 0, and it holds an index entry in memory for every batch that it keeps.
var topicSettings = clients.TopicSettings{Partitions: 2, Replicas: 1, Configs: map[string]string{
	"retention.ms": "-1", "retention.bytes": "134217728", "segment.bytes": "16777216",
}}

// StartBroker runs kfake, franz-go's single-process Kafka, with its log in a folder. The access options say how clients reach it.
func StartBroker(dir string, access ...kfake.Opt) (*kfake.Cluster, error) {
	options := append([]kfake.Opt{kfake.NumBrokers(1), kfake.DataDir(dir), kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "5000"})}, access...)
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
