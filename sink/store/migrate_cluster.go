package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibscope/ibscope/schema"
)

// memberWithLayout returns a Store for a server of the cluster that was migrated before, or s if there is none.
// The server behind s will not do: it may be one that was just added, and know neither the partitions' shards nor the retention.
func (s *Store) memberWithLayout(ctx context.Context, cluster string) (*Store, error) {
	own, err := s.readLayout(ctx)
	if err != nil && !isMissing(err) {
		return nil, err
	}
	cluster = cmp.Or(own.Cluster, cluster)
	if cluster == "" {
		return s, nil
	}
	shards, err := s.clusterShards(ctx, cluster)
	if err != nil {
		return nil, err
	}
	for _, address := range slices.Concat(shards...) {
		member, err := s.server(address, &layout{})
		if err != nil {
			return nil, err
		}
		// A server that does not answer is reported when its turn comes to be migrated.
		if l, _ := member.readLayout(ctx); l.Cluster != "" {
			return member, nil
		}
		_ = member.Close()
	}
	return s, nil
}

// planLayout returns how the cluster stands now. Partitions that are in use keep their shards.
func (s *Store) planLayout(ctx context.Context, cluster schema.Cluster) (*layout, error) {
	before, err := s.readLayout(ctx)
	isNew, distributed := isMissing(err), false
	if err == nil {
		distributed, err = s.hasDistributedTables(ctx)
	}
	switch {
	case err != nil && !isNew:
		return nil, err
	case before.Cluster == "" && cluster.Name == "" && distributed:
		return nil, errors.New("a migration for a cluster was cut short; give --cluster again")
	case before.Cluster == "" && cluster.Name == "":
		return before, nil
	case before.Cluster == "" && !isNew && !distributed:
		return nil, errors.New("the database was made for a single server; give a cluster a new one, with --clickhouse-database")
	case before.Cluster != "" && cluster.Name != "" && cluster.Name != before.Cluster:
		return nil, fmt.Errorf("the database is on cluster %s", before.Cluster)
	}
	next := &layout{Cluster: cmp.Or(before.Cluster, cluster.Name), Replicated: cluster.Replicated, Pinned: before.Pinned}
	if before.Cluster != "" {
		next.Replicated = before.Replicated
	}
	if next.Shards, err = s.clusterShards(ctx, next.Cluster); err != nil {
		return nil, err
	}
	switch {
	case len(next.Shards) == 0:
		return nil, fmt.Errorf("the server knows no cluster %s; see system.clusters", next.Cluster)
	case !next.Replicated && slices.ContainsFunc(next.Shards, func(replicas []string) bool { return len(replicas) > 1 }):
		return nil, errors.New("a shard has several replicas, so the tables must be replicated")
	case len(next.Shards) < len(before.Shards):
		return nil, fmt.Errorf("the cluster has lost a shard of its %d, and the rows and partitions on it with it", len(before.Shards))
	case len(next.Shards) > len(before.Shards) && before.Cluster != "":
		next.Pinned, err = s.partitionsInUse(ctx, before)
	}
	return next, err
}

func (s *Store) hasDistributedTables(ctx context.Context) (bool, error) {
	tables, err := Value[uint64](ctx, s, "SELECT count() FROM system.tables WHERE database = currentDatabase() AND engine = 'Distributed'", nil)
	return tables > 0, err
}

func (s *Store) clusterShards(ctx context.Context, cluster string) ([][]string, error) {
	server, err := s.withoutDatabase()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	type shard struct {
		Replicas []string `ch:"replicas"`
	}
	rows, err := Select[shard](ctx, server, sql("cluster"), Params{"cluster": cluster, "tls": s.settings.TLS.IsOn()})
	return project(rows, func(r *shard) []string { return r.Replicas }), err
}

// partitionsInUse asks the old shards one by one, since the new one has no tables yet.
func (s *Store) partitionsInUse(ctx context.Context, l *layout) (pinned []uint32, err error) {
	for _, replicas := range l.Shards {
		server, err := s.server(replicas[0], l)
		if err != nil {
			return nil, err
		}
		defer server.Close()
		for _, table := range []string{"batch_plans", "checkpoints"} {
			used, err := selectOwn[count](ctx, server, table, "SELECT toUInt64(max(partition + 1)) AS n FROM {table}", nil)
			if err != nil {
				return nil, err
			}
			for len(pinned) < int(used[0].N) {
				pinned = append(pinned, l.shardOf(len(pinned)))
			}
		}
	}
	return pinned, nil
}

// migrateCluster goes to each server itself, so that it needs no ON CLUSTER queue and a failure names its server.
func (s *Store) migrateCluster(ctx context.Context, l *layout, retention Retention) (applied []schema.Migration, err error) {
	if err := s.checkVersions(slices.Concat(l.Shards...)); err != nil {
		return nil, err
	}
	kept, err := s.Retention(ctx)
	if err != nil && !isMissing(err) {
		return nil, err
	}
	shards := make([][]*Store, len(l.Shards))
	for i, addresses := range l.Shards {
		for _, address := range addresses {
			server, err := s.server(address, l)
			if err != nil {
				return nil, err
			}
			defer server.Close()
			shards[i] = append(shards[i], server)
		}
	}
	for _, replicas := range shards {
		for _, server := range replicas {
			pending, err := server.migrateMember(ctx, l, replicas, retention, kept)
			if err != nil {
				return nil, server.named(err)
			}
			if len(pending) > len(applied) {
				applied = pending
			}
		}
	}
	return applied, setRetention(ctx, slices.Concat(shards...), retention)
}

func (s *Store) migrateMember(ctx context.Context, l *layout, replicas []*Store, asked, elsewhere Retention) ([]schema.Migration, error) {
	if err := s.copyDefinitions(ctx, replicas); err != nil {
		return nil, err
	}
	applied, err := s.migrateServer(ctx, asked, elsewhere)
	if err != nil {
		return nil, err
	}
	return applied, s.insertInto(ctx, "cluster_layout", "", []column{
		cell("cluster", l.Cluster), cell("replicated", l.Replicated), cell("shards", l.Shards), cell("pinned", l.Pinned),
	})
}
