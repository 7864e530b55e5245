package load

import (
	"encoding/binary"
	"errors"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// writeSegmented has the kernel cut one write into datagrams of a size, which costs the sender a fraction of
// writing each. The receiver still gets them one by one.
func writeSegmented(conn *net.UDPConn, datagrams []byte, size int) error {
	const sizeBytes = 2
	control := make([]byte, unix.CmsgSpace(sizeBytes))
	header := (*unix.Cmsghdr)(unsafe.Pointer(&control[0]))
	header.Level, header.Type = unix.IPPROTO_UDP, unix.UDP_SEGMENT
	header.SetLen(unix.CmsgLen(sizeBytes))
	binary.NativeEndian.PutUint16(control[unix.CmsgLen(0):], uint16(size))
	_, _, err := conn.WriteMsgUDP(datagrams, control, nil)
	// These come from an interface that computes no checksums, or whose MTU is below the size.
	if errors.Is(err, unix.EIO) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EMSGSIZE) {
		return errors.ErrUnsupported
	}
	return err
}
