package engine

import (
	"errors"
	"fmt"
	"syscall"
)

// WhilePaused calls use while the engine stands still, so that its files are as kill -9 would leave them.
// Clients only see a slow answer. Calls must not overlap.
//
// If this process dies meanwhile, the kernel wakes the engine, which then ends as usual.
func (p *Process) WhilePaused(use func() error) error {
	if err := p.process.Signal(syscall.SIGSTOP); err != nil {
		return fmt.Errorf("pausing the ClickHouse engine: %w", err)
	}
	err := p.awaitStop()
	if err == nil {
		err = use()
	}
	return errors.Join(err, p.process.Signal(syscall.SIGCONT))
}

// awaitStop returns once every thread has stopped, which is some time after the signal was sent.
func (p *Process) awaitStop() error {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(p.PID, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil || status.Exited() || status.Signaled():
			return errors.New("the ClickHouse engine ended")
		default:
			return nil
		}
	}
}
