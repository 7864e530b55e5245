package sflow_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	goflow "github.com/netsampler/goflow2/v2/decoders/sflow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/ibscope/ibscope/ingest/capture"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/schema"
)

var sender = netip.MustParseAddr("192.0.2.9")

func words(values ...uint32) []byte {
	var out []byte
	for _, value := range values {
		out = binary.BigEndian.AppendUint32(out, value)
	}
	return out
}

func element(tag uint32, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(words(tag, uint32(len(body))), body...)
}

func datagramOf(samples ...[]byte) []byte {
	return append(words(5, 1, 0x0a000001, 2, 3, 4, uint32(len(samples))), slices.Concat(samples...)...)
}

func portSample(ifIndex uint32, records ...[]byte) []byte {
	return element(2, words(6, ifIndex, uint32(len(records))), slices.Concat(records...))
}

// These follow the specification and the InfiniBand draft word by word, not our encoder.
var (
	generic    = element(1, words(5, 199, 0, 7, 1, 3, 0, 8, 10, 0, 0, 0, 0, 0, 0, 9, 11, 0, 0, 0, 0, 0))
	infiniBand = element(9, words(1, 12, 0, 13, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0xffffffff))
)

func wantSample(ifIndex uint32) *schema.CounterSample {
	return &schema.CounterSample{
		Ifindex: ifIndex, Sequence: 6, HasInterface: true, IfType: 199, IfSpeed: 7, IfStatus: 3, InOctets: 8, OutOctets: 9, InPackets: 10, OutPackets: 11,
		HasInfiniband: true, PortXmitPkts: 1<<32 + 12, PortRcvPkts: 13, Errors: []uint64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, schema.Unknown},
	}
}

func wantDatagram(samples ...*schema.CounterSample) *schema.Datagram {
	return &schema.Datagram{Agent: []byte{10, 0, 0, 1}, SubAgent: 2, Sequence: 3, UptimeMs: 4, Counters: samples}
}

func decode(tb testing.TB, payload []byte) (*schema.Datagram, sflow.Stats) {
	tb.Helper()
	var decoder sflow.Decoder
	d := &schema.Datagram{}
	require.True(tb, decoder.Decode(payload, sender, d))
	return d, decoder.Stats
}

func requireEqual(tb testing.TB, want, got *schema.Datagram) {
	tb.Helper()
	require.True(tb, proto.Equal(want, got), "want %v\ngot  %v", want, got)
}

func TestEveryFieldInEveryArrangement(t *testing.T) {
	longer := func(record []byte) []byte { return element(binary.BigEndian.Uint32(record), record[8:], words(77)) }
	for name, c := range map[string]struct {
		payload []byte
		ifIndex uint32
	}{
		"compact":        {datagramOf(portSample(5, generic, infiniBand)), 5},
		"expanded":       {datagramOf(element(4, words(6, 0, 1<<24+5, 2), generic, infiniBand)), 1<<24 + 5},
		"any order":      {datagramOf(portSample(5, infiniBand, element(4413<<12|1, words(1)), generic)), 5},
		"longer records": {append(datagramOf(portSample(5, longer(generic), longer(infiniBand))), 0, 0, 0, 0), 5},
		"sent apart":     {datagramOf(portSample(5, generic), portSample(5, infiniBand)), 5},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := decode(t, c.payload)
			requireEqual(t, wantDatagram(wantSample(c.ifIndex)), got)
		})
	}
}

func TestABadSampleCostsOnlyItself(t *testing.T) {
	for reason, bad := range map[sflow.Reason][]byte{
		sflow.UnknownSample:     element(77, words(1)),
		sflow.MalformedSample:   element(2, words(6, 1, 1<<31), generic),
		sflow.NotAnInterface:    portSample(1<<24|5, generic),
		sflow.UnknownRecord:     portSample(1, element(2, words(1))),
		sflow.ShortRecord:       portSample(1, element(1, words(1))),
		sflow.InfiniBand80Bytes: portSample(1, element(9, make([]byte, 80))),
	} {
		got, stats := decode(t, datagramOf(bad, portSample(5, generic, infiniBand)))
		requireEqual(t, wantDatagram(wantSample(5)), got)
		assert.EqualValues(t, 1, stats.Skipped[reason], reason)
	}
	whole := datagramOf(portSample(5, generic, infiniBand), portSample(6, generic))
	got, stats := decode(t, whole[:len(whole)-1])
	requireEqual(t, wantDatagram(wantSample(5)), got)
	assert.EqualValues(t, 1, stats.Skipped[sflow.Truncated])
}

func TestWhatIsNotSFlowIsNamed(t *testing.T) {
	for reason, payload := range map[sflow.Reason][]byte{
		sflow.ShortHeader: words(5, 1), sflow.OldSFlow: words(4), sflow.NetFlow: words(9 << 16), sflow.IPFIX: words(10 << 16),
		sflow.NotSFlow: []byte("GET / HTTP/1.1"), sflow.BadAgentAddress: words(5, 3, 0, 0, 0, 0, 0),
	} {
		var decoder sflow.Decoder
		assert.False(t, decoder.Decode(payload, sender, &schema.Datagram{}))
		assert.EqualValues(t, 1, decoder.Stats.Skipped[reason], reason)
	}
}

func TestTheSenderStandsInForAnAgentWithNoAddress(t *testing.T) {
	got, _ := decode(t, words(5, 0, 2, 3, 4, 0))
	assert.Equal(t, sender, got.Address())
}

func payloadsOf(t *testing.T, path string) [][]byte {
	t.Helper()
	content := testfiles.Read(t, path)
	if strings.HasSuffix(path, ".bin") {
		return [][]byte{[]byte(content)}
	}
	reader, err := capture.NewReader(strings.NewReader(content))
	require.NoError(t, err)
	var payloads [][]byte
	for {
		datagram, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return payloads
		}
		require.NoError(t, err)
		payloads = append(payloads, slices.Clone(datagram.Payload))
	}
}

func TestReferenceCapturesGiveTsharksCounts(t *testing.T) {
	for _, row := range testfiles.Table(t, testfiles.Reference(t, "captures/SOURCES.tsv")) {
		var decoder sflow.Decoder
		datagrams := 0
		for _, payload := range payloadsOf(t, testfiles.Reference(t, "captures/"+row["file"])) {
			if decoder.Decode(payload, sender, &schema.Datagram{}) {
				datagrams++
			}
		}
		assert.Equal(t, []int{row.Int(t, "datagrams"), row.Int(t, "counter_samples"), row.Int(t, "flow_samples")},
			[]int{datagrams, int(decoder.Stats.CounterSamples), int(decoder.Stats.FlowSamples)}, row["file"])
	}
}

func TestTsharkReadsWhatWeEncode(t *testing.T) {
	tshark := testfiles.Tool(t, "tshark")
	d := wantDatagram(wantSample(5), wantSample(1<<24+5))
	d.Counters[1].OutOctets = 1 << 60
	// tshark takes the first word of a record that it does not know for the next record's type.
	d.Counters[0].PortXmitPkts = 12
	d.NodeGuid, d.SweepMs, d.Fabric, d.Counters[0].ReadUnixMs = 7, 1000, "f", 1
	file := testfiles.NewCapture(t)
	for _, agent := range []string{"10.0.0.1", "fd00::1"} {
		d.Agent = netip.MustParseAddr(agent).AsSlice()
		file.Add(testfiles.AnyTime, sflow.Append(nil, d))
	}
	arguments := []string{"-r", file.Save(), "-T", "fields"}
	for _, field := range strings.Fields("agent agent.v6 sub_agent_id sequence_number sysuptime ifindex iftype ifspeed ifinoct ifoutoct ifinpkt ifoutpkt") {
		arguments = append(arguments, "-e", "sflow_245."+field)
	}
	output, err := exec.CommandContext(t.Context(), tshark, arguments...).Output()
	require.NoError(t, err)
	fields := fmt.Sprintf("2\t3\t4\t5,%d\t199,199\t7,7\t8,8\t9,%d\t10,10\t11,11\n", 1<<24+5, 1<<60)
	assert.Equal(t, "10.0.0.1\t\t"+fields+"\tfd00::1\t"+fields, string(output))
}

func fullDatagram() *schema.Datagram {
	d := wantDatagram()
	for i := range uint32(sflow.SamplesPerDatagram) {
		d.Counters = append(d.Counters, wantSample(i+1))
	}
	return d
}

func TestEncodingRoundTrips(t *testing.T) {
	want := fullDatagram()
	assert.Len(t, sflow.Append(nil, want), 28+7*188)
	want.HostName = "cn0001"
	got, _ := decode(t, sflow.Append(nil, want))
	requireEqual(t, want, got)
}

func TestGoflow2ReadsTheInterfaceRecordAsWeDo(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for range 1000 {
		body := make([]byte, 88)
		_, _ = random.Read(body)
		record, err := goflow.DecodeCounterRecord(&goflow.RecordHeader{DataFormat: 1}, bytes.NewBuffer(body))
		require.NoError(t, err)
		c := record.Data.(goflow.IfCounters)
		got, _ := decode(t, datagramOf(portSample(5, element(1, body))))
		requireEqual(t, wantDatagram(&schema.CounterSample{
			Ifindex: 5, Sequence: 6, HasInterface: true, IfType: c.IfType, IfSpeed: c.IfSpeed, IfStatus: c.IfStatus, InOctets: c.IfInOctets, OutOctets: c.IfOutOctets,
			InPackets:  uint64(c.IfInUcastPkts + c.IfInMulticastPkts + c.IfInBroadcastPkts),
			OutPackets: uint64(c.IfOutUcastPkts + c.IfOutMulticastPkts + c.IfOutBroadcastPkts),
		}), got)
	}
}

func BenchmarkDecode(b *testing.B) {
	payload := sflow.Append(nil, fullDatagram())
	var decoder sflow.Decoder
	var d schema.Datagram
	b.SetBytes(int64(len(payload)))
	b.ReportAllocs()
	for b.Loop() {
		decoder.Decode(payload, sender, &d)
	}
}

// FuzzDecode also holds the receiver to writing nothing that a worker would refuse.
func FuzzDecode(f *testing.F) {
	f.Add(datagramOf(portSample(5, generic, infiniBand), element(4, words(6, 2, 1, 1), element(2000, words(1, 'a'<<24)))))
	polled := wantDatagram(wantSample(1))
	polled.NodeGuid, polled.SweepMs, polled.Fabric, polled.Counters[0].ReadUnixMs, polled.Counters[0].WideErrors = 7, 1000, "f", 1, true
	polled.Counters[0].SetInfo(schema.PortInfo{State: schema.Active})
	f.Add(sflow.Append(nil, polled))
	f.Fuzz(func(t *testing.T, payload []byte) {
		d := &schema.Datagram{}
		if !new(sflow.Decoder).Decode(payload, sender, d) {
			return
		}
		d.Fabric, d.ReceivedUnixMs = "f", testfiles.AnyTime.UnixMilli()
		read := &schema.Datagram{}
		require.NoError(t, read.ReadValue(d.AppendValue(nil)))
		requireEqual(t, d, read)
	})
}
