package ingest

import (
	"errors"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const canSharePort = true

// systemSocket is a bare descriptor. Go watches every socket of its own, and wakes a thread for each datagram
// that comes, even while nobody reads.
type systemSocket struct {
	fd int
	// drops is the kernel's count at the last look.
	drops uint32
}

func prepareSocket(_, _ string, raw syscall.RawConn) error {
	var optionErr error
	err := raw.Control(func(fd uintptr) {
		optionErr = errors.Join(
			unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1),
			unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1),
		)
	})
	return errors.Join(err, optionErr)
}

// takeOver keeps a copy of the connection's descriptor, and closes the connection.
func (s *socket) takeOver(conn *net.UDPConn, bufferBytes int) error {
	defer func() { _ = conn.Close() }()
	_ = conn.SetReadBuffer(bufferBytes) // What counts is what we read back.
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var copyErr error
	err = raw.Control(func(fd uintptr) {
		doubled, _ := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF)
		s.bufferBytes = doubled / 2
		s.fd, copyErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
	})
	return errors.Join(err, copyErr)
}

// close forgets the descriptor's number, which the next file to be opened will get.
func (s *socket) close() error {
	fd := s.fd
	s.fd = -1
	return unix.Close(fd)
}

// newDrops returns how many datagrams the kernel has dropped since the last call.
func (s *socket) newDrops() uint32 {
	before := s.drops
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(s.fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	if errno == 0 {
		s.drops = info[unix.SK_MEMINFO_DROPS]
	}
	return s.drops - before
}
