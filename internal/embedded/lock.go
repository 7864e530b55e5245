package embedded

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibscope/ibscope/internal/base/timing"
)

const lockPoll = 20 * time.Millisecond

// tryLock returns the locked file, or nil if somebody else has the lock. The lock lasts until every
// process that inherited the file has closed it.
func (f folder) tryLock(name string, mode int) (*os.File, error) {
	file, err := os.OpenFile(f.path(name), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), mode|unix.LOCK_NB); err == nil {
		return file, nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(err, file.Close())
}

func (f folder) lock(ctx context.Context, name string, mode int) (*os.File, error) {
	for {
		if file, err := f.tryLock(name, mode); file != nil || err != nil {
			return file, err
		}
		if !timing.Sleep(ctx, lockPoll) {
			return nil, ctx.Err()
		}
	}
}

// isFree reports whether a lock could be taken just now.
func (f folder) isFree(name string, mode int) bool {
	file, _ := f.tryLock(name, mode)
	return file != nil && file.Close() == nil
}
