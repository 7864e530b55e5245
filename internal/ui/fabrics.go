package ui

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/search"
	"github.com/ibscope/ibscope/internal/answers/top"
)

type drawing struct {
	*topology.Snapshot
	layout *Layout
	// names is made when somebody first searches.
	names func() *search.Names
}

func (s *server) drawing(ctx context.Context, q question) (*drawing, error) {
	refs, err := s.store.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	id := enrich.NewHistory(refs).At(q.fabric, q.minute().Until.UnixMilli())
	if id == 0 {
		return nil, mistake{fmt.Errorf("fabric %q has no snapshot", q.fabric)}
	}
	return s.drawings.Get(ctx, id)
}

// checkFabric refuses a name that no fabric has. To the answers, an empty one would mean every fabric.
func (s *server) checkFabric(ctx context.Context, q question) error {
	names, err := s.store.Fabrics(ctx)
	if err == nil && !slices.Contains(names, q.fabric) {
		return mistake{fmt.Errorf("fabric %q has no snapshot", q.fabric)}
	}
	return err
}

func (s *server) loadDrawing(ctx context.Context, id uint32) (*drawing, string, error) {
	snapshot, err := s.store.Snapshot(ctx, id)
	if err != nil {
		return nil, "", err
	}
	names := sync.OnceValue(func() *search.Names { return search.NewNames(snapshot.Fabric) })
	return &drawing{snapshot, newLayout(snapshot), names}, snapshot.FabricName, nil
}

func (s *server) fabrics(ctx context.Context, _ question) ([]top.Fabric, error) {
	if err := s.store.CheckSchema(ctx); err != nil {
		return nil, err
	}
	return top.Fabrics(ctx, s.store)
}
