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
	case hasCode(err, codeUnknownDatabase) || hasCode(err, codeUnknownTable):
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
func (s *Store) Migrate(ctx context.Context, retention Retention) ([]schema.Migration, error) {
	pending, err := s.pendingMigrations(ctx)
	if err != nil {
		return nil, err
	}
	// Our own connections select the database, which may not exist yet.
	settings := s.settings
	settings.Database = ""
	server, err := settings.Open()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	for _, statement := range statements(s.settings.Database, pending, retention) {
		if err := server.Exec(ctx, statement); err != nil {
			return nil, fmt.Errorf("migrating, at %q: %w", firstLine(statement), err)
		}
	}
	return pending, nil
}

// MigrationScript returns all that Migrate would run on an empty server.
func MigrationScript(database string, retention Retention) (string, error) {
	migrations, err := schema.Migrations(database)
	if err != nil {
		return "", err
	}
	return strings.Join(statements(database, migrations, retention), ";\n\n") + ";\n", nil
}

func statements(database string, migrations []schema.Migration, retention Retention) []string {
	var all []string
	for _, m := range migrations {
		all = append(all, m.Statements...)
		all = append(all, fmt.Sprintf("INSERT INTO `%s`.schema_migrations (version, name, oldest_binary) VALUES (%d, '%s', %d)",
			database, m.Version, m.Name, m.OldestBinary))
	}
	return append(all, retention.statements(database)...)
}

func firstLine(statement string) string {
	for line := range strings.Lines(statement) {
		if !strings.HasPrefix(line, "--") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
