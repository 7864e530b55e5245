package ingest

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// filledSocket returns a burst on a socket that holds so many numbered datagrams, and the numbers that were read.
// If it is endless, a new datagram comes for each that is read.
func filledSocket(t *testing.T, datagrams int, endless bool) (*burst, *[]byte) {
	t.Helper()
	sockets, err := listen(t.Context(), Listener{Address: "127.0.0.1:0"}, 1, 1<<20)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sockets[0].close()) })
	sender, err := net.DialUDP("udp", nil, sockets[0].address.(*net.UDPAddr))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sender.Close()) })
	send := func(number byte) {
		_, err := sender.Write([]byte{number})
		assert.NoError(t, err)
	}
	for number := range datagrams {
		send(byte(number))
	}
	var numbers []byte
	b, err := newBurst(sockets[0], func(payload []byte, _ netip.Addr, _ int64) {
		if numbers = append(numbers, payload...); endless {
			send(0)
		}
	})
	require.NoError(t, err)
	t.Cleanup(b.free)
	return b, &numbers
}

func TestASocketThatNeverEmptiesKeepsNoOtherUnreadOrOutOfOrder(t *testing.T) {
	const datagrams = 3*datagramsPerRead + 5
	var want []byte
	for number := range byte(datagrams) {
		want = append(want, number)
	}
	for _, inTurn := range []time.Duration{0, time.Millisecond} {
		flooded, _ := filledSocket(t, 2*datagramsPerRead, true)
		quiet, got := filledSocket(t, datagrams, false)
		for round := 0; round < datagrams && len(*got) < datagrams; round++ {
			_, err := readRound([]*burst{flooded, quiet}, inTurn, time.Millisecond)
			require.NoError(t, err)
		}
		assert.Equal(t, want, *got)
	}
}
