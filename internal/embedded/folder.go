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

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/schema"
)

// What a data folder holds, besides the clickhouse and kafka folders.
const (
	identityFile  = "ibscope.json"
	endpointsFile = "endpoints.json"
	logFile       = "stack.log"
	// startLock lets one command at a time look for the stack or start it.
	startLock = "start.lock"
	// usersLock is shared by the commands, and stackLock is held by the stack's processes.
	usersLock = "users.lock"
	stackLock = "stack.lock"

	folderFormat = 1
	user, reader = "ibscope", "ibscope_reader"
)

type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

type identity struct {
	Format   int    `json:"format"`
	Password string `json:"password"`
	// ReaderPassword is for a user who may only read, such as Grafana.
	ReaderPassword string `json:"reader_password"`
	// Port is ClickHouse's. It stays for as long as it is free, so that Grafana can find it.
	Port int `json:"clickhouse_port"`
}

// endpoints is written when the stack is ready.
type endpoints struct {
	Kafka      string `json:"kafka"`
	ClickHouse string `json:"clickhouse"`
	PID        int    `json:"pid"`
	EnginePID  int    `json:"engine_pid"`
}

func (e endpoints) settings(password string) (clients.Kafka, clients.ClickHouse) {
	credentials := clients.Credentials{User: user, Password: password}
	return clients.Kafka{Brokers: []string{e.Kafka}, Topic: schema.DefaultTopic, Group: clients.DefaultGroup, SASL: "plain", Credentials: credentials},
		clients.ClickHouse{Addresses: []string{e.ClickHouse}, Database: schema.DefaultDatabase, Credentials: credentials}
}

// prepare makes sure that the folder is ours, or may become so.
func (f folder) prepare(create bool) error {
	if _, err := os.Stat(f.path(identityFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !create {
		return fmt.Errorf(`%s is not an ibscope data folder; "up", "demo", "replay" and "topology load" make one`, f)
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	for _, theirs := range []string{"clickhouse", "kafka"} {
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

// WriteJSON replaces a file in a data folder all at once. Only its owner can read it.
func WriteJSON[T any](path string, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
