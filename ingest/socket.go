package ingest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/net/ipv4"
)

const (
	maxDatagramBytes = 1 << 16
	datagramsPerRead = 32
	longestPause     = 20 * time.Millisecond
	// lastReads is how long a socket is still read after the stop, to empty its buffer.
	lastReads = 200 * time.Millisecond
)

type socket struct {
	conn        *net.UDPConn
	fabric      string
	bufferBytes int
	// drops is the kernel's count at the last look.
	drops uint32
}

// listen opens a listener's sockets. After an error it returns those that are open.
func listen(ctx context.Context, listener Listener, count, bufferBytes int) ([]*socket, error) {
	if !canSharePort {
		count = 1
	}
	// A shared port would also be shared, silently, with another receiver that is already there.
	// Binding it once the ordinary way finds that out, and turns port 0 into a real one.
	probe, err := new(net.ListenConfig).ListenPacket(ctx, "udp", listener.Address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(listener.Address)
	_, port, _ := net.SplitHostPort(probe.LocalAddr().String())
	if err := probe.Close(); err != nil {
		return nil, err
	}

	var sockets []*socket
	for range count {
		conn, err := (&net.ListenConfig{Control: prepareSocket}).ListenPacket(ctx, "udp", net.JoinHostPort(host, port))
		if err != nil {
			return sockets, err
		}
		s := &socket{conn: conn.(*net.UDPConn), fabric: listener.Fabric}
		s.growBuffer(bufferBytes)
		sockets = append(sockets, s)
	}
	return sockets, nil
}

// read hands over each datagram until shortly after ctx ends. The payload is valid only in the call.
func (s *socket) read(ctx context.Context, handle func(payload []byte, sender netip.Addr, receivedMs int64)) error {
	defer context.AfterFunc(ctx, func() { _ = s.conn.SetReadDeadline(time.Now().Add(lastReads)) })()
	messages := make([]ipv4.Message, datagramsPerRead)
	for i := range messages {
		messages[i] = ipv4.Message{Buffers: [][]byte{make([]byte, maxDatagramBytes)}, OOB: make([]byte, controlBytes)}
	}
	// Despite its name this reads IPv6 too: it is recvmmsg on Linux, and recvmsg elsewhere.
	batches := ipv4.NewPacketConn(s.conn)
	// Waking for each datagram costs more than all the work on it. So an emptied socket is left alone
	// for as long as 2 Gb/s, which is more than it can be read at, would take to fill its buffer.
	pause := min(longestPause, time.Duration(s.bufferBytes)*4*time.Nanosecond)
	for {
		count, err := batches.ReadBatch(messages, 0)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading from %s: %w", s.conn.LocalAddr(), err)
		}
		for i := range count {
			message := &messages[i]
			sender, _ := message.Addr.(*net.UDPAddr)
			handle(message.Buffers[0][:message.N], sender.AddrPort().Addr().Unmap().WithZone(""), arrivalMs(message.OOB[:message.NN]))
		}
		if count < datagramsPerRead {
			time.Sleep(pause)
		}
	}
}
