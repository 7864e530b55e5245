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

// statements returns what gives the tables their retention. It leaves out a table whose present TTL is the one asked for.
// The settings must reach every replica before the TTLs reach any, since a TTL is replicated and a setting is not.
func (r *Retention) statements(database string, cluster schema.Cluster, present []TableRetention) (settings, ttls []string) {
	for _, table := range schema.Tables() {
		days := r.fields()[table.Retention]
		if days == nil || *days == 0 || slices.ContainsFunc(present, func(t TableRetention) bool { return t.Name == table.Name && t.is(*days) }) {
			continue
		}
		alter := fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY ", database, cluster.StoredIn(table.Name))
		// Only the parts' expiry dates are worked out again. No data is rewritten.
		settings = append(settings, alter+"SETTING materialize_ttl_recalculate_only = 1")
		ttls = append(ttls, alter+table.TTL(*days))
	}
	return settings, ttls
}

// setRetention is for servers that have all the tables.
func setRetention(ctx context.Context, servers []*Store, retention Retention) error {
	ttls := make([][]string, len(servers))
	for i, server := range servers {
		var settings []string
		present, err := server.TableRetentions(ctx)
		if err == nil {
			settings, ttls[i] = retention.statements(server.Database(), server.memberOf, present)
			err = server.alter(ctx, settings)
		}
		if err != nil {
			return server.named(err)
		}
	}
	for i, server := range servers {
		if err := server.alter(ctx, ttls[i]); err != nil {
			return server.named(err)
		}
	}
	return nil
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
