package load

import (
	"bytes"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDatagramsArriveApartAndInOrderHoweverTheyAreWritten(t *testing.T) {
	const count, size = datagramsPerWrite + 2, 200
	for _, oneByOne := range []bool{false, true} {
		collector, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		t.Cleanup(func() { _ = collector.Close() })
		o := outlet{oneByOne: oneByOne}
		o.conn, err = net.DialUDP("udp", nil, collector.LocalAddr().(*net.UDPAddr))
		require.NoError(t, err)
		t.Cleanup(func() { _ = o.conn.Close() })
		for number := range byte(count) {
			o.add(bytes.Repeat([]byte{number}, size))
		}
		require.NoError(t, o.flush())

		require.NoError(t, collector.SetReadDeadline(time.Now().Add(time.Minute)))
		received := make([]byte, count*size)
		for number := range byte(count) {
			length, err := collector.Read(received)
			require.NoError(t, err)
			require.Equal(t, bytes.Repeat([]byte{number}, size), received[:length])
		}
	}
}
