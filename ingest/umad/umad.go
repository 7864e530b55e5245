// Package umad sends InfiniBand management queries through libibumad, which it loads at run time.
// The only method that it can send is Get.
package umad

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Class is a management class.
type Class uint8

// The classes that a Port speaks.
const (
	// Subnet queries are routed by LID.
	Subnet      Class = 0x01
	Performance Class = 0x04
)

// Query asks the port at a LID for an attribute.
type Query struct {
	LID       uint16
	Class     Class
	Attribute uint16
	// Port is the port that the attribute is wanted for, if it has one for each.
	Port uint8
	// MKey is for the Subnet class.
	MKey uint64
}

// Data is an attribute as it came.
type Data [madBytes - dataAt]byte

// The ways in which a query can fail.
var (
	ErrNoAnswer = errors.New("no answer")
	ErrRefused  = errors.New("the device does not support the query")
)

// The layout of a management datagram, and of the header that the kernel puts before it.
const (
	madBytes                                       = 256
	methodAt, statusAt, transactionAt, attributeAt = 3, 4, 12, 16
	modifierAt, mKeyAt, dataAt                     = 20, 24, 64
	headerStatusAt                                 = 4

	get, getResponse    = 0x01, 0x81
	statusBusy          = 0x01
	generalServicesQKey = 0x80010000
)

// Port is an open port of a local adapter. It is safe for concurrent use.
type Port struct {
	library     *library
	id          int32
	agents      map[Class]int32
	headerBytes int
	timeout     time.Duration
	closing     atomic.Bool
	receiver    sync.WaitGroup

	sending sync.Mutex
	packet  []byte

	mu          sync.Mutex
	transaction uint32
	waiting     map[uint32]*call
	// failure is set once the port can receive no more.
	failure error
}

type call struct {
	data *Data
	done chan error
	// backstop is in case the kernel never reports the timeout itself.
	backstop *time.Timer
}

var calls = sync.Pool{New: func() any { return &call{done: make(chan error, 1), backstop: time.NewTimer(time.Hour)} }}

// Open opens an adapter's port. An empty name and port 0 choose the first active InfiniBand port.
func Open(adapter string, port uint8, timeout time.Duration) (*Port, error) {
	library, err := loadLibrary()
	if err != nil {
		return nil, err
	}
	p := &Port{library: library, agents: map[Class]int32{}, timeout: timeout, waiting: map[uint32]*call{}}
	if p.id, err = library.open(adapter, port); err != nil {
		return nil, err
	}
	for _, class := range []Class{Subnet, Performance} {
		if p.agents[class] = library.register(p.id, int32(class), 1, 0, nil); p.agents[class] < 0 {
			library.closePort(p.id)
			return nil, fmt.Errorf("the port refuses management class %d (%w); a virtual function needs its host to allow that", class, syscall.Errno(-p.agents[class]))
		}
	}
	p.headerBytes = int(library.size()) // Opening a port changes it.
	p.packet = make([]byte, p.headerBytes+madBytes)
	p.receiver.Go(p.receive)
	return p, nil
}

// Close waits for the receiver. No query may be under way.
func (p *Port) Close() {
	p.closing.Store(true)
	p.receiver.Wait()
	p.library.closePort(p.id)
}

// Get asks once, and fills data with the answer.
func (p *Port) Get(query Query, data *Data) error {
	c := calls.Get().(*call)
	defer calls.Put(c)
	c.data = data
	p.mu.Lock()
	p.transaction++
	transaction, err := p.transaction, p.failure
	p.waiting[transaction] = c
	p.mu.Unlock()
	if err == nil {
		err = p.send(query, transaction)
	}
	if err == nil {
		c.backstop.Reset(2 * p.timeout)
		defer c.backstop.Stop()
		select {
		case err := <-c.done:
			return err
		case <-c.backstop.C:
			err = ErrNoAnswer
		}
	}
	if p.take(transaction) == nil {
		return <-c.done
	}
	return err
}

func (p *Port) take(transaction uint32) *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.waiting[transaction]
	delete(p.waiting, transaction)
	return c
}

func (p *Port) send(query Query, transaction uint32) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	clear(p.packet)
	mad := p.packet[p.headerBytes:]
	copy(mad, []byte{1, byte(query.Class), 1, get})
	binary.BigEndian.PutUint32(mad[transactionAt:], transaction) // The kernel owns the upper half.
	binary.BigEndian.PutUint16(mad[attributeAt:], query.Attribute)
	var queuePair, queueKey uint32
	if query.Class == Subnet {
		binary.BigEndian.PutUint32(mad[modifierAt:], uint32(query.Port))
		binary.BigEndian.PutUint64(mad[mKeyAt:], query.MKey)
	} else {
		queuePair, queueKey, mad[dataAt+1] = 1, generalServicesQKey, query.Port
	}
	setAddress(p.packet, query.LID, queuePair, queueKey)
	if result := p.library.send(p.id, p.agents[query.Class], p.packet, p.timeout); result < 0 {
		return fmt.Errorf("sending a management query: %w", syscall.Errno(-result))
	}
	return nil
}

// setAddress fills struct ib_mad_addr, which is part of the kernel's stable interface.
func setAddress(packet []byte, lid uint16, queuePair, queueKey uint32) {
	const addressAt = 20
	binary.BigEndian.PutUint32(packet[addressAt:], queuePair)
	binary.BigEndian.PutUint32(packet[addressAt+4:], queueKey)
	binary.BigEndian.PutUint16(packet[addressAt+8:], lid)
}

func (p *Port) receive() {
	packet := make([]byte, p.headerBytes+madBytes)
	mad := packet[p.headerBytes:]
	for failures := 0; !p.closing.Load(); {
		switch result := p.library.receive(p.id, packet, 10*time.Millisecond); {
		case result == -int32(syscall.ETIMEDOUT):
			continue
		case result < 0:
			// A signal looks the same as a device that is gone, but does not come again and again.
			if failures++; failures < 1000 {
				continue
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			p.failure = fmt.Errorf("the local InfiniBand port has failed: %w", syscall.Errno(-result))
			return
		}
		failures = 0
		c := p.take(binary.BigEndian.Uint32(mad[transactionAt:]))
		switch status := binary.BigEndian.Uint16(mad[statusAt:]); {
		case c == nil:
		case binary.NativeEndian.Uint32(packet[headerStatusAt:]) != 0 || mad[methodAt] != getResponse || status&statusBusy != 0:
			c.done <- ErrNoAnswer
		case status != 0:
			c.done <- ErrRefused
		default:
			copy(c.data[:], mad[dataAt:])
			c.done <- nil
		}
	}
}
