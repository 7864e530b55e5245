package teststack

import (
	"regexp"
	"slices"
	"strings"
)

// Statements splits what "migrate --print" prints.
func Statements(script string) []string {
	return strings.Split(strings.TrimSuffix(strings.TrimSpace(script), ";"), ";\n")
}

var tableSettings = regexp.MustCompile(`( SETTINGS )([^()]*?)( COMMENT )`)

// Definitions returns a line for each table and view, with the database's name left out. A table's
// settings are sorted, since their order shows only in which order they were set.
func (p *Pipeline) Definitions() string {
	p.TB.Helper()
	all := p.Query("SELECT replaceAll(create_table_query, currentDatabase(), '') FROM system.tables WHERE database = currentDatabase() ORDER BY name")
	return tableSettings.ReplaceAllStringFunc(all, func(clause string) string {
		parts := tableSettings.FindStringSubmatch(clause)
		settings := strings.Split(parts[2], ", ")
		slices.Sort(settings)
		return parts[1] + strings.Join(settings, ", ") + parts[3]
	})
}
