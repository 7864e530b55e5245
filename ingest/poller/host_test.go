package poller_test

import (
	"io/fs"
	"maps"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/schema"
)

func TestHostMode(t *testing.T) {
	sysfs := fstest.MapFS{}
	add := func(adapter string, files map[string]string) {
		port := map[string]string{
			"link_layer": "InfiniBand", "state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "100 Gb/sec (2X HDR)",
			"counters/port_xmit_data": "1000", "counters/port_rcv_data": "4294967295", "counters/VL15_dropped": "7",
		}
		maps.Copy(port, files)
		for name, text := range port {
			sysfs[adapter+"/ports/1/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		sysfs[adapter+"/node_guid"] = &fstest.MapFile{Data: []byte("0c42:a103:0010:000" + adapter[5:] + "\n")}
	}
	const none = "N/A (no PMA)"
	add("mlx5_0", map[string]string{"counters/symbol_error": none, "counters/port_xmit_wait/unreadable": ""})
	add("mlx5_1", map[string]string{"link_layer": "Ethernet"})
	add("mlx5_2", nil)
	sysfs["mlx5_2/device/physfn"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../0000:3b:00.0")}
	add("mlx5_3", map[string]string{"counters/port_xmit_data": none, "counters/port_rcv_data": none, "counters/VL15_dropped": none})
	add("mlx5_4", map[string]string{"rate": "10 Gb/sec (4X)"})

	var nodes []poller.NodeReading
	collect := func(node poller.NodeReading) { nodes = append(nodes, node) }
	require.Equal(t, 2, poller.NewHost(sysfs, "", time.Second, zap.NewNop()).Once(collect))
	assert.JSONEq(t, `{"guid": "0x0c42a10300100000", "port": 1, "PortXmitData": 1000, "PortRcvData": 4294967295, "VL15Dropped": 7}`, string(nodes[0].AppendJSON(nil)))
	sample := received(t, nodes[0])[0]
	assert.Equal(t, []uint64{4000, schema.Unknown, schema.Unknown, schema.Unknown, 100e9, 3},
		[]uint64{sample.OutOctets, sample.InOctets, sample.PortXmitWait, sample.Errors[schema.SymbolErrorCounter], sample.IfSpeed, uint64(sample.IfStatus)})
	assert.EqualValues(t, uint64(8e9), received(t, nodes[1])[0].IfSpeed)
	assert.Equal(t, 1, poller.NewHost(sysfs, "mlx5_[34]", time.Second, zap.NewNop()).Once(collect))
}
