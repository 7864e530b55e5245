package embedded

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// takeSnapshot fills the snapshot folder with the data as it is at one moment.
//
// ClickHouse's BACKUP takes each table at a moment of its own, so a worker's plans would not fit its rows.
// Here the engine stands still instead, and the snapshot is what kill -9 would have left. Every writer resumes
// exactly from that. The broker goes on taking messages, which only adds to what the worker has yet to read.
func (k *keeper) takeSnapshot() error {
	if err := os.RemoveAll(k.folder.path(snapshotDir)); err != nil {
		return err
	}
	if err := os.MkdirAll(k.folder.path(path.Join(snapshotDir, clickHouseDir)), 0o700); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.engine.WhilePaused(func() error {
		// A replay's bookmark says what the broker has, so it is taken before the broker's log.
		for _, top := range []string{identityFile, replaysDir, kafkaDir, engineDataDir} {
			if err := fs.WalkDir(os.DirFS(string(k.folder)), top, k.folder.addToSnapshot); err != nil {
				return err
			}
		}
		return nil
	})
}

// addToSnapshot is an fs.WalkDirFunc. It links the files that hold the data, which takes no time and no space.
func (f folder) addToSnapshot(name string, entry fs.DirEntry, err error) error {
	from, to := f.path(name), f.path(path.Join(snapshotDir, name))
	switch {
	case err != nil:
	case entry.IsDir() && isUnfinished(name):
		return fs.SkipDir
	case entry.IsDir():
		err = os.Mkdir(to, 0o700)
	case entry.Type() == fs.ModeSymlink:
		var target string
		if target, err = os.Readlink(from); err == nil {
			err = os.Symlink(target, to)
		}
	case isPart(path.Dir(name)), strings.HasPrefix(name, kafkaDir+"/partitions/"):
		err = os.Link(from, to) // A part never changes, and the broker only appends.
	default:
		err = copyFile(from, to)
	}
	// The broker and a replay are still running, and rename their temporary files.
	if errors.Is(err, fs.ErrNotExist) && (strings.HasSuffix(name, ".tmp") || strings.HasPrefix(name, replaysDir)) {
		return nil
	}
	return err
}

// isPart reports whether a folder, named from the data folder on, is or is in one of ClickHouse's parts.
// Those are at store/PREFIX/TABLE/PART.
func isPart(name string) bool {
	inStore, found := strings.CutPrefix(name, engineDataDir+"/store/")
	steps := strings.Split(inStore, "/")
	const part = 2
	return found && len(steps) > part && steps[part] != "deduplication_logs"
}

// isUnfinished reports whether ClickHouse would delete a folder when it starts.
func isUnfinished(name string) bool {
	base := path.Base(name)
	return name == engineDataDir+"/tmp" || isPart(name) && (strings.HasPrefix(base, "tmp_") || strings.HasPrefix(base, "delete_tmp_"))
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
