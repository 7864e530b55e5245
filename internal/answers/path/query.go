package path

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/table_age.sql
var tableAgeSQL string

// Query asks for a path in a stored snapshot. Src and Dst are as Find takes them.
type Query struct {
	Snapshot *topology.Snapshot
	Src, Dst string
	// TablesAreNew says that the snapshot's forwarding tables were just read, and are not the stored ones.
	TablesAreNew bool
}

// Now gives the path with each link's state, rate, MTU and findings, and its load in this minute and the last.
func (q Query) Now(ctx context.Context, db *store.Store, now time.Time) (*Path, error) {
	p, err := q.find(ctx, db)
	if err != nil {
		return nil, err
	}
	return p, p.observeNow(ctx, db, q.Snapshot, now)
}

// During gives the path with each link's load in some whole minutes, the findings that were recorded in them, and its state at their end.
func (q Query) During(ctx context.Context, db *store.Store, span timerange.Range) (*Path, error) {
	p, err := q.find(ctx, db)
	if err != nil {
		return nil, err
	}
	return p, p.observeDuring(ctx, db, q.Snapshot.FabricName, span)
}

// NoPathError is a question that the fabric has no answer to, unlike a failure to ask the database.
type NoPathError struct{ error }

type tableAge struct {
	OutdatedMs int64 `ch:"outdated_ms"`
	DroppedMs  int64 `ch:"dropped_ms"`
}

func (q Query) find(ctx context.Context, db *store.Store) (*Path, error) {
	fabric := q.Snapshot.Fabric
	var age tableAge
	if !q.TablesAreNew && !fabric.Adaptive {
		rows, err := store.Select[tableAge](ctx, db, tableAgeSQL, store.Params{"fabric": q.Snapshot.FabricName, "until_ms": q.Snapshot.ValidFrom.UnixMilli()})
		if err != nil {
			return nil, err
		}
		age = rows[0]
	}
	mayBeStale := len(fabric.Tables) > 0 && age.OutdatedMs > 0
	p, err := Find(routing.New(fabric), q.Src, q.Dst)
	if err != nil && mayBeStale {
		withoutTables := *fabric
		withoutTables.Tables = nil
		if p, err = Find(routing.New(&withoutTables), q.Src, q.Dst); err == nil {
			p.Routing = StaleTables
		}
	}
	if err != nil {
		return nil, NoPathError{err}
	}
	minute := func(unixMs int64) string { return time.UnixMilli(unixMs).UTC().Format("2006-01-02 15:04 UTC") }
	switch {
	case mayBeStale:
		p.notes = append(p.notes, fmt.Sprintf("The forwarding tables may be stale: cables or LIDs changed at %s, after they were stored.", minute(age.OutdatedMs)))
	case len(fabric.Tables) == 0 && age.DroppedMs > 0:
		p.notes = append(p.notes, fmt.Sprintf("The forwarding tables were dropped at %s, as the fabric had changed.", minute(age.DroppedMs)))
	}
	p.conclude()
	return p, nil
}
