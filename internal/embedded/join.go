package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/filelock"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/embedded/engine"
)

// Options say which stack to join.
type Options struct {
	Dir string
	// Create allows a folder that has no stack yet.
	Create bool
	Engine engine.Source
}

// Stack is one command's use of a running stack.
type Stack struct {
	Kafka      clients.Kafka
	ClickHouse clients.ClickHouse
	folder     folder
	membership *os.File
}

// Join returns the folder's stack, and starts it if it is not running. The program must call
// RunIfChild first thing in main.
func Join(ctx context.Context, options Options) (*Stack, error) {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	s := &Stack{folder: folder(dir)}
	if err := s.folder.prepare(options.Create); err != nil {
		return nil, err
	}
	turn, err := filelock.Await(ctx, s.folder.path(startLock), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	id, err := s.folder.identity()
	if err != nil {
		return nil, err
	}
	// This waits for a stack that is shutting down, and keeps any other from doing so.
	if s.membership, err = filelock.Await(ctx, s.folder.path(usersLock), filelock.Shared); err != nil {
		return nil, err
	}
	found, err := s.findOrStart(ctx, options.Engine)
	if err != nil {
		return nil, errors.Join(err, s.membership.Close())
	}
	s.Kafka, s.ClickHouse = found.settings(id.Password)
	return s, nil
}

func (s *Stack) findOrStart(ctx context.Context, source engine.Source) (endpoints, error) {
	for started := false; ; {
		lock, err := filelock.Try(s.folder.path(stackLock), filelock.Exclusive)
		switch {
		case err != nil:
			return endpoints{}, err
		case lock != nil && started:
			return endpoints{}, errors.Join(s.failure("did not start"), lock.Close())
		case lock != nil:
			if err := errors.Join(s.start(ctx, source, lock), lock.Close()); err != nil {
				return endpoints{}, err
			}
			started = true
		default:
			// A killed stack's engine holds the lock for a moment longer.
			if found, err := ReadJSON[endpoints](s.folder.path(endpointsFile)); err == nil && found.answers(ctx) {
				return found, nil
			}
		}
		if !timing.Sleep(ctx, filelock.Poll) {
			return endpoints{}, ctx.Err()
		}
	}
}

func (s *Stack) start(ctx context.Context, source engine.Source, lock *os.File) error {
	if err := os.Remove(s.folder.path(endpointsFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	program, err := source.Find(ctx)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(s.folder.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(self, "embedded-stack", string(s.folder), program) //nolint:noctx // It outlives this command if another joins.
	// A library that was preloaded for this command, such as a fabric simulator's, is not the servers'.
	command.Env = append(os.Environ(), hostVariable+"=1", "LD_PRELOAD=")
	command.Stdout, command.Stderr, command.ExtraFiles = log, log, []*os.File{lock}
	// Out of the terminal's reach, so that Ctrl-C leaves the servers up while the command drains.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return fmt.Errorf("starting the embedded stack: %w", err)
	}
	go func() { _ = command.Wait() }()
	return nil
}

// failure quotes the end of the stack's log.
func (s *Stack) failure(what string) error {
	const quoted = 2000
	log, _ := os.ReadFile(s.folder.path(logFile))
	tail := strings.TrimSpace(string(log[max(0, len(log)-quoted):]))
	return errors.New(strings.TrimSpace(fmt.Sprintf("the embedded stack in %s %s\n%s", s.folder, what, tail)))
}

// Watch returns nil when ctx ends, or an error if the stack dies first.
func (s *Stack) Watch(ctx context.Context) error {
	for timing.Sleep(ctx, time.Second) {
		if filelock.IsFree(s.folder.path(stackLock), filelock.Shared) {
			return s.failure("has stopped")
		}
	}
	return nil
}

// Close gives the stack up. The last command to do so waits until it has shut down.
func (s *Stack) Close() error {
	turn, err := filelock.Await(context.Background(), s.folder.path(startLock), filelock.Exclusive)
	if err = errors.Join(err, s.membership.Close()); err != nil {
		return err
	}
	defer turn.Close()
	// The stack holds the users' lock exclusively once it has noticed that they are gone.
	last := filelock.IsFree(s.folder.path(usersLock), filelock.Exclusive) || !filelock.IsFree(s.folder.path(usersLock), filelock.Shared)
	for last && !filelock.IsFree(s.folder.path(stackLock), filelock.Shared) {
		time.Sleep(filelock.Poll)
	}
	return nil
}

// Discard deletes a data folder, unless its stack is running.
func Discard(dir string) error {
	f := folder(dir)
	if f.prepare(false) != nil || !filelock.IsFree(f.path(stackLock), filelock.Shared) {
		return nil //nolint:nilerr // A folder that is not ours is not ours to delete.
	}
	return os.RemoveAll(dir)
}
