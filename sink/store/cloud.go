package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// isOnCloud reports whether the server makes every MergeTree a SharedMergeTree, as ClickHouse Cloud does.
func (s *Store) isOnCloud(ctx context.Context) (bool, error) {
	onCloud, err := Value[bool](ctx, s, sql("on_cloud"), Params{"database": s.Database()})
	if !isMissing(err) {
		return onCloud, err
	}
	server, err := s.withoutDatabase()
	if err != nil {
		return false, err
	}
	defer server.Close()
	return Value[bool](ctx, server, sql("on_cloud"), Params{"database": s.Database()})
}

// sharedWindow is how a shared table is told to remember tokens. It ignores the window that it was created with.
var sharedWindow = schema.ReplicatedWindow(strconv.Itoa(schema.DeduplicationWindow))

// withoutSharedWindow returns the tables that take tokens and do not show those settings. A site's own values stand.
func (stored storedSchema) withoutSharedWindow() (tables []string) {
	for _, table := range schema.Tables() {
		lacks := func(setting string) bool {
			name, _, _ := strings.Cut(setting, "=")
			return !strings.Contains(stored.objects[table.Name].Engine, " "+name)
		}
		if table.TakesTokens && slices.ContainsFunc(sharedWindow, lacks) {
			tables = append(tables, table.Name)
		}
	}
	return tables
}

func shareDeduplication(database string, stored storedSchema) []string {
	return project(stored.withoutSharedWindow(), func(table *string) string {
		return fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY SETTING %s", database, *table, strings.Join(sharedWindow, ", "))
	})
}

func (s *Store) checkSharedWindow(ctx context.Context) error {
	stored, err := s.readSchema(ctx)
	// A table that is missing, or that the user may not see, is for CompareSchema to report.
	tables := slices.DeleteFunc(stored.withoutSharedWindow(), func(table string) bool { return stored.objects[table].Name == "" })
	if err != nil || len(tables) == 0 {
		return err
	}
	return &OwnWritesError{
		Cause:  "on ClickHouse Cloud, these tables forget an insert's token too soon: " + strings.Join(tables, ", "),
		Remedy: `Run "ibscope migrate", which sets ` + strings.Join(sharedWindow, " and "),
	}
}
