package ingest

import (
	"context"
	"net"
	"net/netip"
	"time"
)

const (
	maxDatagramBytes = 1 << 16
	// lastReads is how long a socket is still read after the stop, to empty its buffer.
	lastReads = 200 * time.Millisecond
)

// datagramHandler takes a payload that is valid only in the call.
type datagramHandler func(payload []byte, sender netip.Addr, receivedMs int64)

// socket is one of a listener's. How it is read depends on the system.
type socket struct {
	systemSocket
	address     net.Addr
	fabric      string
	bufferBytes int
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
		s := &socket{address: conn.LocalAddr(), fabric: listener.Fabric}
		if err := s.takeOver(conn.(*net.UDPConn), bufferBytes); err != nil {
			return sockets, err
		}
		sockets = append(sockets, s)
	}
	return sockets, nil
}
