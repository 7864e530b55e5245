package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ibscope/ibscope/schema"
)

// Retention is how many days each kind of row is kept. For Migrate, 0 leaves a kind as it is.
type Retention struct {
	RawDays, MinuteDays, HourDays, ErrorDays uint32
}

// days returns the field for a class, or nil for one that has no setting.
func (r *Retention) days(class schema.RetentionClass) *uint32 {
	return map[schema.RetentionClass]*uint32{
		schema.KeepRaw: &r.RawDays, schema.KeepMinutes: &r.MinuteDays, schema.KeepHours: &r.HourDays, schema.KeepErrors: &r.ErrorDays,
	}[class]
}

// orElse fills in what is not given from what is in force, so that a new shard keeps rows as long as the others.
func (r *Retention) orElse(kept Retention) Retention {
	return Retention{cmp.Or(r.RawDays, kept.RawDays), cmp.Or(r.MinuteDays, kept.MinuteDays), cmp.Or(r.HourDays, kept.HourDays), cmp.Or(r.ErrorDays, kept.ErrorDays)}
}

// statements count from the end of a row's day, so that no row goes early.
func (r *Retention) statements(database string, cluster schema.Cluster) []string {
	var statements []string
	for _, table := range schema.Tables() {
		if days := r.days(table.Retention); days != nil && *days != 0 {
			name := cluster.StoredIn(table.Name)
			// Only the parts' expiry dates are worked out again. No data is rewritten.
			statements = append(statements,
				fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY SETTING materialize_ttl_recalculate_only = 1", database, name),
				fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY TTL toDate(time) + toIntervalDay(1) + toIntervalDay(%d)", database, name, *days))
		}
	}
	return statements
}

// Retention returns what is in force. A table whose TTL was set by other means reads as 0.
func (s *Store) Retention(ctx context.Context) (Retention, error) {
	var retention Retention
	for _, table := range schema.Tables() {
		days := retention.days(table.Retention)
		if days == nil {
			continue
		}
		var err error
		if *days, err = Value[uint32](ctx, s, sql("retention"), Params{"table": table.Name}); err != nil {
			return Retention{}, err
		}
	}
	return retention, nil
}
