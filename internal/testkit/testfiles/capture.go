package testfiles

import (
	"bytes"
	"net"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/require"
)

// AnyTime is for tests in which the time does not matter. It is on the hour.
var AnyTime = time.UnixMilli(1_800_000_000_000)

// Capture is a pcap file of datagrams to the sFlow port.
type Capture struct {
	tb      testing.TB
	content bytes.Buffer
	writer  *pcapgo.Writer
}

// NewCapture returns an empty Capture.
func NewCapture(tb testing.TB) *Capture {
	tb.Helper()
	c := &Capture{tb: tb}
	c.writer = pcapgo.NewWriter(&c.content)
	require.NoError(tb, c.writer.WriteFileHeader(1<<16, layers.LinkTypeRaw))
	return c
}

// Add appends a datagram.
func (c *Capture) Add(at time.Time, payload []byte) {
	packet := gopacket.NewSerializeBuffer()
	require.NoError(c.tb, gopacket.SerializeLayers(packet, gopacket.SerializeOptions{FixLengths: true},
		&layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{127, 0, 0, 2}, DstIP: net.IP{127, 0, 0, 1}},
		&layers.UDP{SrcPort: 50000, DstPort: 6343}, gopacket.Payload(payload)))
	size := len(packet.Bytes())
	require.NoError(c.tb, c.writer.WritePacket(gopacket.CaptureInfo{Timestamp: at, CaptureLength: size, Length: size}, packet.Bytes()))
}

// Save writes the file, and returns its path.
func (c *Capture) Save() string { return Write(c.tb, "sflow.pcap", c.content.String()) }
