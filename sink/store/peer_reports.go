package store

import (
	"net/netip"

	"github.com/ibscope/ibscope/schema"
)

func peerPieces(rows []schema.PeerRow) []piece {
	return byDay("peer_reports", "", rows, peerColumns, func(r *schema.PeerRow) int64 { return r.TimeMs }, notLookedFor)
}

func addressText(address *[]byte) string {
	if parsed, valid := netip.AddrFromSlice(*address); valid {
		return parsed.Unmap().String()
	}
	return ""
}

// ofConnections is a column with an array of one value from each of a row's connections.
func ofConnections[Value any](name string, rows []schema.PeerRow, value func(*schema.PeerConnection, *schema.ConnectionOwner) Value) column {
	return columnOf(name, rows, func(r *schema.PeerRow) []Value {
		return project(r.Connections, func(c **schema.PeerConnection) Value { return value(*c, r.Owners[(*c).Owner]) })
	})
}

func ofNeighbours[Value any](name string, rows []schema.PeerRow, value func(*schema.HostPort) Value) column {
	return columnOf(name, rows, func(r *schema.PeerRow) []Value { return project(r.Neighbours, value) })
}

func peerColumns(rows []schema.PeerRow) []column {
	type (
		row        = schema.PeerRow
		connection = schema.PeerConnection
		owner      = schema.ConnectionOwner
	)
	return []column{
		texts("fabric", rows, func(r *row) string { return r.Fabric }),
		numbers("time", rows, func(r *row) uint32 { return uint32(r.TimeMs / 60_000 * 60) }),
		// The host's own stamp, even if its clock is wrong, since that alone is the same in all parts.
		numbers("read_at", rows, func(r *row) int64 { return r.ReadUnixMs }),
		texts("guid", rows, func(r *row) string { return r.GUID }),
		numbers("port", rows, func(r *row) uint8 { return uint8(r.Port) }),
		numbers("part", rows, func(r *row) uint16 { return uint16(r.Part) }),
		numbers("parts", rows, func(r *row) uint16 { return uint16(r.Parts) }),
		texts("host", rows, func(r *row) string { return r.Host }),
		texts("device", rows, func(r *row) string { return r.Device }),
		numbers("lists_queue_pairs", rows, func(r *row) bool { return r.ListsQueuePairs }),
		texts("problem", rows, func(r *row) string { return r.Problem }),
		numbers("listed", rows, func(r *row) uint32 { return r.Listed }),
		columnOf("addresses", rows, func(r *row) []string { return project(r.Addresses, addressText) }),
		ofNeighbours("peers.host", rows, func(p *schema.HostPort) string { return p.Host }),
		ofNeighbours("peers.guid", rows, func(p *schema.HostPort) string { return p.GUID }),
		ofNeighbours("peers.port", rows, func(p *schema.HostPort) uint8 { return p.Number }),
		ofConnections("peers.address", rows, func(c *connection, _ *owner) string { return addressText(&c.Address) }),
		ofConnections("peers.queue_pair", rows, func(c *connection, _ *owner) uint32 { return c.QueuePair }),
		ofConnections("peers.peer_queue_pair", rows, func(c *connection, _ *owner) uint32 { return c.PeerQueuePair }),
		ofConnections("peers.idle_mark", rows, func(c *connection, _ *owner) uint64 { return c.IdleMark }),
		ofConnections("peers.count", rows, func(c *connection, _ *owner) uint32 { return c.Count }),
		ofConnections("peers.active", rows, func(c *connection, _ *owner) *bool { return c.Active }),
		ofConnections("peers.own_rate", rows, func(c *connection, _ *owner) *float32 { return coarse(c.OwnPacketsPerSecond) }),
		ofConnections("peers.peer_rate", rows, func(c *connection, _ *owner) *float32 { return coarse(c.PeerPacketsPerSecond) }),
		ofConnections("peers.pid", rows, func(_ *connection, o *owner) uint32 { return o.Pid }),
		ofConnections("peers.process", rows, func(_ *connection, o *owner) string { return o.Process }),
		ofConnections("peers.module", rows, func(_ *connection, o *owner) string { return o.Module }),
		ofConnections("peers.job", rows, func(_ *connection, o *owner) string { return o.Job }),
		ofConnections("peers.pod", rows, func(_ *connection, o *owner) string { return o.Pod }),
	}
}
