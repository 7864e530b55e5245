package schema

import (
	"errors"
	"strings"
)

// SettlingQueries give the rows of link_minutes, link_hours and link_user_hours, without their last column, which is an id.
// They are made of the same files as the views, so that a period reads the same whether it is settled or not.
type SettlingQueries struct {
	// Minutes chooses the sources of the rows of rollup_minutes that the condition {where} picks.
	Minutes string
	// Hours adds up the rows of link_minutes that {where} picks.
	Hours string
	// WholeHours chooses one source for a whole hour, of the rows of rollup_hours that {where} picks.
	WholeHours string
	// UserHourStates gives the hours that have attributed minutes, and says which of them link_user_hours has.
	UserHourStates string
	// UserHours adds up the rows of link_user_minutes that {where} picks.
	UserHours string
}

// Settling returns the queries, which read the tables of a connection's own database.
func Settling() (SettlingQueries, error) {
	assembly := viewAssembly{from: viewFiles}
	var errs []error
	include := func(name string, arguments ...string) string {
		text, err := assembly.include(name, arguments...)
		errs = append(errs, err)
		return strings.ReplaceAll(text, "{db}.", "")
	}
	queries := SettlingQueries{
		Minutes:    include("choose_source", "table", "rollup_minutes", "period_ms", "60000", "where", "{where}"),
		Hours:      include("sum_minutes", "minutes", "SELECT * FROM link_minutes WHERE {where}"),
		WholeHours: include("choose_source", "table", "rollup_hours", "period_ms", "3600000", "where", "{where}"),

		UserHourStates: include("user_hours"),
		UserHours:      include("sum_users", "where", "{where}"),
	}
	return queries, errors.Join(errs...)
}
