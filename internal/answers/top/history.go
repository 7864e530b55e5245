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
	//go:embed queries/last_minute.sql
	lastMinuteSQL string
)

// Fabric is one that has a snapshot.
type Fabric struct {
	Name string `ch:"name" json:"name"`
	// Newest is its latest whole minute, or 0 if it has none.
	Newest int64 `ch:"newest" json:"newest"`
}

// Fabrics returns them all, sorted by name.
func Fabrics(ctx context.Context, db *store.Store) ([]Fabric, error) {
	fabrics, err := store.Select[Fabric](ctx, db, fabricsSQL, nil)
	// That query reads only the latest ten minutes of all fabrics, which a silent one is not in.
	for i := 0; i < len(fabrics) && err == nil; i++ {
		if fabrics[i].Newest == 0 {
			fabrics[i].Newest, err = store.Value[int64](ctx, db, lastMinuteSQL, store.Params{"fabric": fabrics[i].Name})
		}
	}
	return fabrics, err
}

// Minute is the utilization of some links together, away from some nodes or towards them.
type Minute struct {
	StartS      int64    `ch:"start_s" json:"time"`
	Outwards    bool     `ch:"outwards" json:"outwards"`
	Utilization *float64 `ch:"utilization" json:"utilization"`
	// WaitShare is that of the link that waited longest.
	WaitShare *float64 `ch:"wait_share" json:"wait_share"`
}

// History returns the hour up to and with the minute that starts at last, for the links that some ports send on.
func History(ctx context.Context, db *store.Store, fabric string, near []topology.GUID, ports []topology.Port, last time.Time) ([]Minute, error) {
	var guids []string
	for _, guid := range near {
		guids = append(guids, guid.String())
	}
	return store.Select[Minute](ctx, db, historySQL, store.Params{"fabric": fabric, "at": last.Unix(), "near": guids, "ports": store.PortSet(ports)})
}
