package health

import (
	"context"

	"github.com/ibscope/ibscope/sink/store"
)

// Port is a row of port_status.
type Port struct {
	GUID     string `ch:"guid"`
	Number   uint8  `ch:"port"`
	PeerGUID string `ch:"peer_guid"`
	LinkKind string `ch:"kind"`
	// Watched is false for a port that nobody hears from, whose health is unknown.
	Watched bool    `ch:"watched"`
	MTU     *uint16 `ch:"mtu"`
}

// Ports returns each end of a fabric's links, and each other port that is watched.
func Ports(ctx context.Context, db *store.Store, fabric string) ([]Port, error) {
	return store.Select[Port](ctx, db,
		"SELECT guid, port, peer_guid, kind, toBool(watch = 'watched') AS watched, mtu FROM port_status WHERE fabric = @fabric", store.Params{"fabric": fabric})
}
