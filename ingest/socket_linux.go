package ingest

import (
	"encoding/binary"
	"errors"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	canSharePort = true
	controlBytes = 64
)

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

func (s *socket) control(use func(fd int)) {
	if raw, err := s.conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func (s *socket) growBuffer(bytes int) {
	_ = s.conn.SetReadBuffer(bytes) // What counts is what we read back.
	s.control(func(fd int) {
		doubled, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
		s.bufferBytes = doubled / 2
	})
}

// newDrops returns how many datagrams the kernel has dropped since the last call.
func (s *socket) newDrops() uint32 {
	before := s.drops
	s.control(func(fd int) {
		var info [unix.SK_MEMINFO_VARS]uint32
		size := uint32(unsafe.Sizeof(info))
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
			uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
		if errno == 0 {
			s.drops = info[unix.SK_MEMINFO_DROPS]
		}
	})
	return s.drops - before
}

// arrivalMs returns the kernel's stamp, which time spent in the socket's buffer does not move.
func arrivalMs(control []byte) int64 {
	const timevalBytes = 16
	if len(control) >= unix.CmsgLen(timevalBytes) {
		header, data, _, err := unix.ParseOneSocketControlMessage(control)
		if err == nil && header.Type == unix.SO_TIMESTAMP && len(data) == timevalBytes {
			return int64(binary.NativeEndian.Uint64(data)*1000 + binary.NativeEndian.Uint64(data[8:])/1000)
		}
	}
	return time.Now().UnixMilli()
}
