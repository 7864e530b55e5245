//go:build !linux

package ingest

import (
	"syscall"
	"time"
)

// Only Linux spreads datagrams over sockets that share a port, and counts a socket's drops.
const (
	canSharePort = false
	controlBytes = 0
)

func prepareSocket(_, _ string, _ syscall.RawConn) error { return nil }

// growBuffer asks for less and less, because these kernels refuse a size where Linux caps it.
func (s *socket) growBuffer(bytes int) {
	for s.bufferBytes = bytes; s.bufferBytes > 0 && s.conn.SetReadBuffer(s.bufferBytes) != nil; {
		s.bufferBytes /= 2
	}
}

func (s *socket) newDrops() uint32 { return s.drops }

func arrivalMs([]byte) int64 { return time.Now().UnixMilli() }
