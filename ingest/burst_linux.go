package ingest

import (
	"fmt"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const datagramsPerRead = 32

// burst reads a socket with recvmmsg, which takes many datagrams from the kernel at once.
type burst struct {
	socket  *socket
	handle  datagramHandler
	headers [datagramsPerRead]messageHeader
	slots   [datagramsPerRead]slot
	// payloads has room for the largest datagrams, and is hardly touched. In Go's heap, it would let as much garbage pile up.
	payloads []byte
}

// messageHeader is the kernel's mmsghdr.
type messageHeader struct {
	unix.Msghdr
	length uint32
}

// slot is where the kernel puts a datagram, and what it knows of it.
type slot struct {
	vector unix.Iovec
	// sender has room for either kind of address.
	sender unix.RawSockaddrInet6
	// stamp is the one control message that the socket asks for.
	stamp struct {
		unix.Cmsghdr
		time unix.Timeval
	}
	payload []byte
}

func newBurst(from *socket, handle datagramHandler) (*burst, error) {
	payloads, err := unix.Mmap(-1, 0, datagramsPerRead*maxDatagramBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	b := &burst{socket: from, handle: handle, payloads: payloads}
	for i := range b.slots {
		s, header := &b.slots[i], &b.headers[i]
		s.payload = payloads[i*maxDatagramBytes:][:maxDatagramBytes]
		s.vector.Base = &s.payload[0]
		s.vector.SetLen(maxDatagramBytes)
		header.Name, header.Control, header.Iov = (*byte)(unsafe.Pointer(&s.sender)), (*byte)(unsafe.Pointer(&s.stamp)), &s.vector
		header.SetIovlen(1)
		header.offerRoom()
	}
	return b, nil
}

func (b *burst) free() { _ = unix.Munmap(b.payloads) }

// offerRoom sets the lengths that the kernel replaces with what it used.
func (h *messageHeader) offerRoom() {
	h.Namelen = unix.SizeofSockaddrInet6
	h.SetControllen(int(unsafe.Sizeof(slot{}.stamp)))
}

// read hands over what the socket holds, up to datagramsPerRead, and returns how many that was.
func (b *burst) read() (int, error) {
	// The call never waits, so Go's scheduler need not be woken to stand in for this thread.
	count, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, uintptr(b.socket.fd), uintptr(unsafe.Pointer(&b.headers)), datagramsPerRead, unix.MSG_DONTWAIT, 0, 0)
	if errno == unix.EAGAIN || errno == unix.EINTR {
		return 0, nil
	}
	if errno != 0 {
		return 0, fmt.Errorf("reading from %s: %w", b.socket.address, errno)
	}
	for i := range count {
		s, header := &b.slots[i], &b.headers[i]
		// The kernel's stamp is not moved by time spent in the socket's buffer.
		receivedMs := time.Duration(s.stamp.time.Nano()).Milliseconds()
		if header.Controllen == 0 {
			receivedMs = time.Now().UnixMilli()
		}
		b.handle(s.payload[:header.length], s.senderAddress(), receivedMs)
		header.offerRoom()
	}
	return int(count), nil
}

// readFor reads until the socket is empty, or for that long.
func (b *burst) readFor(longest time.Duration) error {
	for began := time.Now(); ; {
		if count, err := b.read(); count < datagramsPerRead || time.Since(began) > longest {
			return err
		}
	}
}

func (s *slot) senderAddress() netip.Addr {
	if s.sender.Family == unix.AF_INET {
		return netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(&s.sender)).Addr)
	}
	return netip.AddrFrom16(s.sender.Addr).Unmap()
}
