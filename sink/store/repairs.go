package store

import (
	"context"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Repair is work on a link, after which its earlier errors no longer count.
type Repair struct {
	Fabric         string
	Time           time.Time
	Port, Peer     topology.Port
	Name, PeerName string
	Note, Author   string
}

// StoreRepairs records repairs. A missing grant is named in the error.
func (s *Store) StoreRepairs(ctx context.Context, repairs []Repair) error {
	const table = "repair_log"
	err := s.insertAtHome(ctx, table, []column{
		columnOf("fabric", repairs, func(r *Repair) string { return r.Fabric }),
		columnOf("time", repairs, func(r *Repair) time.Time { return r.Time }),
		columnOf("guid", repairs, func(r *Repair) string { return r.Port.Node.String() }),
		columnOf("port", repairs, func(r *Repair) uint8 { return r.Port.Number }),
		columnOf("name", repairs, func(r *Repair) string { return r.Name }),
		columnOf("peer_guid", repairs, func(r *Repair) string { return r.Peer.Node.String() }),
		columnOf("peer_port", repairs, func(r *Repair) uint8 { return r.Peer.Number }),
		columnOf("peer_name", repairs, func(r *Repair) string { return r.PeerName }),
		columnOf("note", repairs, func(r *Repair) string { return r.Note }),
		columnOf("author", repairs, func(r *Repair) string { return r.Author }),
	})
	return s.namingGrants(ctx, err, "no repair can be recorded", table)
}
