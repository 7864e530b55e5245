package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"github.com/ibscope/ibscope/internal/base/filelock"
	"github.com/ibscope/ibscope/internal/embedded/archive"
)

// serveBackup is the stack's half of a backup. The snapshot is deleted however the command ends.
func (k *keeper) serveBackup(w http.ResponseWriter, _ *http.Request) {
	k.backingUp.Lock()
	defer k.backingUp.Unlock()
	defer func() { _ = os.RemoveAll(k.folder.path(snapshotDir)) }() // The next backup or start tries again.
	if err := k.takeSnapshot(); err != nil {
		http.Error(w, "taking a snapshot: "+k.folder.explain(err).Error(), http.StatusInternalServerError)
		return
	}
	if err := archive.Pack(w, k.folder.path(snapshotDir)); err != nil {
		fmt.Fprintln(os.Stderr, "sending a backup:", err)
		panic(http.ErrAbortHandler) // This is how net/http breaks an answer off, so that it does not look whole.
	}
}

// Backup writes the whole folder, as it is at one moment, to a new file, and returns that file's size.
// The file gets its name only once it is whole and on disk.
func (s *Stack) Backup(ctx context.Context, path string) (int64, error) {
	if err := s.folder.checkBackupPath(path); err != nil {
		return 0, err
	}
	// The lock tells a backup that is under way from what an interrupted one left.
	lock, err := filelock.Try(path+".partial", filelock.Exclusive)
	if err != nil {
		return 0, err
	}
	if lock == nil {
		return 0, fmt.Errorf("another backup is writing %s", path)
	}
	defer lock.Close()
	size, err := s.download(ctx, lock.Name(), path)
	if err != nil {
		return 0, errors.Join(err, os.Remove(lock.Name()))
	}
	return size, syncPath(filepath.Dir(path))
}

// checkBackupPath refuses a place where the file would be open to others, be lost with the folder, or end up in the next backup.
func (f folder) checkBackupPath(path string) error {
	if path == "-" {
		return errors.New("a backup goes to a file, and not to standard output")
	}
	// The backup holds passwords, and would take over the owner and the mode of a file that is there.
	if left, err := os.Lstat(path + ".partial"); err == nil && (left.Mode() != 0o600 || int(left.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		return fmt.Errorf("%s.partial is in the way, and others could read it; delete it, or give another name", path)
	}
	parent, absErr := filepath.Abs(filepath.Dir(path))
	parent, parentErr := filepath.EvalSymlinks(parent)
	data, dataErr := filepath.EvalSymlinks(string(f))
	if err := errors.Join(absErr, parentErr, dataErr); err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	if within, err := filepath.Rel(data, parent); err == nil && filepath.IsLocal(within) {
		return fmt.Errorf("%s is inside the data folder; keep a backup elsewhere, and on another disk if you can", path)
	}
	return nil
}

func (s *Stack) download(ctx context.Context, partial, path string) (int64, error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return 0, errors.Join(err, fmt.Errorf("%s exists already; a backup replaces nothing, so give a new name", path))
	}
	body, err := s.ask(ctx, backupRoute)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, body)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = s.failure("broke the backup off")
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return 0, fmt.Errorf("no backup was made: %w", err)
	}
	return size, os.Rename(partial, path)
}

// syncPath puts a file, or a folder's list of names, on disk.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
