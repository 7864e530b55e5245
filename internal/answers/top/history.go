package top

import (
	"context"
	_ "embed"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/fabrics.sql
	fabricsSQL string
	//go:embed queries/history.sql
	historySQL string
)

// Fabric is one that has a snapshot.
type Fabric struct {
	Name string `ch:"name" json:"name"`
	// Newest is its latest whole minute, or 0 if it has none among the latest data.
	Newest int64 `ch:"newest" json:"newest"`
}

// Fabrics returns them all, sorted by name.
func Fabrics(ctx context.Context, db *store.Store) ([]Fabric, error) {
	return store.Select[Fabric](ctx, db, fabricsSQL, nil)
}

// Minute is the utilization of some links together, away from a node or towards it.
type Minute struct {
	StartS      int64    `ch:"start_s" json:"time"`
	Outwards    bool     `ch:"outwards" json:"outwards"`
	Utilization *float64 `ch:"utilization" json:"utilization"`
}

// History returns the hour up to and with the minute that starts at last, for the links that some ports send on.
func History(ctx context.Context, db *store.Store, fabric string, node topology.GUID, ports []topology.Port, last time.Time) ([]Minute, error) {
	return store.Select[Minute](ctx, db, historySQL, store.Params{"fabric": fabric, "at": last.Unix(), "near": node.String(), "ports": store.PortSet(ports)})
}
