package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ibscope/ibscope/schema"
)

// layout is a row of cluster_layout. The zero value is a single server.
type layout struct {
	Cluster    string `ch:"cluster"`
	Replicated bool   `ch:"replicated"`
	// Shards has each shard's replicas, as host:port.
	Shards [][]string `ch:"shards"`
	// Pinned has the shard of each partition that was in use when a shard was last added.
	Pinned []uint32 `ch:"pinned"`
}

func (l *layout) cluster() schema.Cluster {
	return schema.Cluster{Name: l.Cluster, Replicated: l.Replicated}
}

// shardOf gives each further partition to the shard that has the fewest.
func (l *layout) shardOf(partition int) uint32 {
	counts, shard := make([]int, len(l.Shards)), uint32(0)
	for p := range partition + 1 {
		shard = uint32(slices.Index(counts, slices.Min(counts)))
		if p < len(l.Pinned) {
			shard = l.Pinned[p]
		}
		counts[shard]++
	}
	return shard
}

// shard is the servers that hold the same rows. One of them is used until it fails.
type shard struct {
	replicas []*Store
	current  atomic.Uint32
}

// shards is read when it is first needed, and then stays.
type shards struct {
	mu     sync.Mutex
	layout *layout
	all    []*shard
	// onCloud is set for ClickHouse Cloud, whose servers share every table and need no cluster.
	onCloud bool
}

func (s *Store) readLayout(ctx context.Context) (*layout, error) {
	rows, err := Select[layout](ctx, s, "SELECT cluster, replicated, shards, pinned FROM cluster_layout ORDER BY time DESC LIMIT 1", nil)
	if err != nil || len(rows) == 0 {
		return &layout{}, err
	}
	return &rows[0], nil
}

// server returns a Store for one server of the cluster.
func (s *Store) server(address string, l *layout) (*Store, error) {
	settings := s.settings
	settings.Addresses = []string{address}
	server, err := Open(settings)
	if err == nil {
		server.memberOf = l.cluster()
	}
	return server, err
}

// named adds the server's address to an error, if the server is one of a cluster.
func (s *Store) named(err error) error {
	if s.memberOf.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.settings.Addresses[0], err)
}

func (s *Store) openShards(ctx context.Context) (*layout, error) {
	s.shards.mu.Lock()
	defer s.shards.mu.Unlock()
	if s.shards.layout != nil {
		return s.shards.layout, nil
	}
	l, err := s.readLayout(ctx)
	if err != nil {
		return nil, err
	}
	// A server whose migration is under way has the cluster's tables before it has its layout.
	if distributed, err := s.hasDistributedTables(ctx); err != nil || distributed && l.Cluster == "" {
		return nil, cmp.Or(err, ErrNeedsMigration)
	}
	if s.shards.onCloud, err = s.isOnCloud(ctx); err != nil {
		return nil, err
	}
	all := make([]*shard, len(l.Shards))
	for i, addresses := range l.Shards {
		all[i] = &shard{}
		for _, address := range addresses {
			replica, err := s.server(address, l)
			if err != nil {
				return nil, err
			}
			all[i].replicas = append(all[i].replicas, replica)
		}
	}
	s.shards.layout, s.shards.all = l, all
	return l, nil
}

// Cluster returns the cluster that the database is on, which is the zero value for a single server.
func (s *Store) Cluster(ctx context.Context) (schema.Cluster, error) {
	l, err := s.openShards(ctx)
	if err != nil {
		return schema.Cluster{}, err
	}
	return l.cluster(), nil
}

// FewestReplicas returns how many replicas the smallest shard has, or 0 if the tables are not replicated.
func (s *Store) FewestReplicas(ctx context.Context) (int, error) {
	l, err := s.openShards(ctx)
	if err != nil || !l.Replicated {
		return 0, err
	}
	return slices.Min(project(l.Shards, func(replicas *[]string) int { return len(*replicas) })), nil
}

// home stands for the first shard, which holds all that belongs to no partition.
const home = -1

// onShard calls use with one server of a partition's shard, or with s if there is no cluster.
// After a failure, the next call gets another replica.
func (s *Store) onShard(ctx context.Context, partition int, use func(server *Store) error) error {
	l, err := s.openShards(ctx)
	switch {
	case err != nil:
		return err
	case l.Cluster == "":
		return use(s)
	}
	sh := s.shards.all[l.shardOf(partition)]
	current := sh.current.Load()
	// A replica that is down or read-only is passed over, so that a command that tries once works.
	for try := 1; ; try++ {
		server := sh.replicas[int(current)%len(sh.replicas)]
		err := use(server)
		if err == nil || errors.Is(err, ErrSuperseded) {
			return err
		}
		sh.current.CompareAndSwap(current, current+1)
		current++
		if try == len(sh.replicas) || !isDialError(err) && !hasLostKeeper(err) {
			return server.named(err)
		}
	}
}

// insertAtHome is for the tables that no worker writes.
func (s *Store) insertAtHome(ctx context.Context, table string, columns []column) error {
	return s.onShard(ctx, home, func(server *Store) error { return server.insert(ctx, table, "", columns) })
}

// count is the result of a query that counts.
type count struct {
	N uint64 `ch:"n"`
}
