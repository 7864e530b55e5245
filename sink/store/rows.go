package store

import "github.com/ibscope/ibscope/schema"

func originColumns[Row any](rows []Row, origin func(*Row) *schema.Origin) []column {
	return []column{
		columnOf("fabric", rows, func(r *Row) string { return origin(r).Agent.Fabric }),
		columnOf("agent", rows, func(r *Row) string { return origin(r).Agent.Address }),
		columnOf("sub_agent", rows, func(r *Row) uint32 { return origin(r).Agent.SubAgent }),
		columnOf("polled", rows, func(r *Row) bool { return origin(r).Agent.Polled }),
		columnOf("ifindex", rows, func(r *Row) uint32 { return origin(r).IfIndex }),
		columnOf("guid", rows, func(r *Row) string { return origin(r).Attachment.Port.GUID }),
		columnOf("port", rows, func(r *Row) uint8 { return origin(r).Attachment.Port.Number }),
		columnOf("name", rows, func(r *Row) string { return origin(r).Attachment.Port.Name }),
		columnOf("peer_guid", rows, func(r *Row) string { return origin(r).Attachment.Peer.GUID }),
		columnOf("peer_port", rows, func(r *Row) uint8 { return origin(r).Attachment.Peer.Number }),
		columnOf("peer_name", rows, func(r *Row) string { return origin(r).Attachment.Peer.Name }),
	}
}

func sampleColumns(rows []schema.PortSample) []column {
	type row = schema.PortSample
	return append(originColumns(rows, func(r *row) *schema.Origin { return &r.Origin }),
		columnOf("time", rows, func(r *row) int64 { return r.EndMs }),
		columnOf("duration_ms", rows, func(r *row) uint32 { return r.DurationMs }),
		columnOf("agent_host", rows, func(r *row) string { return r.Agent.HostName }),
		columnOf("snapshot", rows, func(r *row) uint32 { return r.Snapshot }),
		columnOf("mapping", rows, func(r *row) int8 { return int8(r.Mapping) }),
		columnOf("known", rows, func(r *row) uint8 { return uint8(r.Known) }),
		columnOf("tx_bytes", rows, func(r *row) uint64 { return r.TxBytes }),
		columnOf("rx_bytes", rows, func(r *row) uint64 { return r.RxBytes }),
		columnOf("tx_packets", rows, func(r *row) uint64 { return r.TxPackets }),
		columnOf("rx_packets", rows, func(r *row) uint64 { return r.RxPackets }),
		columnOf("xmit_wait_ticks", rows, func(r *row) uint64 { return r.XmitWaitTicks }),
		columnOf("capacity_bps", rows, func(r *row) uint64 { return r.CapacityBps }),
	)
}

func usageColumns(rows []schema.LinkUsage, batch uint64) []column {
	type row = schema.LinkUsage
	return []column{
		columnOf("fabric", rows, func(r *row) string { return r.Fabric }),
		columnOf("time", rows, func(r *row) int64 { return r.StartS }),
		columnOf("src_guid", rows, func(r *row) string { return r.Src.GUID }),
		columnOf("src_port", rows, func(r *row) uint8 { return r.Src.Number }),
		columnOf("src_name", rows, func(r *row) string { return r.Src.Name }),
		columnOf("src_tier", rows, func(r *row) uint8 { return r.Src.Tier }),
		columnOf("dst_guid", rows, func(r *row) string { return r.Dst.GUID }),
		columnOf("dst_port", rows, func(r *row) uint8 { return r.Dst.Number }),
		columnOf("dst_name", rows, func(r *row) string { return r.Dst.Name }),
		columnOf("dst_tier", rows, func(r *row) uint8 { return r.Dst.Tier }),
		columnOf("kind", rows, func(r *row) string { return r.Kind }),
		columnOf("source", rows, func(r *row) int8 { return int8(r.Source) }),
		columnOf("observer", rows, func(r *row) uint32 { return r.Observer }),
		columnOf("bytes", rows, func(r *row) uint64 { return r.Bytes }),
		columnOf("packets", rows, func(r *row) uint64 { return r.Packets }),
		columnOf("xmit_wait_ticks", rows, func(r *row) uint64 { return r.XmitWaitTicks }),
		columnOf("wait_ms", rows, func(r *row) uint64 { return uint64(r.WaitMs) }),
		columnOf("byte_ms", rows, func(r *row) uint64 { return uint64(r.ByteMs) }),
		columnOf("packet_ms", rows, func(r *row) uint64 { return uint64(r.PacketMs) }),
		columnOf("rated_ms", rows, func(r *row) uint64 { return uint64(r.RatedMs) }),
		columnOf("capacity_bits", rows, func(r *row) float64 { return r.CapacityBits }),
		columnOf("peak_utilization", rows, func(r *row) float64 { return r.PeakUtilization }),
		columnOf("busy_ms", rows, func(r *row) uint64 { return uint64(r.BusyMs) }),
		columnOf("last_batch", rows, func(*row) uint64 { return batch }),
	}
}

func errorColumns(rows []schema.PortError) []column {
	type row = schema.PortError
	return append(originColumns(rows, func(r *row) *schema.Origin { return &r.Origin }),
		columnOf("time", rows, func(r *row) int64 { return r.EndMs }),
		columnOf("duration_ms", rows, func(r *row) uint32 { return r.DurationMs }),
		columnOf("counter", rows, func(r *row) string { return r.Counter.String() }),
		columnOf("increase", rows, func(r *row) uint64 { return r.Increase }),
		columnOf("saturated", rows, func(r *row) bool { return r.Saturated }),
	)
}

func stateColumns(rows []schema.PortStateRow) []column {
	type row = schema.PortStateRow
	return []column{
		columnOf("fabric", rows, func(r *row) string { return r.Agent.Fabric }),
		columnOf("guid", rows, func(r *row) string { return r.Attachment.Port.GUID }),
		columnOf("port", rows, func(r *row) uint8 { return r.Attachment.Port.Number }),
		columnOf("polled", rows, func(r *row) bool { return r.Agent.Polled }),
		columnOf("since", rows, func(r *row) int64 { return r.SinceMs }),
		columnOf("time", rows, func(r *row) int64 { return r.ConfirmedMs }),
		columnOf("period_ms", rows, func(r *row) uint32 { return r.PeriodMs }),
		columnOf("name", rows, func(r *row) string { return r.Attachment.Port.Name }),
		columnOf("state", rows, func(r *row) uint8 { return uint8(r.State) }),
		columnOf("physical_state", rows, func(r *row) uint8 { return r.PhysicalState }),
		columnOf("link_down_default", rows, func(r *row) uint8 { return r.LinkDownDefault }),
		columnOf("mtu", rows, func(r *row) uint16 { return r.MTU }),
		columnOf("mtu_cap", rows, func(r *row) uint16 { return r.MTUCap }),
		columnOf("width", rows, func(r *row) uint16 { return uint16(r.Width) }),
		columnOf("widths_enabled", rows, func(r *row) uint16 { return uint16(r.WidthsEnabled) }),
		columnOf("widths_supported", rows, func(r *row) uint16 { return uint16(r.WidthsSupported) }),
		columnOf("speed", rows, func(r *row) uint16 { return uint16(r.Speed) }),
		columnOf("speeds_enabled", rows, func(r *row) uint16 { return uint16(r.SpeedsEnabled) }),
		columnOf("speeds_supported", rows, func(r *row) uint16 { return uint16(r.SpeedsSupported) }),
		columnOf("speed_bps", rows, func(r *row) uint64 { return r.SpeedBps }),
	}
}

func packetColumns(rows []schema.PacketRow) []column {
	type row = schema.PacketRow
	return append(originColumns(rows, func(r *row) *schema.Origin { return &r.Origin }),
		columnOf("time", rows, func(r *row) int64 { return r.TimeMs }),
		columnOf("outbound", rows, func(r *row) bool { return r.Outbound }),
		columnOf("slid", rows, func(r *row) uint16 { return r.SLID }),
		columnOf("dlid", rows, func(r *row) uint16 { return r.DLID }),
		columnOf("from_host", rows, func(r *row) string { return r.From }),
		columnOf("to_host", rows, func(r *row) string { return r.To }),
		columnOf("service_level", rows, func(r *row) uint8 { return r.ServiceLevel }),
		columnOf("has_transport", rows, func(r *row) bool { return r.HasTransport }),
		columnOf("pkey", rows, func(r *row) uint16 { return r.PKey }),
		columnOf("queue_pair", rows, func(r *row) uint32 { return r.QueuePair }),
		columnOf("bytes", rows, func(r *row) uint32 { return r.Bytes }),
		columnOf("sampling_rate", rows, func(r *row) uint32 { return r.Rate }),
	)
}
