package sflow_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

func flowSample(records ...[]byte) []byte {
	return element(1, words(6, 5, 4096, 0, 0, 5, 9, uint32(len(records))), slices.Concat(records...))
}

// These follow the InfiniBand draft and the packet's own layout, not our encoder.
var (
	group      = netip.MustParseAddr("ff12:401b:ffff::ffff:ffff").AsSlice()
	lrh        = element(1031, words(0, 3, 0xc001, 17, 3, 1, 4, 99, 98, 3))
	grh        = element(1032, words(0, 0, 1, 2, 3, 4), group, words(0x1b, 2048))
	bth        = element(1033, words(0x8001, 0xabcdef, 100))
	rawHeaders = slices.Concat([]byte{0, 0x33, 0xc0, 0x01, 0x02, 0x00, 0, 17}, make([]byte, 24), group, []byte{100, 0, 0x80, 0x01, 0, 0xab, 0xcd, 0xef, 0, 0, 0, 0})
	rawPacket  = element(1, words(18, 2034, 0, uint32(len(rawHeaders))), rawHeaders)
)

func TestPacketSamplesInEveryForm(t *testing.T) {
	want := wantDatagram()
	want.Packets = []*schema.PacketSample{{
		Ifindex: 5, Sequence: 6, SamplingRate: 4096, Input: 5, Output: 9, Length: 2048, Slid: 17, Dlid: 0xc001, ServiceLevel: 3,
		Dgid: group, HasTransport: true, Pkey: 0x8001, QueuePair: 0xabcdef,
	}}
	for name, payload := range map[string][]byte{
		"records":       datagramOf(flowSample(lrh, grh, bth)),
		"raw header":    datagramOf(flowSample(rawPacket)),
		"short records": datagramOf(flowSample(element(1033, bth[8:16]), element(1032, grh[8:48]), lrh, element(1, words(18, 2048, 0, 0)))),
		"expanded":      datagramOf(element(3, words(6, 0, 5, 4096, 0, 0, 0, 5, 0, 9, 1), rawPacket)),
		"our own":       sflow.Append(nil, want),
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := decode(t, payload)
			requireEqual(t, want, got)
		})
	}
	got, stats := decode(t, datagramOf(flowSample(element(1, words(1, 64, 4, 8, 1, 2))), flowSample(rawPacket)))
	requireEqual(t, want, got)
	assert.EqualValues(t, 1, stats.Skipped[sflow.NotInfiniBand], "an Ethernet frame")
}
