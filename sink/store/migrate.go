package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// The ways in which a database and a binary can fail to fit.
var (
	ErrNeedsMigration = errors.New(`the database is not set up for this version; run "ibscope migrate"`)
	ErrSchemaTooNew   = errors.New("the database was migrated for a newer ibscope, and no longer supports this one")
)

type schemaVersion struct {
	Version      uint32 `ch:"version"`
	OldestBinary uint32 `ch:"oldest_binary"`
}

// pendingMigrations returns those that the database lacks.
func (s *Store) pendingMigrations(ctx context.Context) ([]schema.Migration, error) {
	migrations, err := schema.Migrations(s.settings.Database)
	if err != nil {
		return nil, err
	}
	versions, err := Select[schemaVersion](ctx, s, sql("schema_version"), nil)
	switch {
	case isMissing(err):
		return migrations, nil
	case err != nil:
		return nil, err
	case int(versions[0].OldestBinary) > len(migrations):
		return nil, ErrSchemaTooNew
	}
	return migrations[min(int(versions[0].Version), len(migrations)):], nil
}

// CheckSchema returns nil if this binary can work with the database.
func (s *Store) CheckSchema(ctx context.Context) error {
	pending, err := s.pendingMigrations(ctx)
	if len(pending) > 0 {
		return ErrNeedsMigration
	}
	return err
}

// Migrate brings the database up to date, and returns the migrations that it applied.
// A database that is on a cluster stays so, whether or not the cluster is given again.
func (s *Store) Migrate(ctx context.Context, cluster schema.Cluster, retention Retention) ([]schema.Migration, error) {
	if err := cluster.Check(); err != nil {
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
	pending, err := s.pendingMigrations(ctx)
	if err != nil {
		return nil, err
	}
	server, err := s.withoutDatabase()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	for _, statement := range statements(s.settings.Database, cluster, pending, retention) {
		if err := server.conn.Exec(ctx, statement); err != nil {
			return nil, fmt.Errorf("migrating, at %q: %w", firstLine(statement), err)
		}
	}
	return pending, nil
}

// MigrationScript returns all that Migrate would run on an empty server, or on each one of a cluster.
func MigrationScript(database string, cluster schema.Cluster, retention Retention) (string, error) {
	migrations, err := schema.Migrations(database)
	if err := errors.Join(err, cluster.Check()); err != nil {
		return "", err
	}
	all := statements(database, cluster, migrations, retention)
	if cluster.Name != "" {
		shards := strings.NewReplacer("@cluster", "'"+cluster.Name+"'", "@tls", "false").Replace(sql("cluster"))
		all = append(all, fmt.Sprintf("INSERT INTO `%s`.cluster_layout (cluster, replicated, shards)\nSELECT '%s', %t, groupArray(replicas) FROM (\n%s)",
			database, cluster.Name, cluster.Replicated, shards))
	}
	return strings.Join(all, ";\n\n") + ";\n", nil
}

func statements(database string, cluster schema.Cluster, migrations []schema.Migration, retention Retention) []string {
	var all []string
	add := func(statements ...string) {
		for _, statement := range statements {
			all = append(all, cluster.Statements(statement)...)
		}
	}
	for _, m := range migrations {
		add(m.Statements...)
		add(fmt.Sprintf("INSERT INTO `%s`.schema_migrations (version, name, oldest_binary) VALUES (%d, '%s', %d)", database, m.Version, m.Name, m.OldestBinary))
	}
	add(retention.statements(database)...)
	return all
}

func firstLine(statement string) string {
	for line := range strings.Lines(statement) {
		if !strings.HasPrefix(line, "--") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
