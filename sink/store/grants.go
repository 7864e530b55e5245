package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// MissingGrants returns the statements that would let this user read and write the tables that it needs, if any are missing.
func (s *Store) MissingGrants(ctx context.Context, isNeeded func(schema.Table) bool) (statements []string, err error) {
	cluster, err := s.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	user, err := Value[string](ctx, s, "SELECT currentUser()", nil)
	if err != nil {
		return nil, err
	}
	for _, name := range tableNames(cluster, isNeeded) {
		grant := fmt.Sprintf("GRANT SELECT, INSERT ON %s.%s", s.Database(), name)
		granted, err := Value[uint8](ctx, s, "CHECK "+grant, nil)
		if err != nil {
			return nil, err
		}
		if granted == 0 {
			statements = append(statements, fmt.Sprintf("%s TO `%s`", grant, strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(user)))
		}
	}
	return statements, nil
}

func tableNames(cluster schema.Cluster, isNeeded func(schema.Table) bool) (names []string) {
	for _, table := range schema.Tables() {
		if !isNeeded(table) {
			continue
		}
		names = append(names, table.Name)
		if cluster.Name != "" {
			names = append(names, cluster.StoredIn(table.Name))
		}
	}
	return names
}

// namingGrants adds to a refused insert what follows from it, and the grants that would end that. Any other err is returned as it is.
func (s *Store) namingGrants(ctx context.Context, err error, consequence string, tables ...string) error {
	if !IsAccessDenied(err) {
		return err
	}
	cluster, _ := s.Cluster(ctx) // If the layout cannot be read either, err says so.
	grants := project(tables, func(table *string) string {
		return fmt.Sprintf("GRANT INSERT ON %s.%s", s.Database(), cluster.StoredIn(*table))
	})
	return fmt.Errorf("%s until you %s: %w", consequence, strings.Join(grants, " and "), err)
}
