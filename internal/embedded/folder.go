// Package embedded runs a ClickHouse engine and a Kafka-protocol broker out of one folder, so that
// ibscope needs no servers.
//
// The stack is a process of its own that lives as long as any command uses it. Each command holds a
// shared lock, and the stack waits for the exclusive one. The kernel frees a lock however its holder
// dies, so nothing is left behind.
package embedded

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/schema"
)

// What a data folder holds.
const (
	clickHouseDir = "clickhouse"
	engineDataDir = clickHouseDir + "/data"
	kafkaDir      = "kafka"
	replaysDir    = "replays"
	// snapshotDir is there while a backup is being made, and restoreDir until a restore is whole.
	snapshotDir = "backup.snapshot"
	restoreDir  = "restore.partial"

	reserveFile   = "disk.reserve"
	receiverFile  = "receiver.json"
	identityFile  = "ibscope.json"
	endpointsFile = "endpoints.json"
	logFile       = "stack.log"
	// startLock lets one command at a time look for the stack or start it.
	startLock = "start.lock"
	// usersLock is shared by the commands, and stackLock is held by the stack's processes.
	usersLock = "users.lock"
	stackLock = "stack.lock"
	// receiverLock is held by the command whose address is in receiverFile.
	receiverLock = "receiver.lock"

	folderFormat = 1
	user, reader = "ibscope", "ibscope_reader"
	// commandUser is ClickHouse's user for ibscope's own commands.
	commandUser = "ibscope_command"
)

type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// inode tells a folder from its copies, whatever path leads to it.
func (f folder) inode() string {
	var stat syscall.Stat_t
	_ = syscall.Stat(string(f), &stat) // A folder that has gone fails whatever comes next.
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}

type identity struct {
	Format   int    `json:"format"`
	Password string `json:"password"`
	// ReaderPassword is for a user who may only read, such as Grafana.
	ReaderPassword string `json:"reader_password"`
	// Port is ClickHouse's. It stays for as long as it is free, so that Grafana can find it.
	Port int `json:"clickhouse_port"`
	// Path is where the folder was when it was last started.
	Path string `json:"path,omitempty"`
}

// endpoints is written when the stack is ready.
type endpoints struct {
	Kafka      string `json:"kafka"`
	ClickHouse string `json:"clickhouse"`
	PID        int    `json:"pid"`
	EnginePID  int    `json:"engine_pid"`
	// The first release's stack gives none of the rest. Control is where the stack's process answers.
	Control string `json:"control"`
	// Password is commandUser's. It is new at each start, so no command can reach a copy's engine by mistake.
	Password string `json:"command_password"`
	// Folder is the inode of the folder that this file was written for.
	Folder string `json:"folder"`
}

func (e endpoints) settings(password string) (clients.Kafka, clients.ClickHouse) {
	kafka := clients.Credentials{User: user, Password: password}
	clickHouse := kafka
	if e.Password != "" {
		clickHouse = clients.Credentials{User: commandUser, Password: e.Password}
	}
	return clients.Kafka{Brokers: []string{e.Kafka}, Topic: schema.DefaultTopic, Group: clients.DefaultGroup, SASL: "plain", Credentials: kafka},
		clients.ClickHouse{Addresses: []string{e.ClickHouse}, Database: schema.DefaultDatabase, Credentials: clickHouse}
}

// prepare makes sure that the folder is ours, or may become so.
func (f folder) prepare(create bool) error {
	if _, err := os.Stat(f.path(identityFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if f.has(restoreDir) {
		return fmt.Errorf(`%s is being restored, or a restore was interrupted; if so, run "ibscope restore" again`, f)
	}
	if !create {
		return fmt.Errorf(`%s is not an ibscope data folder; "up", "demo", "replay" and "topology load" make one`, f)
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	for _, theirs := range []string{clickHouseDir, kafkaDir} {
		_, theirsErr := os.Stat(f.path(theirs))
		if _, oursErr := os.Stat(f.path(identityFile)); theirsErr == nil && oursErr != nil {
			return fmt.Errorf("%s holds a %s folder that is not ibscope's; choose an empty folder", f, theirs)
		}
	}
	return nil
}

// identity returns the folder's credentials, and makes them on first use.
func (f folder) identity() (identity, error) {
	id, err := ReadJSON[identity](f.path(identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		id = identity{Format: folderFormat, Password: rand.Text(), ReaderPassword: rand.Text()}
		return id, WriteJSON(f.path(identityFile), id)
	}
	if err == nil && id.Format > folderFormat {
		err = fmt.Errorf("%s was written by a newer ibscope", f)
	}
	return id, err
}

// ReadJSON reads a file that WriteJSON wrote.
func ReadJSON[T any](path string) (T, error) {
	var value T
	text, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// WriteJSON replaces a file in a data folder all at once. Only the folder's owner can read it.
func WriteJSON[T any](path string, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	_ = os.Remove(path + ".new") // An interrupted write may have left it, as another user.
	file, err := folder(filepath.Dir(path)).create(filepath.Base(path)+".new", os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
