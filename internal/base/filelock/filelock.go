// Package filelock takes locks that the kernel frees however their holder dies. A lock is an open file,
// so a child process can inherit it. It lasts until every process that has the file has closed it.
package filelock

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibscope/ibscope/internal/base/timing"
)

// Mode says whether others may hold the lock too.
type Mode int

// The modes.
const (
	Shared    Mode = unix.LOCK_SH
	Exclusive Mode = unix.LOCK_EX
)

// Poll is how often a lock that somebody else has is tried again.
const Poll = 20 * time.Millisecond

// Try returns the locked file, or nil if somebody else has the lock.
func Try(path string, mode Mode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), int(mode)|unix.LOCK_NB); err == nil {
		return file, nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(err, file.Close())
}

// Await returns the locked file, once the lock is free.
func Await(ctx context.Context, path string, mode Mode) (*os.File, error) {
	for {
		if file, err := Try(path, mode); file != nil || err != nil {
			return file, err
		}
		if !timing.Sleep(ctx, Poll) {
			return nil, ctx.Err()
		}
	}
}

// IsFree reports whether a lock could be taken just now.
func IsFree(path string, mode Mode) bool {
	file, _ := Try(path, mode)
	return file != nil && file.Close() == nil
}
