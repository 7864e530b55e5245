// Package brokerlog bounds the embedded broker's log by what the workers still need of it.
//
// kfake's own retention will not do. It knows nothing of the workers, and its timer starts only when a
// topic changes, which is on a folder's first start alone.
package brokerlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ibscope/ibscope/sink/store"
)

// Log is one topic in a broker's folder, and the workers that read it.
type Log struct {
	Dir, Topic, Group string
	Store             *store.Store
	// TailBytes of each partition stay although they are stored. doctor and an interrupted replay read
	// them, and so does a worker whose newest checkpoint was lost in a power cut.
	TailBytes int64
	// RoomBytes is the most that a partition may hold. After a crash, kfake reads all of it into memory.
	RoomBytes int64
}

// neededFrom returns the first offset that a worker would read if it started now. That is the last
// message before its checkpoint, by which it knows that the log is still the same.
func (l Log) neededFrom(ctx context.Context, partition int) (int64, error) {
	checkpoint, err := l.Store.Ledger(l.Topic, partition).Checkpoint(ctx)
	if err != nil {
		return 0, fmt.Errorf("reading the checkpoint of partition %d: %w", partition, err)
	}
	return checkpoint.ToOffset - 1, nil
}

// Shrink deletes what is stored from each partition that holds more than so many bytes. The broker must not
// be running. It is for a log that the first release let grow, which may be too large for the broker to open.
func (l Log) Shrink(ctx context.Context, overBytes int64) error {
	partitions, err := l.partitions()
	for _, partition := range partitions {
		err = errors.Join(err, l.shrinkPartition(ctx, partition, overBytes))
	}
	return err
}

func (l Log) shrinkPartition(ctx context.Context, partition int, overBytes int64) error {
	files, err := l.segments(partition)
	if err != nil || files.bytes() <= overBytes || files.spare(math.MaxInt64, l.TailBytes) == 0 {
		return err
	}
	needed, err := l.neededFrom(ctx, partition)
	if err != nil {
		return err
	}
	// The oldest goes first, so that an interruption leaves no gap.
	for _, file := range files[:files.spare(needed, l.TailBytes)] {
		name := filepath.Join(l.partitionDir(partition), fmt.Sprint(file.first))
		_ = os.Remove(name + ".idx") // kfake does without an index.
		if err := os.Remove(name + ".dat"); err != nil {
			return err
		}
	}
	return nil
}

// Trimmer looks after the log of a running broker. It is not safe for concurrent use.
type Trimmer struct {
	log      Log
	broker   *kfake.Cluster
	refusals map[int]*kfake.FaultHandle
}

// Trimmer returns the Trimmer for the broker that has the log open.
func (l Log) Trimmer(broker *kfake.Cluster) *Trimmer {
	return &Trimmer{log: l, broker: broker, refusals: map[int]*kfake.FaultHandle{}}
}

// Trim deletes what no worker needs. A partition that then still has no room refuses new messages until
// a later call finds room, so nothing that the broker acknowledged is deleted before it is stored.
func (t *Trimmer) Trim(ctx context.Context) error {
	partitions, err := t.log.partitions()
	for _, partition := range partitions {
		trimErr := t.trimPartition(ctx, partition)
		files, listErr := t.log.segments(partition)
		t.refuse(partition, files.bytes() > t.log.RoomBytes)
		err = errors.Join(err, trimErr, listErr)
	}
	return err
}

// HasRoom reports whether every partition took messages after the last Trim.
func (t *Trimmer) HasRoom() bool { return len(t.refusals) == 0 }

func (t *Trimmer) trimPartition(ctx context.Context, partition int) error {
	files, err := t.log.segments(partition)
	group := t.broker.GroupInfo(t.log.Group)
	if err != nil || group == nil {
		return err
	}
	// All before the group's offset is in every table. Unlike a checkpoint, that offset cannot be from another log.
	keepFrom := group.Commits[t.log.Topic][int32(partition)].Offset - 1
	// With no room, the messages since the checkpoint go too. A crash then costs each port one interval.
	if files.bytes() <= t.log.RoomBytes && files.spare(keepFrom, t.log.TailBytes) > 0 {
		needed, err := t.log.neededFrom(ctx, partition)
		if err != nil {
			return err
		}
		keepFrom = min(keepFrom, needed)
	}
	if count := files.spare(keepFrom, t.log.TailBytes); count > 0 {
		// kfake calls an offset before the log's start out of range. The first release may have left the start in mid-file.
		start := t.broker.PartitionInfo(t.log.Topic, int32(partition)).LogStartOffset
		return t.broker.DeleteRecords(t.log.Topic, int32(partition), max(start, files[count].first))
	}
	return nil
}

func (t *Trimmer) refuse(partition int, refuse bool) {
	switch refusal := t.refusals[partition]; {
	case refuse && refusal == nil:
		t.refusals[partition] = Refuse(t.broker, t.log.Topic, int32(partition))
	case !refuse && refusal != nil:
		refusal.Remove()
		delete(t.refusals, partition)
	}
}

// Refuse has a broker answer new messages as Kafka does when its disk fails, so that producers keep them and
// try again. With no partitions it is for all. It lasts until the handle is removed.
func Refuse(broker *kfake.Cluster, topic string, partitions ...int32) *kfake.FaultHandle {
	const untilRemoved = -1
	return broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Partitions: partitions, Err: kerr.KafkaStorageError, Count: untilRemoved})
}
