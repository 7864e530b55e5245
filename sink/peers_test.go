package sink_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// hostEnd returns the port of the host with a number.
func (r run) hostEnd(host int) topology.End {
	for _, link := range r.Config.Fabric.Links {
		for _, end := range []topology.End{link.A, link.B} {
			if r.Config.Fabric.Node(end.Node).Host == fmt.Sprintf("cn%04d", host) {
				return end
			}
		}
	}
	panic("no such host")
}

func ip(last int) []byte {
	return netip.AddrFrom4([4]byte{10, 0, byte(last >> 8), byte(last)}).AsSlice()
}

func toAddress(last int) *schema.PeerConnection {
	return &schema.PeerConnection{Count: 1, Address: ip(last)}
}

func queuePair(own, peer uint32, idleMark uint64) *schema.PeerConnection {
	return &schema.PeerConnection{Count: 1, QueuePair: own, PeerQueuePair: peer, IdleMark: idleMark, Active: new(idleMark == 0)}
}

// report returns a host's datagrams. Its address ends in its number, except that hosts 15 and 16 share one.
func (r run) report(host int, at time.Duration, connections ...*schema.PeerConnection) []simulator.Datagram {
	return simulator.PeerDatagrams("f", r.hostEnd(host).Node, &schema.PeerSample{
		Port: 1, ReadUnixMs: r.At(at).UnixMilli(), HostName: "its-own-name", Addresses: [][]byte{ip(min(host, 15))},
		Owners: []*schema.ConnectionOwner{{Job: "7"}}, Connections: connections,
	})
}

func TestHostsReportsArePairedWithoutGuessing(t *testing.T) {
	t.Parallel()
	r := newRun(t, teststack.New(t))
	var crowd []*schema.PeerConnection
	for i := range 300 {
		crowd = append(crowd, toAddress(1000+i))
	}
	lossy := r.report(13, 0, crowd...)
	require.Greater(t, len(lossy), 2)
	assert.LessOrEqual(t, len(lossy[0].Payload), 1400)
	datagrams := slices.Concat(
		// Host 3 has no agent.
		r.report(1, 0, toAddress(2), &schema.PeerConnection{Count: 1, Address: ip(3), PeerPortGuid: uint64(r.hostEnd(3).PortGUID)}, toAddress(99), toAddress(15)),
		r.report(2, 0, toAddress(1)), r.report(15, 0), r.report(16, 0),
		r.report(4, 0, queuePair(10, 11, 0), queuePair(20, 20, 5), queuePair(30, 31, 0), queuePair(40, 41, 5), queuePair(50, 51, 0)),
		r.report(5, 0, queuePair(11, 10, 0), queuePair(20, 20, 5), queuePair(31, 30, 0), queuePair(41, 40, 6), queuePair(50, 51, 0)),
		r.report(6, 0, queuePair(31, 30, 0), queuePair(60, 61, 0), queuePair(61, 60, 0), queuePair(70, 70, 0)),
		r.report(7, 0, &schema.PeerConnection{Count: 1, Address: []byte{1}}),
		r.report(12, 0, crowd...), r.report(12, time.Second, toAddress(1)),
		lossy[1:],
		// A queue pair of another minute is no match.
		r.report(8, time.Minute, queuePair(70, 70, 0)),
	)
	r.StartWorker()
	r.SendDatagrams(datagrams)
	r.AwaitStored()
	minutes, err := r.Store.PeerMinutes(t.Context(), r.At(0), r.At(time.Hour))
	require.NoError(t, err)
	require.Len(t, minutes, 2)
	r.SendDatagrams(datagrams)
	r.AwaitStored()

	assert.Equal(t, []string{
		"cn0001|10.0.0.15|ambiguous|", "cn0001|10.0.0.2|address|cn0002", "cn0001|10.0.0.3|neighbour|cn0003", "cn0001|10.0.0.99|unmatched|",
		"cn0002|10.0.0.1|address|cn0001",
		"cn0004|10|queue pair|cn0005", "cn0004|20|queue pair|cn0005", "cn0004|30|ambiguous|", "cn0004|40|unmatched|", "cn0004|50|unmatched|",
		"cn0005|11|queue pair|cn0004", "cn0005|20|queue pair|cn0004", "cn0005|31|ambiguous|", "cn0005|41|unmatched|", "cn0005|50|unmatched|",
		"cn0006|31|ambiguous|", "cn0006|60|loopback|", "cn0006|61|loopback|", "cn0006|70|unmatched|",
		"cn0007|0|none|", "cn0008|70|unmatched|", "cn0012|10.0.0.1|address|cn0001", "cn0015|0|none|", "cn0016|0|none|",
	}, strings.Split(r.Query(`SELECT concatWithSeparator('|', host, if(peer_address = '', toString(queue_pair), peer_address), pairing, peer_host) AS line
		FROM host_peers WHERE host != 'cn0013' ORDER BY line`), "\n"))
	assert.Equal(t, "cn0007\tthe report had connections that cannot be read\ncn0013\ta part of the report was lost on its way",
		r.Query("SELECT DISTINCT host, problem FROM host_peers WHERE problem != '' ORDER BY host"))

	assert.Equal(t, r.Query("SELECT * FROM host_peers ORDER BY ALL"), r.Query("SELECT * FROM host_peers ORDER BY ALL SETTINGS join_use_nulls = 1"))

	connections, err := r.Store.Connections(t.Context(), "f", r.At(0), r.At(time.Minute), 100)
	require.NoError(t, err)
	assert.Contains(t, connections, store.Connection{
		GUID: r.hostEnd(1).Node.String(), Port: 1, PeerHost: "cn0003", PeerGUID: r.hostEnd(3).Node.String(), PeerPort: 1,
		First: r.At(0).UTC(), Last: r.At(0).UTC(),
	})
	ofHost := func(host int) (found []string) {
		for _, c := range connections {
			if c.GUID == r.hostEnd(host).Node.String() {
				found = append(found, c.PeerHost)
			}
		}
		return found
	}
	assert.Equal(t, []string{"", "cn0005"}, ofHost(4))
	assert.Empty(t, ofHost(13), "a crowded port is left out")
	assert.Empty(t, ofHost(8))

	again, err := r.Store.PeerMinutes(t.Context(), r.At(0), r.At(time.Hour))
	require.NoError(t, err)
	assert.Equal(t, minutes, again, "a report that comes twice changes nothing")
	r.SendDatagrams(lossy[:1])
	r.AwaitStored()
	again, err = r.Store.PeerMinutes(t.Context(), r.At(0), r.At(time.Hour))
	require.NoError(t, err)
	assert.NotEqual(t, minutes[0], again[0])
	assert.Equal(t, minutes[1], again[1])
	assert.Equal(t, "300\t0", r.Query("SELECT uniqExact(peer_address), countIf(problem != '') FROM host_peers WHERE host = 'cn0013'"))

	r.Query(fmt.Sprintf("INSERT INTO peer_reports (time, guid) SELECT toDateTime(%d + number %% 60 * 60), toString(number) FROM numbers(120000)", r.At(time.Hour).Unix()))
	read := r.Query(fmt.Sprintf("SELECT sum(rows) FROM (EXPLAIN ESTIMATE SELECT * FROM host_peers WHERE time = toDateTime(%d))", r.At(90*time.Minute).Unix()))
	assert.Less(t, teststack.Numbers[uint64](t, read)[""], uint64(60_000), "a filter on time reaches every read of the table")
}
