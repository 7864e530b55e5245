package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

type replicatedTable struct {
	Name      string `ch:"name"`
	Statement string `ch:"create_table_query"`
}

// replicatedTables returns those of ours that the server has. A site's own tables are the site's to replicate.
func (s *Store) replicatedTables(ctx context.Context) ([]replicatedTable, error) {
	tables, err := Select[replicatedTable](ctx, s, sql("replicated_tables"), nil)
	if isMissing(err) {
		return nil, nil
	}
	return slices.DeleteFunc(tables, func(stored replicatedTable) bool {
		return !slices.ContainsFunc(schema.Tables(), func(ours schema.Table) bool { return s.memberOf.StoredIn(ours.Name) == stored.Name })
	}), err
}

// copyDefinitions creates each replicated table that the server lacks as another replica of its shard has it.
// Keeper refuses any other definition, and the migrations cannot know it: a site may have changed a TTL or added
// an index, and the shard may be at another migration. What is pending is applied afterwards, as on any replica.
func (s *Store) copyDefinitions(ctx context.Context, replicas []*Store) error {
	known, err := s.replicatedTables(ctx)
	if err != nil {
		return err
	}
	hasStatistics, err := s.hasStatistics()
	if err != nil {
		return err
	}
	var statements []string
	for _, replica := range replicas {
		theirs, err := replica.replicatedTables(ctx)
		if err != nil {
			return fmt.Errorf("reading another replica's tables: %w", replica.named(err))
		}
		for _, table := range theirs {
			if slices.ContainsFunc(known, func(t replicatedTable) bool { return t.Name == table.Name }) {
				continue
			}
			if !hasStatistics {
				table.Statement = strings.Replace(table.Statement, ", "+schema.StatisticsOff, "", 1)
			}
			known, statements = append(known, table), append(statements, table.Statement)
		}
	}
	if len(statements) == 0 {
		return nil
	}
	return s.alter(ctx, slices.Insert(statements, 0, "CREATE DATABASE IF NOT EXISTS `"+s.Database()+"`"))
}

// replicaAdvice returns the way out of an error that comes from what Keeper remembers, or nothing.
func replicaAdvice(err error) string {
	switch {
	case hasCode(err, codeDefinitionDiffers), hasCode(err, codeColumnsDiffer):
		return ". Keeper holds another definition of this table. If an ALTER is under way, run migrate again. Otherwise check that " +
			"the macro {shard} agrees with system.clusters, and remove replicas that are gone for good with SYSTEM DROP REPLICA"
	case hasCode(err, codeReplicaExists):
		return ". Keeper knows a replica of this name. Give each server a macro {replica} of its own. If this server " +
			"lost its disk, remove its former self with SYSTEM DROP REPLICA on another, and run migrate again"
	case hasLostKeeper(err):
		return ". A replica is read-only while it cannot reach Keeper; see system.replicas"
	}
	return ""
}
