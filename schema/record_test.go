package schema_test

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/ibscope/ibscope/schema"
)

func sample() *schema.Datagram {
	return &schema.Datagram{
		Fabric: "f", Agent: []byte{10, 0, 0, 1}, SubAgent: 2, Sequence: 3, UptimeMs: 4, ReceivedUnixMs: 1_800_000_000_000, HostName: "h",
		Counters: []*schema.CounterSample{{
			Ifindex: 5, Sequence: 6, HasInterface: true, IfType: 199, IfSpeed: 7, IfStatus: 3, InOctets: 8, OutOctets: 9, InPackets: 10, OutPackets: 11,
			HasInfiniband: true, PortXmitPkts: 12, PortRcvPkts: 13, Errors: []uint64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
		}},
	}
}

// These bytes are in users' topics. A change that breaks this test breaks their upgrade.
func TestFormatOneStaysReadable(t *testing.T) {
	value, err := hex.DecodeString("0d4942534310011a016622040a0000012802300338044080a0f1c2b1344a0168525a" +
		"08051006180120c7012907000000000000003003390800000000000000410900000000000000490a00000000000000" +
		"510b000000000000005801610c00000000000000690d00000000000000720c0102030405060708090a0b0c")
	require.NoError(t, err)
	want, got := sample(), &schema.Datagram{}
	assert.Equal(t, value, want.AppendValue(nil))
	require.NoError(t, got.ReadValue(value))
	assert.True(t, proto.Equal(want, got))
	assert.Equal(t, "f\x00\x0a\x00\x00\x01\x00\x00\x00\x02", string(got.AppendKey(nil)))
}

func TestUnreadableMessagesAreToldApart(t *testing.T) {
	good := sample().AppendValue(nil)
	newer := protowire.AppendVarint(append(good[:5:5], 0x10), 99)
	edited := func(edit func(*schema.Datagram)) []byte {
		d := sample()
		edit(d)
		return d.AppendValue(nil)
	}
	for name, c := range map[string]struct {
		value []byte
		want  error
	}{
		"empty":              {nil, schema.ErrForeignRecord},
		"JSON":               {[]byte(`{"type":"SFLOW_5"}`), schema.ErrForeignRecord},
		"cut off":            {good[:len(good)-3], schema.ErrDamagedRecord},
		"no agent":           {edited(func(d *schema.Datagram) { d.Agent = nil }), schema.ErrDamagedRecord},
		"no time":            {edited(func(d *schema.Datagram) { d.ReceivedUnixMs = 0 }), schema.ErrDamagedRecord},
		"odd fabric":         {edited(func(d *schema.Datagram) { d.Fabric = "a'b" }), schema.ErrDamagedRecord},
		"few errors":         {edited(func(d *schema.Datagram) { d.Counters[0].Errors = []uint64{1} }), schema.ErrDamagedRecord},
		"newer":              {newer, schema.ErrNewerRecord},
		"newer, other types": {append(newer[:len(newer):len(newer)], 0x18, 1), schema.ErrNewerRecord},
		"an added field":     {append(good[:len(good):len(good)], 0xf8, 0x07, 1), nil},
	} {
		assert.ErrorIs(t, new(schema.Datagram).ReadValue(c.value), c.want, name)
	}
}
