package store

import "github.com/ibscope/ibscope/schema"

func originColumns[Row any](rows []Row, origin func(*Row) *schema.Origin) []column {
	return []column{
		texts("fabric", rows, func(r *Row) string { return origin(r).Agent.Fabric }),
		texts("agent", rows, func(r *Row) string { return origin(r).Agent.Address }),
		numbers("sub_agent", rows, func(r *Row) uint32 { return origin(r).Agent.SubAgent }),
		numbers("polled", rows, func(r *Row) bool { return origin(r).Agent.Polled }),
		numbers("ifindex", rows, func(r *Row) uint32 { return origin(r).IfIndex }),
		texts("guid", rows, func(r *Row) string { return origin(r).Attachment.Port.GUID }),
		numbers("port", rows, func(r *Row) uint8 { return origin(r).Attachment.Port.Number }),
		texts("name", rows, func(r *Row) string { return origin(r).Attachment.Port.Name }),
		texts("peer_guid", rows, func(r *Row) string { return origin(r).Attachment.Peer.GUID }),
		numbers("peer_port", rows, func(r *Row) uint8 { return origin(r).Attachment.Peer.Number }),
		texts("peer_name", rows, func(r *Row) string { return origin(r).Attachment.Peer.Name }),
	}
}

// usageRow is a rollup's row with the batch that adds it. Batch numbers mean something only within one ledger,
// and a port moves to another when partitions are added.
type usageRow struct {
	*schema.LinkUsage
	ledger uint32
	batch  uint64
}

// packetRow is a sampled packet with its batch's number. A port's packets of one millisecond may lie in two batches.
type packetRow struct {
	*schema.PacketRow
	batch uint64
}

func usageColumns(rows []usageRow) []column {
	type row = usageRow
	return []column{
		texts("fabric", rows, func(r *row) string { return r.Fabric }),
		numbers("time", rows, func(r *row) uint32 { return uint32(r.StartS) }),
		texts("src_guid", rows, func(r *row) string { return r.Src.GUID }),
		numbers("src_port", rows, func(r *row) uint8 { return r.Src.Number }),
		texts("src_name", rows, func(r *row) string { return r.Src.Name }),
		numbers("src_tier", rows, func(r *row) uint8 { return r.Src.Tier }),
		texts("dst_guid", rows, func(r *row) string { return r.Dst.GUID }),
		numbers("dst_port", rows, func(r *row) uint8 { return r.Dst.Number }),
		texts("dst_name", rows, func(r *row) string { return r.Dst.Name }),
		numbers("dst_tier", rows, func(r *row) uint8 { return r.Dst.Tier }),
		texts("kind", rows, func(r *row) string { return r.Kind }),
		numbers("source", rows, func(r *row) int8 { return int8(r.Source) }),
		numbers("observer", rows, func(r *row) uint32 { return r.Observer }),
		numbers("bytes", rows, func(r *row) uint64 { return r.Bytes }),
		numbers("packets", rows, func(r *row) uint64 { return r.Packets }),
		numbers("xmit_wait_ticks", rows, func(r *row) uint64 { return r.XmitWaitTicks }),
		numbers("wait_ms", rows, func(r *row) uint64 { return uint64(r.WaitMs) }),
		numbers("byte_ms", rows, func(r *row) uint64 { return uint64(r.ByteMs) }),
		numbers("packet_ms", rows, func(r *row) uint64 { return uint64(r.PacketMs) }),
		numbers("rated_ms", rows, func(r *row) uint64 { return uint64(r.RatedMs) }),
		numbers("capacity_bits", rows, func(r *row) float64 { return r.CapacityBits }),
		numbers("peak_utilization", rows, func(r *row) float64 { return r.PeakUtilization }),
		numbers("busy_ms", rows, func(r *row) uint64 { return uint64(r.BusyMs) }),
		numbers("waited_ns", rows, func(r *row) uint64 { return r.WaitedNs }),
		numbers("timed_wait_ms", rows, func(r *row) uint64 { return uint64(r.TimedWaitMs) }),
		numbers("absent_ms", rows, func(r *row) uint64 { return uint64(r.AbsentMs) }),
		numbers("ledger", rows, func(r *row) uint32 { return r.ledger }),
		numbers("last_batch", rows, func(r *row) uint64 { return r.batch }),
	}
}

func errorColumns(rows []schema.PortError) []column {
	type row = schema.PortError
	return append(originColumns(rows, func(r *row) *schema.Origin { return &r.Origin }),
		numbers("time", rows, func(r *row) int64 { return r.EndMs }),
		numbers("duration_ms", rows, func(r *row) uint32 { return r.DurationMs }),
		texts("counter", rows, func(r *row) string { return r.Counter.String() }),
		numbers("increase", rows, func(r *row) uint64 { return r.Increase }),
		numbers("saturated", rows, func(r *row) bool { return r.Saturated }),
	)
}

func stateColumns(rows []schema.PortStateRow) []column {
	type row = schema.PortStateRow
	return []column{
		texts("fabric", rows, func(r *row) string { return r.Agent.Fabric }),
		texts("guid", rows, func(r *row) string { return r.Attachment.Port.GUID }),
		numbers("port", rows, func(r *row) uint8 { return r.Attachment.Port.Number }),
		numbers("polled", rows, func(r *row) bool { return r.Agent.Polled }),
		numbers("since", rows, func(r *row) int64 { return r.SinceMs }),
		numbers("time", rows, func(r *row) int64 { return r.ConfirmedMs }),
		numbers("period_ms", rows, func(r *row) uint32 { return r.PeriodMs }),
		texts("name", rows, func(r *row) string { return r.Attachment.Port.Name }),
		numbers("state", rows, func(r *row) uint8 { return uint8(r.State) }),
		numbers("physical_state", rows, func(r *row) uint8 { return r.PhysicalState }),
		numbers("link_down_default", rows, func(r *row) uint8 { return r.LinkDownDefault }),
		numbers("mtu", rows, func(r *row) uint16 { return r.MTU }),
		numbers("mtu_cap", rows, func(r *row) uint16 { return r.MTUCap }),
		numbers("width", rows, func(r *row) uint16 { return uint16(r.Width) }),
		numbers("widths_enabled", rows, func(r *row) uint16 { return uint16(r.WidthsEnabled) }),
		numbers("widths_supported", rows, func(r *row) uint16 { return uint16(r.WidthsSupported) }),
		numbers("speed", rows, func(r *row) uint16 { return uint16(r.Speed) }),
		numbers("speeds_enabled", rows, func(r *row) uint16 { return uint16(r.SpeedsEnabled) }),
		numbers("speeds_supported", rows, func(r *row) uint16 { return uint16(r.SpeedsSupported) }),
		numbers("speed_bps", rows, func(r *row) uint64 { return r.SpeedBps }),
	}
}

func packetColumns(rows []packetRow) []column {
	type row = packetRow
	return append(originColumns(rows, func(r *row) *schema.Origin { return &r.Origin }),
		numbers("time", rows, func(r *row) int64 { return r.TimeMs }),
		numbers("outbound", rows, func(r *row) bool { return r.Outbound }),
		numbers("slid", rows, func(r *row) uint16 { return r.SLID }),
		numbers("dlid", rows, func(r *row) uint16 { return r.DLID }),
		texts("from_host", rows, func(r *row) string { return r.From }),
		texts("to_host", rows, func(r *row) string { return r.To }),
		numbers("service_level", rows, func(r *row) uint8 { return r.ServiceLevel }),
		numbers("has_transport", rows, func(r *row) bool { return r.HasTransport }),
		numbers("pkey", rows, func(r *row) uint16 { return r.PKey }),
		numbers("queue_pair", rows, func(r *row) uint32 { return r.QueuePair }),
		numbers("bytes", rows, func(r *row) uint32 { return r.Bytes }),
		numbers("sampling_rate", rows, func(r *row) uint32 { return r.Rate }),
		numbers("batch", rows, func(r *row) uint64 { return r.batch }),
	)
}
