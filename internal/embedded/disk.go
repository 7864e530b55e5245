package embedded

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	mebibyte = 1 << 20
	// floorBytes is the free space under which the broker takes no new messages. That leaves
	// ClickHouse room to store what the broker has, and to delete.
	floorBytes = 128 * mebibyte
	// reserveBytes is the size of a file that holds space back, for when something else fills the disk.
	// It is given up a step at a time, since whatever filled the disk may take each step too.
	reserveBytes, reserveStep = 32 * mebibyte, 8 * mebibyte
	// workingBytes is enough for the servers to start, and to drop rows.
	workingBytes = reserveStep / 2
)

// PruneAdvice is the way out of a full disk.
const PruneAdvice = `delete old rows with "ibscope prune --keep-raw DAYS", and keep fewer from then on with "ibscope migrate --keep-raw DAYS"`

// freeBytes leaves out the space that the file system keeps for root.
func (f folder) freeBytes() (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(string(f), &stat); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: string(f), Err: err}
	}
	return int64(stat.Bavail) * int64(stat.Bsize), nil //nolint:unconvert // Bsize's type differs between systems.
}

// drawOnReserve frees enough of the reserve for a command to work, if the disk is full.
func (f folder) drawOnReserve() error {
	for {
		if free, err := f.freeBytes(); err != nil || free >= workingBytes {
			return err
		}
		info, err := os.Stat(f.path(reserveFile))
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
			return nil
		}
		if err != nil {
			return err
		}
		file, err := os.OpenFile(f.path(reserveFile), os.O_WRONLY|syscall.O_NOFOLLOW, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Truncate(max(0, info.Size()-reserveStep)), file.Sync(), file.Close()); err != nil {
			return err
		}
	}
}

// fillReserve makes the reserve whole, if that leaves the disk well above its floor.
func (f folder) fillReserve(free int64) error {
	missing := int64(reserveBytes)
	if info, err := os.Stat(f.path(reserveFile)); err == nil {
		missing -= info.Size()
	}
	if missing <= 0 || free-missing < floorBytes+reserveBytes {
		return nil
	}
	file, err := f.create(reserveFile, os.O_APPEND)
	if err != nil {
		return err
	}
	// A file system that compresses would keep no space for zeros.
	_, err = io.CopyN(file, rand.Reader, missing)
	return errors.Join(err, file.Close())
}
