package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
)

// Migrate brings the tables and the views up to date, and returns the migrations that it applied.
// A database that is on a cluster stays so, whether or not the cluster is given again.
// It makes no new database that CheckOwnWrites would fail, and returns the *OwnWritesError instead.
func (s *Store) Migrate(ctx context.Context, cluster schema.Cluster, retention Retention) ([]schema.Migration, error) {
	if err := cluster.Check(); err != nil {
		return nil, err
	}
	if err := s.checkVersions(s.settings.Addresses); err != nil {
		return nil, err
	}
	member, err := s.memberWithLayout(ctx, cluster.Name)
	if err != nil {
		return nil, err
	}
	if member != s {
		defer member.Close()
	}
	l, err := member.planLayout(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if err := s.refuseNewDatabase(ctx, l); err != nil {
		return nil, err
	}
	if l.Cluster != "" {
		return member.migrateCluster(ctx, l, retention)
	}
	applied, err := s.migrateServer(ctx, retention, Retention{})
	if err != nil {
		return nil, err
	}
	return applied, setRetention(ctx, []*Store{s}, retention)
}

// withoutDatabase returns a Store that works before the database exists.
func (s *Store) withoutDatabase() (*Store, error) {
	settings := s.settings
	settings.Database = ""
	conn, err := settings.Open()
	return &Store{conn: conn, settings: settings}, err
}

// migrateServer changes no table's retention. A table that it creates gets the one that is asked for,
// else that of its class on this server, else that of its class elsewhere in the cluster.
func (s *Store) migrateServer(ctx context.Context, asked, elsewhere Retention) ([]schema.Migration, error) {
	stored, err := s.readSchema(ctx)
	if err != nil {
		return nil, err
	}
	server, err := s.describeForMigration(ctx, asked, elsewhere)
	if err != nil {
		return nil, err
	}
	server.Engines = map[string]string{}
	for name, object := range stored.objects {
		server.Engines[name] = object.Engine
	}
	all, err := s.memberOf.Migrations(s.Database(), server)
	if err != nil {
		return nil, err
	}
	onCloud, err := s.isOnCloud(ctx)
	if err != nil {
		return nil, err
	}

	pending, last := all[min(stored.version, len(all)):], viewStatements(stored.viewsToReplace())
	if onCloud {
		last = append(last, shareDeduplication(s.Database(), stored)...)
	}
	statements := migrationStatements(s.Database(), pending, last)
	if server.HasStatistics {
		statements = append(statements, turnStatisticsOff(s.Database(), s.memberOf, stored.hasDefaultStatistics)...)
	}
	return pending, s.alter(ctx, statements)
}

func (s *Store) describeForMigration(ctx context.Context, asked, elsewhere Retention) (server schema.ServerState, err error) {
	if server.HasStatistics, err = s.hasStatistics(); err != nil {
		return server, err
	}
	here, err := s.Retention(ctx)
	if err != nil && !isMissing(err) {
		return server, err
	}
	kept := asked.orElse(here.orElse(elsewhere))
	type table struct {
		Name    string   `ch:"table"`
		Columns []string `ch:"columns"`
	}
	tables, err := Select[table](ctx, s, sql("columns"), nil)
	if err != nil && !isMissing(err) {
		return server, err
	}
	server.KeepDays, server.Columns = kept.byClass(), map[string][]string{}
	for _, t := range tables {
		server.Columns[t.Name] = t.Columns
	}
	return server, nil
}

// hasStatistics goes by the version in the server's greeting. A look at its list of settings would need one more grant.
func (s *Store) hasStatistics() (bool, error) {
	server, err := s.withoutDatabase()
	if err != nil {
		return false, err
	}
	defer server.Close()
	greeting, err := server.conn.ServerVersion()
	if err != nil {
		return false, fmt.Errorf("asking ClickHouse for its version: %w", err)
	}
	return !firstWithStatistics.isNewerThan(greeting), nil
}

// alter runs a migration's statements in order. The database need not exist.
func (s *Store) alter(ctx context.Context, statements []string) error {
	server, err := s.withoutDatabase()
	if err != nil {
		return err
	}
	defer server.Close()
	for _, statement := range statements {
		if err := server.runWhenCurrent(ctx, statement); err != nil {
			return fmt.Errorf("migrating, at %q: %w%s", firstLine(statement), err, replicaAdvice(err))
		}
	}
	return nil
}

// runWhenCurrent waits for a replica that refuses an ALTER because it has yet to apply one that another replica took.
func (s *Store) runWhenCurrent(ctx context.Context, statement string) error {
	if strings.HasPrefix(statement, "INSERT ") {
		return s.insertBySQL(ctx, statement, nil, nil)
	}
	const patience = 2 * time.Minute
	for backoff, start := (timing.Backoff{}), time.Now(); ; {
		err := s.conn.Exec(ctx, statement)
		if !hasCode(err, codeReplicaBehindAlter) || time.Since(start) > patience || !backoff.Wait(ctx) {
			return err
		}
	}
}

// migrationStatements runs the last statements before it records the last migration, so that a database which
// shows our version has its views too.
func migrationStatements(database string, migrations []schema.Migration, last []string) (all []string) {
	for _, m := range migrations {
		all = append(all, m.Statements...)
		all = append(all, fmt.Sprintf("INSERT INTO `%s`.schema_migrations (version, name, oldest_binary) VALUES (%d, '%s', %d)", database, m.Version, m.Name, m.OldestBinary))
	}
	return slices.Insert(all, max(0, len(all)-1), last...)
}

func viewStatements(views []schema.View) []string {
	return project(views, func(v *schema.View) string { return v.Statement })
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
			// A definition that was copied from a replica is all on one line.
			start, _, _ := strings.Cut(line, " (`")
			return strings.TrimSpace(start)
		}
	}
	return ""
}
