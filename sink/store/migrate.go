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
	migrations := cluster.Migrations
	if len(stored.objects) == 0 {
		migrations = cluster.Installation
	}
	all, err := migrations(s.Database())
	if err != nil {
		return nil, err
	}
	server, err := s.withoutDatabase()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	hasStatistics, err := Value[uint64](ctx, server, "SELECT count() FROM system.merge_tree_settings WHERE name = @name", Params{"name": statisticsSetting})
	if err != nil {
		return nil, err
	}

	pending := all[min(stored.version, len(all)):]
	statements := migrationStatements(s.Database(), pending, stored.viewsToReplace())
	if hasStatistics > 0 {
		statements = append(statements, stored.statisticsOff(s.Database(), cluster)...)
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

// statisticsSetting is not in the migrations, since ClickHouse 25.8 does not have it.
const statisticsSetting = "auto_statistics_types"

// statisticsOff passes over a table that has the setting already, whoever gave it.
func (stored storedSchema) statisticsOff(database string, cluster schema.Cluster) (statements []string) {
	for _, table := range schema.Tables() {
		if name := cluster.StoredIn(table.Name); table.NoStatistics && !strings.Contains(stored.objects[name].Engine, statisticsSetting) {
			statements = append(statements, fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY SETTING %s = ''", database, name, statisticsSetting))
		}
	}
	return statements
}

func firstLine(statement string) string {
	for line := range strings.Lines(statement) {
		if !strings.HasPrefix(line, "--") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
