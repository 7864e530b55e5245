//go:build !linux

package ingest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// Only Linux spreads datagrams over sockets that share a port, reads many at once, and counts a socket's drops.
const canSharePort = false

type systemSocket struct{ conn *net.UDPConn }

func prepareSocket(_, _ string, _ syscall.RawConn) error { return nil }

// takeOver asks for less and less buffer, because these kernels refuse a size where Linux caps it.
func (s *socket) takeOver(conn *net.UDPConn, bufferBytes int) error {
	for s.conn, s.bufferBytes = conn, bufferBytes; s.bufferBytes > 0 && conn.SetReadBuffer(s.bufferBytes) != nil; {
		s.bufferBytes /= 2
	}
	return nil
}

func (s *socket) close() error { return s.conn.Close() }

func (s *socket) newDrops() uint32 { return 0 }

// readSockets hands over each datagram until shortly after ctx ends.
func readSockets(ctx context.Context, sockets []*socket, handlerFor func(*socket) datagramHandler) error {
	readers, ctx := errgroup.WithContext(ctx)
	for _, s := range sockets {
		readers.Go(func() error { return s.read(ctx, handlerFor(s)) })
	}
	return readers.Wait()
}

func (s *socket) read(ctx context.Context, handle datagramHandler) error {
	defer context.AfterFunc(ctx, func() { _ = s.conn.SetReadDeadline(time.Now().Add(lastReads)) })()
	for buffer := make([]byte, maxDatagramBytes); ; {
		length, sender, err := s.conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading from %s: %w", s.address, err)
		}
		handle(buffer[:length], sender.Addr().Unmap().WithZone(""), time.Now().UnixMilli())
	}
}
