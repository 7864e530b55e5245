package mad

import (
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// channel matches the answers on one open device with the calls that wait for them.
type channel struct {
	device   Device
	closing  atomic.Bool
	receiver sync.WaitGroup
	sending  sync.Mutex

	mu          sync.Mutex
	transaction uint32
	waiting     map[uint32]*call
	// failure is set once the device can receive no more.
	failure error
}

// call is one query, through all its tries.
type call struct {
	request, answer Datagram
	// transaction is 0 when the next try needs a new id.
	transaction uint32
	arrived     chan Arrival
	// backstop is in case the kernel never reports the timeout itself.
	backstop *time.Timer
}

func newChannel(device Device) *channel {
	c := &channel{device: device, waiting: map[uint32]*call{}}
	c.receiver.Go(c.receive)
	return c
}

func (c *channel) close() {
	c.closing.Store(true)
	c.receiver.Wait()
	c.device.Close()
}

// try sends a call's request, and reports whether an answer came. After a timeout the call keeps its
// transaction id, so that the kernel takes a late answer to this try for the answer to the next.
// A try cannot be cut short, since the query would still be under way, and no longer counted.
func (c *channel) try(call *call, envelope Envelope) (answered bool, err error) {
	if err = c.expect(call); err == nil {
		c.sending.Lock()
		err = c.device.Send(envelope, &call.request)
		c.sending.Unlock()
	}
	if err == nil {
		call.backstop.Reset(2 * envelope.Timeout)
		defer call.backstop.Stop()
		select {
		case arrival := <-call.arrived:
			return call.settle(arrival), nil
		case <-call.backstop.C:
		}
	}
	if c.take(call.transaction) == nil {
		return call.settle(<-call.arrived), err // The receiver was just handing it over.
	}
	return call.settle(Nothing), err
}

// settle gives up the transaction id, unless the kernel has said that it no longer keeps a query under it.
func (call *call) settle(arrival Arrival) (answered bool) {
	if arrival != TimedOut {
		call.transaction = 0
	}
	return arrival == Answer && call.answer[methodAt] == getResponse
}

func (c *channel) expect(call *call) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for call.transaction == 0 {
		c.transaction++
		call.transaction = c.transaction
	}
	binary.BigEndian.PutUint32(call.request[transactionAt:], call.transaction) // The kernel owns the upper half.
	c.waiting[call.transaction] = call
	return c.failure
}

func (c *channel) take(transaction uint32) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.waiting[transaction]
	delete(c.waiting, transaction)
	return call
}

func (c *channel) receive() {
	var datagram Datagram
	for failures := 0; !c.closing.Load(); {
		arrival, err := c.device.Receive(&datagram, 10*time.Millisecond)
		if err != nil {
			// A signal looks the same as a device that is gone, but does not come again and again.
			if failures++; failures < 1000 {
				continue
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.failure = fmt.Errorf("the local InfiniBand port has failed: %w", err)
			return
		}
		if failures = 0; arrival == Nothing {
			continue
		}
		if call := c.take(binary.BigEndian.Uint32(datagram[transactionAt:])); call != nil {
			call.answer = datagram
			call.arrived <- arrival
		}
	}
}
