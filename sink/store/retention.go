package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ibscope/ibscope/schema"
)

// Retention is how many days each kind of row is kept. For Migrate, 0 leaves a kind as it is.
type Retention struct {
	RawDays, MinuteDays, HourDays, ErrorDays uint32
}

// fields returns the field of each class that has a setting.
func (r *Retention) fields() map[schema.RetentionClass]*uint32 {
	return map[schema.RetentionClass]*uint32{
		schema.KeepRaw: &r.RawDays, schema.KeepMinutes: &r.MinuteDays, schema.KeepHours: &r.HourDays, schema.KeepErrors: &r.ErrorDays,
	}
}

// orElse fills in what is not given from what is in force, so that a new table or shard keeps rows as long as the others.
func (r *Retention) orElse(kept Retention) Retention {
	return Retention{cmp.Or(r.RawDays, kept.RawDays), cmp.Or(r.MinuteDays, kept.MinuteDays), cmp.Or(r.HourDays, kept.HourDays), cmp.Or(r.ErrorDays, kept.ErrorDays)}
}

func (r *Retention) byClass() map[schema.RetentionClass]uint32 {
	days := map[schema.RetentionClass]uint32{}
	for class, field := range r.fields() {
		days[class] = *field
	}
	return days
}

func (r *Retention) statements(database string, cluster schema.Cluster) []string {
	var statements []string
	for _, table := range schema.Tables() {
		if days := r.fields()[table.Retention]; days != nil && *days != 0 {
			name := cluster.StoredIn(table.Name)
			// Only the parts' expiry dates are worked out again. No data is rewritten.
			statements = append(statements,
				fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY SETTING materialize_ttl_recalculate_only = 1", database, name),
				fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY %s", database, name, schema.TTL(*days)))
		}
	}
	return statements
}

// Retention returns what is in force. A table whose TTL was set by other means reads as 0.
func (s *Store) Retention(ctx context.Context) (Retention, error) {
	type tableDays struct {
		Name string `ch:"declared"`
		Days uint32 `ch:"days"`
	}
	stored, err := Select[tableDays](ctx, s, sql("retention"), nil)
	var retention Retention
	for _, table := range schema.Tables() {
		i := slices.IndexFunc(stored, func(t tableDays) bool { return t.Name == table.Name })
		if days := retention.fields()[table.Retention]; days != nil && i >= 0 {
			*days = stored[i].Days
		}
	}
	return retention, err
}
