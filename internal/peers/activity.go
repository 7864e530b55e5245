package peers

import (
	"time"

	"github.com/ibscope/ibscope/schema"
)

// A packet sequence number (PSN) has 24 bits. With large packets at 400 Gb/s it wraps in 1.4 s.
const (
	psnBits = 24
	psnMask = 1<<psnBits - 1
)

// isConnected reports whether a queue pair has one peer and can receive from it.
func (r resource) isConnected() bool {
	const reliable, unreliable, readyToReceive, draining = 2, 3, 2, 4
	return (r.transport == reliable || r.transport == unreliable) && r.state >= readyToReceive && r.state <= draining && r.peerQueuePair != 0
}

// talksToItself reports whether a queue pair is its own peer, as those are with which NCCL flushes.
// Two hosts can give a connection's ends the same number too, but then what it sends is not what it receives.
func (r resource) talksToItself() bool {
	const mostUnderWay = 256
	return r.queuePair == r.peerQueuePair && (r.sendPSN-r.receivePSN+mostUnderWay)&psnMask <= 2*mostUnderWay
}

// interval is the time between two listings of a port's queue pairs.
type interval struct {
	length time.Duration
	// packets is no less than what the port sent and received in it, or schema.Unknown.
	packets uint64
}

// activity returns a connection that says only what a queue pair did in an interval.
func (i interval) activity(before, now resource) *schema.PeerConnection {
	if before.peerQueuePair != now.peerQueuePair || before.pid != now.pid {
		return &schema.PeerConnection{} // It is new, or another with the same number.
	}
	own, peer := (now.sendPSN-before.sendPSN)&psnMask, (now.receivePSN-before.receivePSN)&psnMask
	c := &schema.PeerConnection{Active: new(own != 0 || peer != 0)}
	if !*c.Active {
		low, high := min(now.sendPSN&psnMask, now.receivePSN&psnMask), max(now.sendPSN&psnMask, now.receivePSN&psnMask)
		c.IdleMark = 1<<(2*psnBits) | uint64(high)<<psnBits | uint64(low)
	}
	// A READ advances the requester's number for each packet that it receives, so both directions bound the rise.
	// It does so before the packets come, which is why only half the range is trusted.
	if i.packets < psnMask/2 && uint64(own)+uint64(peer) <= i.packets {
		c.OwnPacketsPerSecond, c.PeerPacketsPerSecond = new(float32(float64(own)/i.length.Seconds())), new(float32(float64(peer)/i.length.Seconds()))
	}
	return c
}

// merge adds a further connection to a row. What is unknown of either is unknown of both, unless one is active.
func merge(row, further *schema.PeerConnection) {
	sum := func(a, b *float32) *float32 {
		if a == nil || b == nil {
			return nil
		}
		return new(*a + *b)
	}
	row.Count++
	if further.GetActive() || further.Active == nil && !row.GetActive() {
		row.Active = further.Active
	}
	row.OwnPacketsPerSecond = sum(row.OwnPacketsPerSecond, further.OwnPacketsPerSecond)
	row.PeerPacketsPerSecond = sum(row.PeerPacketsPerSecond, further.PeerPacketsPerSecond)
}
