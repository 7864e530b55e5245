package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// sockets gives a receiver's sockets enough senders to share out.
const sockets = 16

// ErrSenderBehind means that this machine could not make the load in time, so the run says nothing.
var ErrSenderBehind = errors.New("the sender could not keep up; give it a machine of its own, or fewer ports")

type timedDatagram struct {
	payload []byte
	socket  uint8
	after   time.Duration
}

func (l *Load) timed(d simulator.Datagram) timedDatagram {
	return timedDatagram{d.Payload, d.Agent.As16()[15] % sockets, d.Arrival.Sub(l.start)}
}

// Record makes every datagram in advance, at 200 bytes a sample, so that a sender on the machine
// under test takes little from it.
func (l *Load) Record() {
	l.recorded = nil
	_ = l.Begin(time.Now()).Advance(l.end(), func(d simulator.Datagram) error {
		l.recorded = append(l.recorded, l.timed(d))
		return nil
	})
}

// feed returns a function that gives the datagrams that are due by a time, each once.
func (l *Load) feed() func(until time.Duration, emit func(timedDatagram)) {
	rest := l.recorded
	return func(until time.Duration, emit func(timedDatagram)) {
		for ; len(rest) > 0 && rest[0].after < until; rest = rest[1:] {
			emit(rest[0])
		}
		if l.recorded == nil {
			_ = l.source.Advance(l.start.Add(until), func(d simulator.Datagram) error {
				emit(l.timed(d))
				return nil
			})
		}
	}
}

// Send sends the run in real time, and returns how many datagrams that was. Begin must come first.
func (l *Load) Send(ctx context.Context, collector string) (datagrams int, err error) {
	const tick, mostBehind = 5 * time.Millisecond, 2 * time.Second
	var conns [sockets]*ipv4.PacketConn
	var waiting [sockets][]ipv4.Message
	for i := range conns {
		conn, err := new(net.Dialer).DialContext(ctx, "udp", collector)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		conns[i] = ipv4.NewPacketConn(conn.(*net.UDPConn))
	}
	// A sender that fell behind catches up in small steps, since a burst would be its own fault.
	for until, due := time.Duration(0), l.feed(); until < l.Duration; {
		until = min(until+tick, l.Duration)
		if !timing.Sleep(ctx, time.Until(l.start.Add(until))) {
			return datagrams, ctx.Err()
		}
		if time.Since(l.start.Add(until)) > mostBehind {
			return datagrams, ErrSenderBehind
		}
		due(until, func(d timedDatagram) {
			waiting[d.socket] = append(waiting[d.socket], ipv4.Message{Buffers: [][]byte{d.payload}})
		})
		for i, conn := range conns {
			if err := writeAll(conn, waiting[i]); err != nil {
				return datagrams, fmt.Errorf("sending to %s: %w", collector, err)
			}
			datagrams, waiting[i] = datagrams+len(waiting[i]), waiting[i][:0]
		}
	}
	return datagrams, nil
}

func writeAll(conn *ipv4.PacketConn, messages []ipv4.Message) error {
	for len(messages) > 0 {
		sent, err := conn.WriteBatch(messages, 0)
		if err != nil {
			return err
		}
		messages = messages[sent:]
	}
	return nil
}
