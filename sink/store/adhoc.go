package store

import (
	"context"
	"errors"
	"io"
	"reflect"
)

// ResultColumn is a column of a query's result.
type ResultColumn struct {
	Name string
	// Type is ClickHouse's, such as Nullable(UInt64).
	Type string
}

// ResultWriter takes the result of a query whose columns are not known in advance.
type ResultWriter interface {
	Columns([]ResultColumn)
	// Row's values are valid only in the call.
	Row([]reflect.Value) error
}

// Query runs a user's SQL as it is, and streams the result, if it has one.
func (s *Store) Query(ctx context.Context, query string, result ResultWriter) error {
	rows, err := s.conn.Query(ctx, query)
	if errors.Is(err, io.EOF) {
		return s.conn.Ping(ctx) // Either a statement with no result, or a server that went away.
	}
	if err != nil {
		return err
	}
	defer rows.Close()
	types := rows.ColumnTypes()
	columns, values, targets := make([]ResultColumn, len(types)), make([]reflect.Value, len(types)), make([]any, len(types))
	for i, t := range types {
		columns[i] = ResultColumn{t.Name(), t.DatabaseTypeName()}
		scanType := t.ScanType()
		if scanType == nil {
			scanType = reflect.TypeFor[*string]() // A bare NULL has no type.
		}
		target := reflect.New(scanType)
		values[i], targets[i] = target.Elem(), target.Interface()
	}
	result.Columns(columns)
	for rows.Next() {
		for _, value := range values {
			value.SetZero()
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := result.Row(values); err != nil {
			return err
		}
	}
	return rows.Err()
}
