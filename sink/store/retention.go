package store

import (
	"cmp"
	"context"
	"fmt"
)

// Retention is how many days each kind of row is kept. For Migrate, 0 leaves a kind as it is.
type Retention struct {
	RawDays, MinuteDays, HourDays, ErrorDays uint32
}

type tableRetention struct {
	table string
	days  *uint32
}

func (r *Retention) tables() []tableRetention {
	return []tableRetention{
		{"raw_samples", &r.RawDays}, {"rollup_minutes", &r.MinuteDays}, {"rollup_hours", &r.HourDays},
		{"raw_errors", &r.ErrorDays}, {"port_states", &r.ErrorDays},
		{"raw_packets", &r.RawDays}, {"link_user_minutes", &r.MinuteDays}, {"attributed_minutes", &r.HourDays}, {"job_runs", &r.HourDays},
		{"tier_minutes", &r.HourDays},
	}
}

// orElse fills in what is not given from what is in force, so that a new shard keeps rows as long as the others.
func (r *Retention) orElse(kept Retention) Retention {
	return Retention{cmp.Or(r.RawDays, kept.RawDays), cmp.Or(r.MinuteDays, kept.MinuteDays), cmp.Or(r.HourDays, kept.HourDays), cmp.Or(r.ErrorDays, kept.ErrorDays)}
}

// statements count from the end of a row's day, so that no row goes early.
func (r *Retention) statements(database string) []string {
	var statements []string
	for _, t := range r.tables() {
		if *t.days != 0 {
			// Only the parts' expiry dates are worked out again. No data is rewritten.
			statements = append(statements,
				fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY SETTING materialize_ttl_recalculate_only = 1", database, t.table),
				fmt.Sprintf("ALTER TABLE `%s`.%s MODIFY TTL toDate(time) + toIntervalDay(1) + toIntervalDay(%d)", database, t.table, *t.days))
		}
	}
	return statements
}

// Retention returns what is in force. A table whose TTL was set by other means reads as 0.
func (s *Store) Retention(ctx context.Context) (Retention, error) {
	var retention Retention
	for _, t := range retention.tables() {
		var err error
		if *t.days, err = Value[uint32](ctx, s, sql("retention"), Params{"table": t.table}); err != nil {
			return Retention{}, err
		}
	}
	return retention, nil
}
