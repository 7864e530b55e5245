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

// Retention returns what is in force for the main table of each class: raw_samples, rollup_minutes, rollup_hours
// and raw_errors. It is 0 where TableRetention.Keeps is. A site may have set a class's other tables apart by hand.
func (s *Store) Retention(ctx context.Context) (Retention, error) {
	tables, err := s.TableRetentions(ctx)
	var retention Retention
	// A class's main table is its first, so going backwards leaves that one's days.
	for _, table := range slices.Backward(tables) {
		*retention.fields()[table.Retention] = table.Days()
	}
	return retention, err
}
