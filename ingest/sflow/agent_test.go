package sflow_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

func TestTheSenderStandsInForAnAddressThatAnyAgentMayGive(t *testing.T) {
	for _, c := range []struct{ stated, sender, want string }{
		{"0.0.0.0", "192.0.2.1", "192.0.2.1"},
		{"::", "2001:db8::1", "2001:db8::1"},
		{"127.0.0.1", "::ffff:192.0.2.1", "192.0.2.1"},
		{"127.0.0.2", "127.0.0.1", "127.0.0.2"},
		{"192.0.2.7", "192.0.2.1", "192.0.2.7"},
	} {
		var decoder sflow.Decoder
		var d schema.Datagram
		payload := sflow.Append(nil, &schema.Datagram{Agent: netip.MustParseAddr(c.stated).AsSlice()})
		require.True(t, decoder.Decode(payload, netip.MustParseAddr(c.sender), &d))
		assert.Equal(t, c.want, d.Address().String())
		assert.Equal(t, c.want != c.stated, len(d.StatedAgent) > 0, c.stated)
	}
}
