package teststack

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// The kernel gives ports from 32768 up to whoever asks for any, also while a test's server is
// starting or killed. These it gives to nobody.
const firstPort, portCount = 20_000, 12_000

// FreeAddress returns an address on loopback that nothing listens on, and that no other test gets
// until this one ends.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	return fmt.Sprintf("127.0.0.1:%d", reservePort(tb))
}

func reservePort(tb testing.TB) int {
	tb.Helper()
	const attempts = 100
	var err error
	for range attempts {
		port := firstPort + rand.IntN(portCount)
		// The same port of another address is the claim, which other test processes see too.
		var claim net.PacketConn
		if claim, err = new(net.ListenConfig).ListenPacket(tb.Context(), "udp", fmt.Sprint("127.0.0.2:", port)); err != nil {
			continue
		}
		tb.Cleanup(func() { _ = claim.Close() })
		var probe net.Listener
		if probe, err = new(net.ListenConfig).Listen(tb.Context(), "tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && probe.Close() == nil {
			return port
		}
	}
	tb.Fatalf("no free port: %v", err)
	return 0
}
