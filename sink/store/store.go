// Package store is the way to ClickHouse, for the sink and for everyone who asks questions.
package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/schema"
)

//go:embed queries/*.sql
var queryFiles embed.FS

// sql returns the query in queries/NAME.sql.
func sql(name string) string {
	text, err := queryFiles.ReadFile("queries/" + name + ".sql")
	if err != nil {
		panic(err) // The files are compiled in, so this is a mistyped name.
	}
	return string(text)
}

// Store is a pool of connections to our database. It is safe for concurrent use.
type Store struct {
	conn     driver.Conn
	settings clients.ClickHouse
	shards   shards
	// memberOf is set if the Store is for one server of a cluster.
	memberOf schema.Cluster
}

// Open returns a Store. It dials nothing yet.
func Open(settings clients.ClickHouse) (*Store, error) {
	if err := schema.CheckDatabaseName(settings.Database); err != nil {
		return nil, err
	}
	conn, err := settings.Open()
	if err != nil {
		return nil, err
	}
	return &Store{conn: conn, settings: settings}, nil
}

// Database returns the database's name.
func (s *Store) Database() string { return s.settings.Database }

// Close ends the connections.
func (s *Store) Close() error {
	errs := []error{s.conn.Close()}
	for _, shard := range s.shards.all {
		for _, replica := range shard.replicas {
			errs = append(errs, replica.Close())
		}
	}
	return errors.Join(errs...)
}

// Params are the values of a query's @name placeholders. They are sent as literals, never as SQL.
type Params map[string]any

func (p Params) arguments() []any {
	arguments := make([]any, 0, len(p))
	for name, value := range p {
		arguments = append(arguments, clickhouse.Named(name, value))
	}
	return arguments
}

// Select runs a query, and returns its rows as structs whose ch tags name the columns.
func Select[Row any](ctx context.Context, s *Store, query string, params Params) ([]Row, error) {
	rows := []Row{}
	if err := s.conn.Select(ctx, &rows, query, params.arguments()...); err != nil {
		return nil, fmt.Errorf("querying ClickHouse: %w", err)
	}
	return rows, nil
}

// OnOneThread returns a context whose queries take longer and cost less CPU.
func OnOneThread(ctx context.Context) context.Context {
	return clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_threads": 1}))
}

// Value runs a query whose result is one value.
func Value[T any](ctx context.Context, s *Store, query string, params Params) (T, error) {
	var value T
	if err := s.conn.QueryRow(ctx, query, params.arguments()...).Scan(&value); err != nil {
		return value, fmt.Errorf("querying ClickHouse: %w", err)
	}
	return value, nil
}

// ClickHouse's codes for the errors that we tell apart.
const (
	codeUnknownTable       = 60
	codeUnknownDatabase    = 81
	codeColumnsDiffer      = 122
	codeNoKeeper           = 225
	codeReadOnlyTable      = 242
	codeReplicaExists      = 253
	codeDefinitionDiffers  = 342
	codeAccessDenied       = 497
	codeReplicaBehindAlter = 517
)

// IsAccessDenied reports whether the user lacks a grant, which the error then names.
func IsAccessDenied(err error) bool { return hasCode(err, codeAccessDenied) }

func hasCode(err error, code int32) bool {
	exception, ok := errors.AsType[*clickhouse.Exception](err)
	return ok && exception.Code == code
}

func isMissing(err error) bool {
	return hasCode(err, codeUnknownDatabase) || hasCode(err, codeUnknownTable)
}

// hasLostKeeper reports whether a replica refused a statement before it began.
func hasLostKeeper(err error) bool {
	return hasCode(err, codeNoKeeper) || hasCode(err, codeReadOnlyTable)
}

func isDialError(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}
