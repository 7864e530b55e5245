package store

import (
	"context"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/schema"
)

// CheckWorkerTables inserts no rows into each table that a worker writes. That fails for one which is missing or read-only.
func (s *Store) CheckWorkerTables(ctx context.Context) error {
	for _, table := range schema.Tables() {
		if table.Writer != schema.RoleWorker {
			continue
		}
		if err := s.conn.Exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT * FROM %[1]s WHERE 0", table.Name)); err != nil {
			return fmt.Errorf("table %s takes no rows: %w", table.Name, err)
		}
	}
	return nil
}

// DroppedDay is one day's rows of one table.
type DroppedDay struct {
	Table     string `ch:"table"`
	Partition string `ch:"partition_id"`
	Bytes     uint64 `ch:"bytes"`
}

// DropOldDays deletes the raw rows and the minutes that a retention would not keep, on a single server. Unlike
// a new TTL, it acts at once and needs next to no free space, unless hours wait to be settled. After an error it returns what it had dropped.
func (s *Store) DropOldDays(ctx context.Context, keep Retention) (dropped []DroppedDay, err error) {
	settler := s.NewSettler(0)
	for _, table := range schema.Tables() {
		days := keep.byClass()[table.Retention]
		if days == 0 {
			continue
		}
		old, err := Select[DroppedDay](ctx, s, sql("old_days"), Params{"table": table.Name, "days": days})
		if err != nil {
			return dropped, err
		}
		for _, day := range old {
			if table.Name == "rollup_minutes" {
				if err := settler.keepHoursOf(ctx, day); err != nil {
					return dropped, fmt.Errorf("keeping the minutes from day %s on, since their hours could not be stored first: %w", day.Partition, err)
				}
			}
			statement := fmt.Sprintf("ALTER TABLE %s DROP PARTITION ID @id SETTINGS max_partition_size_to_drop = 0", table.Name)
			if err := s.conn.Exec(ctx, statement, Params{"id": day.Partition}.arguments()...); err != nil {
				return dropped, fmt.Errorf("dropping day %s of %s: %w", day.Partition, table.Name, err)
			}
			dropped = append(dropped, day)
		}
	}
	return dropped, nil
}

// keepHoursOf lets a day's hours outlive its minutes, and any that come later.
func (t *Settler) keepHoursOf(ctx context.Context, minutes DroppedDay) error {
	start, err := time.Parse("20060102", minutes.Partition)
	if err == nil {
		err = t.SettleRange(ctx, start, start.Add(day))
	}
	if err != nil {
		return err
	}
	return t.store.insertBySQLAtHome(ctx, "hour_states", sql("record_pruning"), Params{"start": start.Unix()})
}
