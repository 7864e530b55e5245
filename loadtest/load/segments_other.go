//go:build !linux

package load

import (
	"errors"
	"net"
)

// Only Linux cuts one write into datagrams.
func writeSegmented(*net.UDPConn, []byte, int) error { return errors.ErrUnsupported }
