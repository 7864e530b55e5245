package release_test

import (
	"encoding/binary"
	"net"
	"os"
	"testing"
	"testing/fstest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/ingest/umad"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func observePoller(t *testing.T, s *surface) {
	observeHostPoller(t, s)
	observeFabricPoller(t, s)
}

func observeHostPoller(t *testing.T, s *surface) {
	sysfs, adapters := t.TempDir(), fstest.MapFS{"mlx5_0/node_guid": {Data: []byte("0c42:a103:0010:0000")}}
	for _, counter := range []string{
		"port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets", "port_xmit_wait",
		"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors", "port_rcv_remote_physical_errors",
		"port_rcv_switch_relay_errors", "port_xmit_discards", "port_xmit_constraint_errors", "port_rcv_constraint_errors",
		"local_link_integrity_errors", "excessive_buffer_overrun_errors", "VL15_dropped",
	} {
		adapters["mlx5_0/ports/1/counters/"+counter] = &fstest.MapFile{Data: []byte("1")}
	}
	require.NoError(t, os.CopyFS(sysfs, adapters))
	s.addPrintedJSON(t, "poll --host --once", teststack.Ibscope(t, "poll", "--host", "--sysfs", sysfs, "--once"))

	collector, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", anyLoopbackPort)
	require.NoError(t, err)
	defer collector.Close()
	service := teststack.Ibscope(t, "poll", "--host", "--sysfs", sysfs, "--collector", collector.LocalAddr().String(), "--http", anyLoopbackPort).Launch()
	s.addService(t, "poll --host", service)
	service.Stop()
}

// capableDevices answer at each LID as a device that has every counter.
type capableDevices map[uint16]topology.End

func (d capableDevices) Get(query umad.Query, data *umad.Data) error {
	const classPortInfo, nodeInfo = 0x01, 0x11
	const extendedCounters, xmitWait, qp1Dropped = 1 << 9, 1 << 12, 1 << 15
	*data = umad.Data{}
	switch query.Attribute {
	case nodeInfo:
		binary.BigEndian.PutUint64(data[12:], uint64(d[query.LID].Node))
		binary.BigEndian.PutUint64(data[20:], uint64(d[query.LID].PortGUID))
	case classPortInfo:
		binary.BigEndian.PutUint16(data[2:], extendedCounters|xmitWait|qp1Dropped)
	}
	return nil
}

// observeFabricPoller calls the package, because the command would need an InfiniBand port.
func observeFabricPoller(t *testing.T, s *surface) {
	fabric, devices, registry := teststack.Fabric(t, teststack.SmallTree.Dump()), capableDevices{}, prometheus.NewRegistry()
	for _, link := range fabric.Links {
		devices[link.A.LID], devices[link.B.LID] = link.A, link.B
	}
	fabricPoller, err := poller.NewFabric(poller.DefaultConfig(), devices, zap.NewNop(), registry)
	require.NoError(t, err)
	var printed teststack.Output
	_, _, err = fabricPoller.Once(t.Context(), poller.Target{Fabric: fabric}, false, func(node poller.NodeReading) {
		_, _ = printed.Write(node.AppendJSON(nil)) // It only appends to memory.
	})
	require.NoError(t, err)
	for _, line := range linesOf(printed.String()) {
		s.addJSON(t, "poll --once", line)
	}
	s.addMetrics(t, "poll", registry)
}
