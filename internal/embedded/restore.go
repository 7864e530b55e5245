package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ibscope/ibscope/internal/base/filelock"
	"github.com/ibscope/ibscope/internal/embedded/archive"
)

// Restore makes a data folder from a file that Backup wrote. It refuses a folder that has data.
//
// It unpacks into a folder inside, and then moves the identity file up last. Until then the whole is no
// data folder, and that inner folder tells other commands why. Running it again clears what an interrupted run left.
func Restore(ctx context.Context, dir, path string) error {
	backup, err := os.Open(path)
	if err != nil {
		return err
	}
	defer backup.Close()
	f := folder(dir)
	if err := f.checkEmpty(); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), f.createLocks()); err != nil {
		return err
	}
	turn, err := filelock.Await(ctx, f.path(startLock), filelock.Exclusive)
	if err != nil {
		return err
	}
	defer turn.Close()
	// Another command may have had its turn first.
	if err := f.checkEmpty(); err != nil {
		return err
	}
	if err := f.clearRestore(); err != nil {
		return err
	}
	staged := folder(f.path(restoreDir))
	if err := staged.unpack(ctx, backup); err != nil {
		return errors.Join(fmt.Errorf("nothing was restored from %s: %w", path, err), f.clearRestore(), os.Remove(string(staged)))
	}
	return f.adopt(staged)
}

func (f folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

func (f folder) checkEmpty() error {
	isInterruptedRestore := f.has(restoreDir)
	if f.has(identityFile) || !isInterruptedRestore && (f.has(clickHouseDir) || f.has(kafkaDir) || f.has(replaysDir)) {
		return fmt.Errorf("%s has data, and a restore replaces nothing; give a new folder, or stop ibscope and move this one aside", f)
	}
	return nil
}

// clearRestore leaves an empty restore folder. That one stays throughout, as the sign that the rest may be deleted.
func (f folder) clearRestore() error {
	err := os.MkdirAll(f.path(restoreDir), 0o700)
	for _, name := range []string{clickHouseDir, kafkaDir, replaysDir} {
		err = errors.Join(err, os.RemoveAll(f.path(name)))
	}
	left, listErr := os.ReadDir(f.path(restoreDir))
	for _, entry := range left {
		err = errors.Join(err, os.RemoveAll(filepath.Join(f.path(restoreDir), entry.Name())))
	}
	return errors.Join(err, listErr)
}

func (f folder) unpack(ctx context.Context, backup *os.File) error {
	if err := archive.Unpack(ctx, backup, string(f)); err != nil {
		if _, isOurs := errors.AsType[*fs.PathError](err); isOurs || ctx.Err() != nil {
			return err
		}
		return fmt.Errorf("it is cut off, damaged or no backup of ibscope's: %w", err)
	}
	if !f.has(identityFile) || !f.has(engineDataDir) || !f.has(kafkaDir) {
		return errors.New("it is no backup of ibscope's")
	}
	_, err := f.identity()
	return err
}

// adopt gives what was unpacked to the folder's owner, puts it on disk, and moves it up.
func (f folder) adopt(staged folder) error {
	o, err := f.owner()
	if err != nil {
		return err
	}
	if o.hasRootAsGuest() {
		if err := f.giveTo(o, restoreDir); err != nil {
			return err
		}
	}
	err = filepath.WalkDir(string(staged), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return syncPath(path)
	})
	for _, name := range []string{clickHouseDir, kafkaDir, replaysDir, identityFile} {
		if err == nil && staged.has(name) {
			err = errors.Join(os.Rename(staged.path(name), f.path(name)), syncPath(string(f)))
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(string(staged))
}
