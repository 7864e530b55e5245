package ingest

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// metronome is a timer of the kernel's. A beat wakes one thread, where one of Go's timers wakes the scheduler's too.
type metronome struct {
	file *os.File
	raw  syscall.RawConn
}

func newMetronome(period time.Duration) (*metronome, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	m := &metronome{file: os.NewFile(uintptr(fd), "timer")}
	m.raw, err = m.file.SyscallConn()
	beat := unix.NsecToTimespec(period.Nanoseconds())
	if err = errors.Join(err, unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: beat, Interval: beat}, nil)); err != nil {
		m.stop()
		return nil, err
	}
	return m, nil
}

// await returns at the next beat, or at once if there was one since the last call.
func (m *metronome) await() {
	// Only a metronome that was stopped gives an error.
	_ = m.raw.Read(func(fd uintptr) (done bool) {
		var beats uint64
		_, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&beats)), unsafe.Sizeof(beats))
		return errno != unix.EAGAIN
	})
}

func (m *metronome) stop() { _ = m.file.Close() }
