package store

import "github.com/ibscope/ibscope/schema"

// This file has all that is particular to the first release's raw_samples. A batch goes there if its plan has
// a version below CompactPlanVersion: it is from such a worker, or from one that lacks the grants on the newer tables.

// CompactPlanVersion is the first version of a plan whose samples go to node_polls.
const CompactPlanVersion = 3

func releasedSamplePieces(samples []schema.PortSample) []piece {
	type row = schema.PortSample
	return byDay("raw_samples", "find_raw_row", samples, sampleColumns, func(r *row) int64 { return r.EndMs }, func(r *row) Params { return originParams(r.Origin) })
}

func sampleColumns(rows []schema.PortSample) []column {
	type row = schema.PortSample
	return append(originColumns(rows, func(r *row) *schema.Origin { return &r.Origin }),
		numbers("time", rows, func(r *row) int64 { return r.EndMs }),
		numbers("duration_ms", rows, func(r *row) uint32 { return r.DurationMs }),
		texts("agent_host", rows, func(r *row) string { return r.Agent.HostName }),
		numbers("snapshot", rows, func(r *row) uint32 { return r.Snapshot }),
		numbers("mapping", rows, func(r *row) int8 { return int8(r.Mapping) }),
		numbers("known", rows, func(r *row) uint8 { return uint8(r.Known) }),
		numbers("tx_bytes", rows, func(r *row) uint64 { return r.TxBytes }),
		numbers("rx_bytes", rows, func(r *row) uint64 { return r.RxBytes }),
		numbers("tx_packets", rows, func(r *row) uint64 { return r.TxPackets }),
		numbers("rx_packets", rows, func(r *row) uint64 { return r.RxPackets }),
		numbers("xmit_wait_ticks", rows, func(r *row) uint64 { return r.XmitWaitTicks }),
		numbers("capacity_bps", rows, func(r *row) uint64 { return r.CapacityBps }),
	)
}
