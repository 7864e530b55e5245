package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// Migrate brings the tables and the views up to date, and returns the migrations that it applied.
// A database that is on a cluster stays so, whether or not the cluster is given again.
func (s *Store) Migrate(ctx context.Context, cluster schema.Cluster, retention Retention) ([]schema.Migration, error) {
	if err := cluster.Check(); err != nil {
		return nil, err
	}
	if err := s.checkVersions(s.settings.Addresses); err != nil {
		return nil, err
	}
	l, err := s.planLayout(ctx, cluster)
	switch {
	case err != nil:
		return nil, err
	case l.Cluster == "":
		return s.migrateServer(ctx, schema.Cluster{}, retention)
	}
	return s.migrateCluster(ctx, l, retention)
}

// withoutDatabase returns a Store that works before the database exists.
func (s *Store) withoutDatabase() (*Store, error) {
	settings := s.settings
	settings.Database = ""
	conn, err := settings.Open()
	return &Store{conn: conn, settings: settings}, err
}

func (s *Store) migrateServer(ctx context.Context, cluster schema.Cluster, retention Retention) ([]schema.Migration, error) {
	stored, err := s.readSchema(ctx)
	if err != nil {
		return nil, err
	}
	server, err := s.withoutDatabase()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	// The server's greeting gives its version. A look at its list of settings would need one more grant.
	greeting, err := server.conn.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("asking ClickHouse for its version: %w", err)
	}
	hasStatistics := !firstWithStatistics.isNewerThan(greeting)
	kept, err := s.Retention(ctx)
	if err != nil && !isMissing(err) {
		return nil, err
	}
	kept = retention.orElse(kept)
	all, err := cluster.Migrations(s.Database(), schema.Server{Empty: len(stored.objects) == 0, HasStatistics: hasStatistics, KeepDays: kept.byClass()})
	if err != nil {
		return nil, err
	}

	pending := all[min(stored.version, len(all)):]
	statements := migrationStatements(s.Database(), pending, stored.viewsToReplace())
	if hasStatistics {
		statements = append(statements, turnStatisticsOff(s.Database(), cluster, stored.hasDefaultStatistics)...)
	}
	for _, statement := range append(statements, retention.statements(s.Database(), cluster)...) {
		if err := server.conn.Exec(ctx, statement); err != nil {
			return nil, fmt.Errorf("migrating, at %q: %w", firstLine(statement), err)
		}
	}
	return pending, nil
}

// migrationStatements records the last migration only after the views, so that a database which
// shows our version has them too.
func migrationStatements(database string, migrations []schema.Migration, views []schema.View) (all []string) {
	for _, m := range migrations {
		all = append(all, m.Statements...)
		all = append(all, fmt.Sprintf("INSERT INTO `%s`.schema_migrations (version, name, oldest_binary) VALUES (%d, '%s', %d)", database, m.Version, m.Name, m.OldestBinary))
	}
	return slices.Insert(all, max(0, len(all)-1), project(views, func(v *schema.View) string { return v.Statement })...)
}

// turnStatisticsOff is for tables that were created on an older server, or by the printed script.
func turnStatisticsOff(database string, cluster schema.Cluster, needsIt func(table string) bool) (statements []string) {
	for _, table := range schema.Tables() {
		if name := cluster.StoredIn(table.Name); table.NoStatistics && needsIt(name) {
			statements = append(statements, fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY SETTING %s", database, name, schema.StatisticsOff))
		}
	}
	return statements
}

// hasDefaultStatistics is false for a table that has the setting, even if a site gave it another value.
func (stored storedSchema) hasDefaultStatistics(table string) bool {
	setting, _, _ := strings.Cut(schema.StatisticsOff, " ")
	object, exists := stored.objects[table]
	return exists && !strings.Contains(object.Engine, setting)
}

func firstLine(statement string) string {
	for line := range strings.Lines(statement) {
		if !strings.HasPrefix(line, "--") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
