// Package program runs an outside command, such as ibnetdiscover or sacct, within a time limit.
package program

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Program is an outside command.
type Program struct {
	// Line is the command and its arguments, with blanks between them. No shell reads it.
	Line    string
	Timeout time.Duration
	// Env is added to this process's variables.
	Env []string
	// Input is its standard input, which other users cannot see.
	Input string
}

// Name returns the command without its arguments, which may hold a key.
func (p Program) Name() string { return append(strings.Fields(p.Line), "")[0] }

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 400
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(p), nil
}

// command takes a Line that is not empty. The command is killed when ctx ends.
func (p Program) command(ctx context.Context, more ...string) *exec.Cmd {
	words := append(strings.Fields(p.Line), more...)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Env = append(command.Environ(), p.Env...)
	if p.Input != "" {
		command.Stdin = strings.NewReader(p.Input)
	}
	// A wrapper such as sudo or ssh has children, which must go too.
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

var errEmpty = errors.New("the command to run is empty")

func (p Program) errTimeout() error {
	return fmt.Errorf("%s did not finish within %s", p.Name(), p.Timeout)
}

// Feed runs a program that only takes Input. Its exit status alone counts, so it may leave a child running.
// Its complaints go to our standard error and not into the error, since they may hold a secret.
func Feed(ctx context.Context, p Program) error {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	if p.Name() == "" {
		return errEmpty
	}
	command := p.command(ctx)
	command.Stderr = os.Stderr
	switch err := command.Run(); {
	case command.ProcessState != nil && command.ProcessState.Success():
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return p.errTimeout()
	default:
		return fmt.Errorf("%s: %w", p.Name(), err)
	}
}

// Run gives read the program's output, and returns what read made of it only if the program succeeds.
func Run[T any](ctx context.Context, p Program, read func(name string, r io.Reader) (T, error), more ...string) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	if p.Name() == "" {
		return value, errEmpty
	}
	command, complaints := p.command(ctx, more...), &tail{}
	command.Stderr = complaints
	output, err := command.StdoutPipe()
	if err != nil {
		return value, err
	}
	if err := command.Start(); err != nil {
		return value, err
	}
	defer context.AfterFunc(ctx, func() { _ = output.Close() })()
	buffered := bufio.NewReader(output)
	start, _ := buffered.Peek(1) // An error comes again in read.
	result, readErr := read(p.Name(), buffered)
	_ = output.Close() // A program whose output was refused gets SIGPIPE.
	waitErr := command.Wait()
	complaint := bytes.TrimSpace(complaints.text)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return value, p.errTimeout()
	case waitErr != nil && (readErr == nil || len(start) == 0):
		return value, fmt.Errorf("%s: %w: %s", p.Name(), waitErr, complaint)
	case waitErr != nil:
		return value, fmt.Errorf("%s: %w: %s; %w", p.Name(), waitErr, complaint, readErr)
	case readErr != nil && len(complaint) > 0:
		return value, fmt.Errorf("%w; %s also said: %s", readErr, p.Name(), complaint)
	}
	return result, readErr
}
