package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/timing"
)

const (
	// sockets gives a receiver's sockets enough senders to share out.
	sockets = 16
	// datagramsPerWrite of ours stay under the 64 KiB that one write may have.
	datagramsPerWrite = 48
)

// ErrSenderBehind means that this machine could not make the load in time, so the run says nothing.
var ErrSenderBehind = errors.New("the sender could not keep up; give it a machine of its own, or fewer ports")

// Record sets the agents up, which BeginSoon would otherwise do.
//
// Deprecated: Send makes its datagrams as it goes, so nothing needs to be recorded.
func (l *Load) Record() { l.agents() }

// Send sends the run in real time, and returns how many datagrams that was. Begin or BeginSoon must come first.
func (l *Load) Send(ctx context.Context, collector string) (datagrams int, err error) {
	const tick, mostBehind = 5 * time.Millisecond, 2 * time.Second
	var outlets [sockets]outlet
	for i := range outlets {
		conn, err := new(net.Dialer).DialContext(ctx, "udp", collector)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		outlets[i].conn = conn.(*net.UDPConn)
	}
	due := l.agents().Stream()
	// A sender that fell behind catches up in small steps, since a burst would be its own fault.
	for until := time.Duration(0); until < l.Duration; {
		until = min(until+tick, l.Duration)
		if !timing.Sleep(ctx, time.Until(l.start.Add(until))) {
			return datagrams, ctx.Err()
		}
		if time.Since(l.start.Add(until)) > mostBehind {
			return datagrams, ErrSenderBehind
		}
		due(until, func(agent netip.Addr, payload []byte) {
			outlets[agent.As4()[3]%sockets].add(payload)
			datagrams++
		})
		for i := range outlets {
			if err := outlets[i].flush(); err != nil {
				return datagrams, fmt.Errorf("sending to %s: %w", collector, err)
			}
		}
	}
	return datagrams, nil
}

// outlet is a socket and the datagrams that wait for it. They are all full, and so of one size.
type outlet struct {
	conn    *net.UDPConn
	waiting []byte
	size    int
	// oneByOne is set once the kernel has refused to cut a write into datagrams.
	oneByOne bool
}

func (o *outlet) add(payload []byte) { o.waiting, o.size = append(o.waiting, payload...), len(payload) }

func (o *outlet) flush() error {
	if len(o.waiting) == 0 {
		return nil
	}
	for several := range slices.Chunk(o.waiting, datagramsPerWrite*o.size) {
		if err := o.write(several); err != nil {
			return err
		}
	}
	o.waiting = o.waiting[:0]
	return nil
}

func (o *outlet) write(several []byte) error {
	if !o.oneByOne {
		err := writeSegmented(o.conn, several, o.size)
		o.oneByOne = errors.Is(err, errors.ErrUnsupported)
		if !o.oneByOne {
			return err
		}
	}
	for datagram := range slices.Chunk(several, o.size) {
		if _, err := o.conn.Write(datagram); err != nil {
			return err
		}
	}
	return nil
}
