package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// tokensToTry bounds the tokens that one insert is tried under. Each but the last may be one
// that the server noted just before it died, without keeping the rows.
const tokensToTry = 4

// insert is insertInto for the table that holds this server's own rows.
func (s *Store) insert(ctx context.Context, table, token string, columns []column) error {
	return s.insertInto(ctx, s.memberOf.StoredIn(table), token, columns)
}

// insertSettings are for an insert that a table takes once for each token. An insert with no token must
// always be kept, so it gets a random one. ClickHouse would otherwise drop it if its rows equal an earlier
// insert's, and no one setting turns that off on every version.
func (s *Store) insertSettings(token string) (clickhouse.Settings, error) {
	settings := clickhouse.Settings{
		"insert_deduplication_token": cmp.Or(token, rand.Text()),
		"insert_deduplicate":         true,
		"async_insert":               0,
	}
	if token == "" {
		return settings, nil
	}
	// An open connection knows its server's version, so this sends nothing.
	greeting, err := s.conn.ServerVersion()
	if err == nil && !firstWithDeduplicateInsert.isNewerThan(greeting) {
		settings["deduplicate_insert"] = "enable" // A profile's value would overrule insert_deduplicate.
	}
	return settings, err
}

// insertBySQL runs an INSERT that brings its own rows, and that is always kept.
func (s *Store) insertBySQL(ctx context.Context, statement string, params Params, further clickhouse.Settings) error {
	settings, err := s.insertSettings("")
	if err != nil {
		return err
	}
	maps.Copy(settings, further)
	return s.conn.Exec(clickhouse.Context(ctx, clickhouse.WithSettings(settings)), statement, params.arguments()...)
}

// insertInto sends the columns as one block. A table takes a token once, whatever the rows are.
func (s *Store) insertInto(ctx context.Context, table, token string, columns []column) error {
	settings, err := s.insertSettings(token)
	if err != nil {
		return fmt.Errorf("inserting into %s: %w", table, err)
	}
	settings["optimize_on_insert"] = 0 // A block's rows are already added up.
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(settings))
	names := project(columns, func(c *column) string { return "`" + c.name + "`" })
	batch, err := s.conn.PrepareBatch(ctx, fmt.Sprintf("INSERT INTO %s (%s)", table, strings.Join(names, ", ")))
	if err != nil {
		return fmt.Errorf("inserting into %s: %w", table, err)
	}
	for i, to := range batch.Columns() {
		if err := columns[i].fill(to); err != nil {
			return errors.Join(fmt.Errorf("inserting into %s.%s: %w", table, to.Name(), err), batch.Abort())
		}
	}
	if err := batch.Send(); err != nil {
		return fmt.Errorf("inserting into %s: %w", table, err)
	}
	return nil
}

func claimToken(token string, round int) string { return fmt.Sprintf("%s/%d", token, round) }

// claim inserts a row under a token that every rival uses too, so that only the first one's stays.
// It returns what the query then finds, which is the winner's row.
func claim[Row any](ctx context.Context, s *Store, partition int, table, token string, columns []column, query string, params Params) (rows []Row, err error) {
	err = s.onShard(ctx, partition, func(server *Store) (err error) {
		// A server that died after noting a token and before keeping its row ignores that token from then on.
		// No row shows, so all rivals move on to the same next token.
		for round := range tokensToTry {
			if err := server.insert(ctx, table, claimToken(token, round), columns); err != nil {
				return err
			}
			if rows, err = selectOwn[Row](ctx, server, table, query, params); err != nil || len(rows) > 0 {
				return err
			}
		}
		return fmt.Errorf("%s does not show the row that was just inserted", table)
	})
	return rows, err
}
