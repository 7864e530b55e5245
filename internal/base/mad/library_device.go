package mad

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

// The layout of struct ib_user_mad, which the kernel puts before a datagram. It is part of its stable interface.
const (
	headerStatusAt                             = 4
	queuePairAt, qKeyAt, lidAt, serviceLevelAt = 20, 24, 28, 30
	pKeyIndexAt                                = 56
)

// libraryDevice is a Device of libibumad's.
type libraryDevice struct {
	*library
	id          int32
	agents      map[Class]int32
	headerBytes int
	out, in     []byte
}

func (l *library) Open(adapter string, port uint8, classes ...Class) (Device, error) {
	d := &libraryDevice{library: l, id: l.openPort(adapter, int32(port)), agents: map[Class]int32{}}
	if d.id < 0 {
		return nil, explain(umadDevices(), syscall.Errno(-d.id))
	}
	for _, class := range classes {
		d.agents[class] = l.register(d.id, int32(class), 1, 0, nil)
		if d.agents[class] < 0 {
			d.Close()
			return nil, fmt.Errorf("%s port %d refuses management class %#x (%w); a virtual function needs its host to allow that",
				adapter, port, uint8(class), syscall.Errno(-d.agents[class]))
		}
	}
	d.headerBytes = int(l.size()) // Opening a port changes it.
	d.out, d.in = make([]byte, d.headerBytes+DatagramBytes), make([]byte, d.headerBytes+DatagramBytes)
	return d, nil
}

func (d *libraryDevice) Close() { d.closePort(d.id) }

func (d *libraryDevice) Send(envelope Envelope, datagram *Datagram) error {
	clear(d.out[:d.headerBytes])
	binary.BigEndian.PutUint32(d.out[queuePairAt:], envelope.QueuePair)
	binary.BigEndian.PutUint32(d.out[qKeyAt:], envelope.QKey)
	binary.BigEndian.PutUint16(d.out[lidAt:], envelope.LID)
	d.out[serviceLevelAt] = envelope.ServiceLevel
	binary.NativeEndian.PutUint16(d.out[pKeyIndexAt:], envelope.PKeyIndex)
	copy(d.out[d.headerBytes:], datagram[:]) // The older header ends before the index, which the datagram then covers.
	agent := d.agents[Class(datagram[classAt])]
	result, _, _ := purego.SyscallN(d.sendAt, uintptr(d.id), uintptr(agent), uintptr(unsafe.Pointer(&d.out[0])), DatagramBytes, uintptr(envelope.Timeout.Milliseconds()), 0)
	runtime.KeepAlive(d.out)
	if int32(result) < 0 {
		return fmt.Errorf("sending a management query: %w", syscall.Errno(-int32(result)))
	}
	return nil
}

func (d *libraryDevice) Receive(into *Datagram, wait time.Duration) (Arrival, error) {
	length := int32(DatagramBytes)
	result, _, _ := purego.SyscallN(d.receiveAt, uintptr(d.id), uintptr(unsafe.Pointer(&d.in[0])), uintptr(unsafe.Pointer(&length)), uintptr(wait.Milliseconds()))
	switch errno := -int32(result); {
	case errno == int32(syscall.ETIMEDOUT):
		return Nothing, nil
	case errno > 0:
		return Nothing, syscall.Errno(errno)
	}
	copy(into[:], d.in[d.headerBytes:])
	if binary.NativeEndian.Uint32(d.in[headerStatusAt:]) != 0 {
		return TimedOut, nil
	}
	return Answer, nil
}
