package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/embedded/brokerlog"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	roundEvery   = time.Second
	roundTimeout = 10 * time.Second
	maxLogBytes  = 8 * mebibyte
)

// keeper is the part of the stack's process that looks after the folder while the servers run.
type keeper struct {
	folder folder
	broker *kfake.Cluster
	engine *engine.Process
	store  *store.Store
	// backingUp is held for as long as a backup uses the snapshot folder.
	backingUp sync.Mutex

	// mu guards the rest, and keeps the log from being trimmed while a snapshot is taken.
	mu      sync.Mutex
	trimmer *brokerlog.Trimmer
	// diskRefusal is set while the disk is under its floor.
	diskRefusal *kfake.FaultHandle
}

func (k *keeper) run(ctx context.Context) error {
	for timing.Sleep(ctx, roundEvery) {
		k.round(ctx)
	}
	return nil
}

// round logs its errors, and the next round tries again.
func (k *keeper) round(ctx context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	limited, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if err := errors.Join(k.trimmer.Trim(limited), k.guardDisk(), k.boundStackLog()); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "looking after the data folder:", err)
	}
}

func (k *keeper) guardDisk() error {
	free, err := k.folder.freeBytes()
	if err != nil {
		return err
	}
	switch isFull := free < floorBytes; {
	case isFull && k.diskRefusal == nil:
		k.diskRefusal = brokerlog.Refuse(k.broker, schema.DefaultTopic)
	case !isFull && k.diskRefusal != nil:
		k.diskRefusal.Remove()
		k.diskRefusal = nil
	}
	return k.folder.fillReserve(free)
}

// boundStackLog starts the servers' own log afresh when it is large. Otherwise only a start would.
func (k *keeper) boundStackLog() error {
	if info, err := os.Stderr.Stat(); err != nil || info.Size() <= maxLogBytes {
		return err
	}
	return os.Stderr.Truncate(0)
}

// Storage says whether a running stack can store rows.
type Storage struct {
	// SpareBytes is how much more the disk takes before the stack refuses new messages.
	SpareBytes int64 `json:"spare_bytes"`
	// Obstacle says why rows cannot be stored, and what to do. It is empty if they can.
	Obstacle string `json:"obstacle"`
}

func (k *keeper) storage(ctx context.Context) Storage {
	free, err := k.folder.freeBytes()
	if err == nil {
		err = k.findObstacle(ctx, free)
	}
	storage := Storage{SpareBytes: max(0, free-floorBytes)}
	if err != nil {
		storage.Obstacle = err.Error()
	}
	return storage
}

func (k *keeper) findObstacle(ctx context.Context, free int64) error {
	if free < floorBytes {
		return fmt.Errorf("the disk of %s has %s free, and nothing new is taken under %s; %s",
			k.folder, humanize.IBytes(uint64(free)), humanize.IBytes(floorBytes), PruneAdvice)
	}
	if err := k.folder.checkAccess(false); err != nil {
		return err
	}
	if err := k.folder.tryWrite(); err != nil {
		return err
	}
	if err := k.store.CheckWorkerTables(ctx); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.trimmer.HasRoom() {
		return errors.New(`the broker is full of messages that are not stored yet, and takes no more; run "ibscope up", or read its log`)
	}
	return nil
}

// tryWrite finds what neither the free space nor the permissions show, such as a quota or a want of inodes.
func (f folder) tryWrite() error {
	file, err := os.CreateTemp(f.path(clickHouseDir), "probe")
	if err != nil {
		return err
	}
	const block = 4096
	_, err = file.Write(make([]byte, block))
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}
