package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	osuser "os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// owner is the user whom a data folder belongs to. The servers run as that user whoever starts them,
// because a file of root's in the folder would keep the owner's service from storing rows.
type owner struct{ uid, gid int }

// owner goes by the identity file, and by the folder itself until there is one.
func (f folder) owner() (owner, error) {
	info, err := os.Stat(f.path(identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		info, err = os.Stat(string(f))
	}
	if err != nil {
		return owner{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return owner{int(stat.Uid), int(stat.Gid)}, nil
}

// hasRootAsGuest reports whether this process is root, in a folder that is not root's.
func (o owner) hasRootAsGuest() bool { return os.Geteuid() == 0 && o.uid != 0 }

// groups returns those that the owner is known to be in. The way to the folder may be open to one of them only.
func (o owner) groups() (groups []uint32) {
	known, err := osuser.LookupId(strconv.Itoa(o.uid))
	if err != nil {
		return nil
	}
	ids, _ := known.GroupIds()
	for _, id := range ids {
		if number, err := strconv.ParseUint(id, 10, 32); err == nil {
			groups = append(groups, uint32(number))
		}
	}
	return groups
}

// create opens a file in the folder for writing, and leaves it the owner's.
func (f folder) create(name string, flags int) (*os.File, error) {
	o, err := f.owner()
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW|flags, 0o600)
	if err != nil || !o.hasRootAsGuest() {
		return file, err
	}
	if err := file.Chown(o.uid, o.gid); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// createLocks comes before the first use of a lock, which would make its file this process's own.
func (f folder) createLocks() error {
	for _, name := range []string{startLock, usersLock, stackLock, receiverLock} {
		file, err := f.create(name, os.O_EXCL)
		if err == nil {
			err = file.Close()
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// giveTo hands the owner what is root's among these files and folders. It follows no link out of the folder.
func (f folder) giveTo(o owner, tops ...string) error {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // It holds only the folder open.
	give := func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil || info.Sys().(*syscall.Stat_t).Uid != 0 {
			return err
		}
		return root.Lchown(name, o.uid, o.gid)
	}
	for _, top := range tops {
		if f.has(top) {
			err = errors.Join(err, fs.WalkDir(root.FS(), top, give))
		}
	}
	return err
}

// checkAccess names the first file of the servers' that this process could not use. ClickHouse would
// start over such a file, and then fail every insert or merge. Looking into the parts takes much longer than the rest.
func (f folder) checkAccess(intoParts bool) error {
	for _, top := range []string{clickHouseDir, kafkaDir, replaysDir} {
		err := fs.WalkDir(os.DirFS(string(f)), top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !intoParts && entry.IsDir() && isPart(name) {
				return fs.SkipDir
			}
			if err == nil {
				err = unix.Access(f.path(name), accessNeeded(name, entry))
			}
			if err == nil || errors.Is(err, fs.ErrNotExist) { // Files come and go while the servers run.
				return nil
			}
			return f.explain(fmt.Errorf("cannot use %s: %w", f.path(name), err))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func accessNeeded(name string, entry fs.DirEntry) uint32 {
	switch {
	case entry.IsDir():
		return unix.R_OK | unix.W_OK | unix.X_OK
	case isPart(filepath.Dir(name)):
		return unix.R_OK // ClickHouse's FREEZE makes these read-only.
	}
	return unix.R_OK | unix.W_OK
}

// explain adds the way out to an error that a file's owner or a full disk caused.
func (f folder) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		info, statErr := os.Stat(string(f))
		if statErr != nil {
			return err
		}
		uid := int(info.Sys().(*syscall.Stat_t).Uid)
		if uid != os.Geteuid() {
			return fmt.Errorf("%w; the folder belongs to %s, so run this as that user or with sudo", err, userName(uid))
		}
		return fmt.Errorf(`%w; a command run as root may have left files in the folder, or their modes were changed. `+
			`Stop ibscope, and run "sudo chown -R %s %s" and "chmod -R u+rwX %[3]s"`, err, userName(uid), f)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf(`%w; the disk is full, and the folder has no reserve left. Free 10 MiB on it, and then %s`, err, PruneAdvice)
	}
	return err
}

func userName(uid int) string {
	known, err := osuser.LookupId(strconv.Itoa(uid))
	if err != nil {
		return strconv.Itoa(uid)
	}
	return known.Username
}
