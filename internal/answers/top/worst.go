package top

import (
	"context"
	_ "embed"
	"time"

	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/worst_links.sql
var worstLinksSQL string

// Worst has the highest figures of any one link in a segment, which the segment's own would average away.
type Worst struct {
	SrcGUID string `ch:"near"`
	// DstGUID is empty in the row for a switch's links to hosts, which covers both their directions.
	DstGUID     string   `ch:"far"`
	Utilization *float64 `ch:"utilization"`
	WaitShare   *float64 `ch:"wait_share"`
	// WithUtilization and WithWaits count the link directions for which that figure is known.
	WithUtilization uint64 `ch:"with_utilization"`
	WithWaits       uint64 `ch:"with_waits"`
}

// WorstLinks covers the minute that starts at a time. The busiest come first.
func WorstLinks(ctx context.Context, db *store.Store, fabric string, minute time.Time) ([]Worst, error) {
	return store.Select[Worst](ctx, db, worstLinksSQL, store.Params{"fabric": fabric, "at": minute.Unix()})
}
