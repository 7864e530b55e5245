package capture_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/ingest/capture"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

func readAll(content []byte) ([]capture.Datagram, capture.Stats, error) {
	reader, err := capture.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, capture.Stats{}, err
	}
	var all []capture.Datagram
	for {
		datagram, err := reader.Next()
		if err != nil {
			return all, reader.Stats, errors.Join(slices.DeleteFunc([]error{err}, func(err error) bool { return errors.Is(err, io.EOF) })...)
		}
		datagram.Payload = slices.Clone(datagram.Payload)
		all = append(all, datagram)
	}
}

// Each file in testdata is tcpdump's or editcap's record of the same four datagrams: 100 and 4,000
// bytes over IPv4, then over IPv6, on a link whose MTU of 1,500 splits the long ones.
func requireTheFour(t *testing.T, datagrams []capture.Datagram, name string) {
	t.Helper()
	require.Len(t, datagrams, 4, name)
	for i, d := range datagrams {
		assert.Equal(t, strings.Repeat("0123456789", []int{10, 400}[i%2]), string(d.Payload), name)
		assert.Equal(t, netip.MustParseAddr([]string{"127.0.0.1", "::1"}[i/2]), d.Sender, name)
		assert.WithinDuration(t, time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC), d.Time, 12*time.Hour, name)
	}
}

func file(tb testing.TB, name string) []byte { return []byte(testfiles.Read(tb, "testdata/"+name)) }

func TestCapturesAsToolsWriteThem(t *testing.T) {
	for _, name := range []string{"ethernet.pcap", "any.pcap", "any-v1.pcap", "nanoseconds.pcap", "any.pcapng"} {
		datagrams, stats, err := readAll(file(t, name))
		require.NoError(t, err, name)
		requireTheFour(t, datagrams, name)
		assert.Equal(t, capture.Stats{Packets: 8}, stats, name)
	}
}

// records splits a little-endian pcap file.
func records(content []byte) (header []byte, packets [][]byte) {
	for rest := content[24:]; len(rest) > 0; {
		size := 16 + binary.LittleEndian.Uint32(rest[8:])
		packets, rest = append(packets, rest[:size]), rest[size:]
	}
	return content[:24], packets
}

func TestVLANTags(t *testing.T) {
	for _, tags := range [][]byte{{0x81, 0, 0, 7}, {0x88, 0xa8, 0, 5, 0x81, 0, 0, 7}} {
		header, packets := records(file(t, "ethernet.pcap"))
		for i, packet := range packets {
			packets[i] = slices.Concat(packet[:28], tags, packet[28:])
			binary.LittleEndian.PutUint32(packets[i][8:], uint32(len(packets[i])-16))
			binary.LittleEndian.PutUint32(packets[i][12:], uint32(len(packets[i])-16))
		}
		datagrams, _, err := readAll(slices.Concat(header, slices.Concat(packets...)))
		require.NoError(t, err)
		requireTheFour(t, datagrams, "tagged")
	}
}

func TestFragmentsInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		header, packets := records(file(t, "ethernet.pcap"))
		for _, parts := range [][][]byte{packets[1:4], packets[5:8]} {
			random.Shuffle(3, func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		}
		datagrams, _, err := readAll(slices.Concat(header, slices.Concat(packets...)))
		require.NoError(t, err)
		requireTheFour(t, datagrams, "shuffled")
	}
}

func TestACutOffLastPacketCostsOnlyItself(t *testing.T) {
	for _, name := range []string{"any.pcap", "any.pcapng"} {
		content := file(t, name)
		for cut := 1; cut < 1100; cut++ {
			datagrams, stats, err := readAll(content[:len(content)-cut])
			require.NoError(t, err, "%s less %d", name, cut)
			require.Len(t, datagrams, 3, "%s less %d", name, cut)
			require.True(t, stats.CutOff, "%s less %d", name, cut)
		}
	}
}

func TestWhatIsNoCaptureIsRefused(t *testing.T) {
	for _, content := range []string{"", "agent,node\n10.0.0.1,leaf01\n10.0.0.2,leaf02\n"} {
		_, _, err := readAll([]byte(content))
		assert.ErrorContains(t, err, "not a pcap or pcapng capture")
	}
	damaged := file(t, "any.pcap")
	binary.LittleEndian.PutUint32(damaged[24+8:], 1<<31)
	_, _, err := readAll(damaged)
	assert.ErrorContains(t, err, "packet 1: ")
}

func FuzzCapture(f *testing.F) {
	for _, name := range []string{"ethernet.pcap", "any.pcap", "any.pcapng"} {
		f.Add(file(f, name))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		datagrams, stats, _ := readAll(content)
		require.LessOrEqual(t, len(datagrams), stats.Packets)
		for _, d := range datagrams {
			require.True(t, d.Sender.IsValid())
		}
	})
}
