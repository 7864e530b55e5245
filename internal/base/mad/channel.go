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
	// overdueAt is in case the kernel never reports the timeout itself.
	overdueAt time.Time
	// place is set while the call holds one of the places for subnet queries.
	place chan struct{}
}

func (call *call) isBusy() bool { return call.answer.status()&statusBusy != 0 }

func (call *call) leavePlace() {
	if call.place != nil {
		<-call.place
		call.place = nil
	}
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
	if err := c.expect(call, envelope.Timeout); err != nil {
		return false, err
	}
	c.sending.Lock()
	err = c.device.Send(envelope, &call.request)
	c.sending.Unlock()
	if err != nil && c.take(call.transaction) != nil {
		return false, err
	}
	arrival := <-call.arrived
	if arrival != TimedOut {
		call.transaction = 0 // The kernel may still keep a query under this id.
	}
	return arrival == Answer, err
}

func (c *channel) expect(call *call, timeout time.Duration) error {
	call.overdueAt = time.Now().Add(2 * timeout)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		return c.failure
	}
	for call.transaction == 0 {
		c.transaction++
		call.transaction = c.transaction
	}
	binary.BigEndian.PutUint32(call.request[transactionAt:], call.transaction) // The kernel owns the upper half.
	c.waiting[call.transaction] = call
	return nil
}

func (c *channel) take(transaction uint32) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.waiting[transaction]
	delete(c.waiting, transaction)
	return call
}

// giveUp ends the tries that are overdue, or with a failure all of them.
func (c *channel) giveUp(failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = failure
	now := time.Now()
	for transaction, call := range c.waiting {
		if failure != nil || now.After(call.overdueAt) {
			delete(c.waiting, transaction)
			call.arrived <- Nothing
		}
	}
}

func (c *channel) receive() {
	const mostFailures, arrivalsBetweenChecks = 1000, 256
	var datagram Datagram
	for failures, arrivals := 0, 0; !c.closing.Load(); {
		arrival, err := c.device.Receive(&datagram, 10*time.Millisecond)
		if err != nil {
			// A signal looks the same as a device that is gone, but does not come again and again.
			failures++
			if failures < mostFailures {
				continue
			}
			c.giveUp(fmt.Errorf("the local InfiniBand port has failed: %w", err))
			return
		}
		failures = 0
		if arrival != Nothing {
			c.deliver(arrival, &datagram)
			arrivals++
		}
		if arrival == Nothing || arrivals%arrivalsBetweenChecks == 0 {
			c.giveUp(nil)
		}
	}
}

// deliver frees a finished call's place at once, so that the next query need not wait for this one's goroutine to wake.
func (c *channel) deliver(arrival Arrival, datagram *Datagram) {
	call := c.take(binary.BigEndian.Uint32(datagram[transactionAt:]))
	if call == nil {
		return
	}
	call.answer = *datagram
	if arrival == Answer && datagram[methodAt] != getResponse {
		arrival = Nothing
	}
	if arrival == Answer && !call.isBusy() {
		call.leavePlace()
	}
	call.arrived <- arrival
}
