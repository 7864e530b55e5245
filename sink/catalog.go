package sink

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/internal/base/snapshotcache"
	"github.com/ibscope/ibscope/sink/store"
)

// mapperLifetime is how long an earlier snapshot stays in memory, for partitions that are behind the others.
const mapperLifetime = 2 * time.Minute

// catalog is a worker's view of the stored snapshots. It is safe for concurrent use.
type catalog struct {
	store   *store.Store
	mappers *snapshotcache.Cache[*enrich.Mapper]

	mu     sync.Mutex
	refs   []enrich.SnapshotRef
	newest enrich.History
}

func newCatalog(db *store.Store, log *zap.Logger) *catalog {
	return &catalog{store: db, mappers: snapshotcache.New(mapperLifetime, func(ctx context.Context, id uint32) (*enrich.Mapper, string, error) {
		snapshot, err := db.Snapshot(ctx, id)
		if err != nil {
			return nil, "", err
		}
		log.Info("using a snapshot", zap.Uint32("snapshot", id), zap.String("fabric", snapshot.FabricName))
		return enrich.NewMapper(snapshot), snapshot.FabricName, nil
	})}
}

func (c *catalog) lastID() uint32 {
	if len(c.refs) == 0 {
		return 0
	}
	return c.refs[len(c.refs)-1].ID
}

// latest returns the newest snapshot's id. It asks every time, so that a batch planned after
// "topology load" has returned is sure to use that snapshot.
func (c *catalog) latest(ctx context.Context) (uint32, error) {
	c.mu.Lock()
	known := c.lastID()
	c.mu.Unlock()
	refs, err := c.store.SnapshotsAfter(ctx, known)
	if err != nil {
		return 0, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ref := range refs {
		if ref.ID > c.lastID() {
			c.refs = append(c.refs, ref)
		}
	}
	if len(refs) > 0 {
		c.newest = enrich.NewHistory(c.refs)
	}
	return c.lastID(), nil
}

// history returns the snapshots as they stood when lastID was the newest.
func (c *catalog) history(ctx context.Context, lastID uint32) (enrich.History, error) {
	c.mu.Lock()
	known := c.lastID()
	c.mu.Unlock()
	if known < lastID {
		if _, err := c.latest(ctx); err != nil {
			return enrich.History{}, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastID() == lastID {
		return c.newest, nil
	}
	return enrich.NewHistory(slices.DeleteFunc(slices.Clone(c.refs), func(r enrich.SnapshotRef) bool { return r.ID > lastID })), nil
}

// topologies loads each snapshot when a batch first needs it.
func (c *catalog) topologies(ctx context.Context) enrich.Topologies {
	return func(id uint32) (*enrich.Mapper, error) { return c.mappers.Get(ctx, id) }
}
