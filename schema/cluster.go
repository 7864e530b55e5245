package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// LocalSuffix ends the name of the table that holds a shard's own rows.
const LocalSuffix = "_local"

// Cluster is a ClickHouse cluster to migrate for. The zero value is a single server.
type Cluster struct {
	// Name is its name in system.clusters.
	Name string
	// Replicated is false for shards of one server each, with no Keeper.
	Replicated bool
}

var clusterName = regexp.MustCompile(`^[\w.-]*$`)

// Check says why the cluster's name cannot be used, or returns nil.
func (c Cluster) Check() error {
	if !clusterName.MatchString(c.Name) {
		return fmt.Errorf("cluster name %q: use letters, digits, '-', '_' and '.'", c.Name)
	}
	return nil
}

// StoredIn returns the name under which a server keeps its own rows of a table.
func (c Cluster) StoredIn(table string) string {
	if declared, _ := findTable(table); c.Name == "" || declared.Placement == OnEachServer {
		return table
	}
	return table + LocalSuffix
}

// Statements returns what each server runs for one statement that is written for a single server. A table
// becomes a local one, and a Distributed one under its own name, so that views and queries stay as they are.
// A statement that does not create, alter or drop a table is returned as it is.
func (c Cluster) Statements(statement string) []string {
	s, err := parseStep(statement)
	if err != nil || c.Name == "" {
		return []string{statement}
	}
	return c.write(s)
}

// write orders its statements so that a Distributed table never has a column that the local one lacks.
func (c Cluster) write(s step) (statements []string) {
	local := c.StoredIn(s.table)
	on := func(table string) string {
		return strings.TrimSpace(fmt.Sprintf("%s%s.%s %s", s.verb, s.database, table, s.rest))
	}
	switch {
	case s.verb == createDatabase:
		statements = []string{string(s.verb) + s.rest}
	case s.verb == createTable && local == s.table:
		statements = []string{Cluster{}.createLocal(s)}
	case s.verb == createTable:
		statements = []string{c.createLocal(s), c.createDistributed(s)}
	case s.sortingKey != "":
		// A Distributed table takes the columns, and has no key.
		statements = []string{on(local) + ",\nMODIFY ORDER BY " + s.sortingKey}
		if local != s.table {
			statements = append(statements, on(s.table))
		}
	case local == s.table:
		statements = []string{on(s.table)}
	case s.verb == dropTable || s.hasAction("DROP COLUMN "):
		statements = []string{on(s.table), on(local)}
	case s.hasAction("ADD COLUMN ", "MODIFY COLUMN ", "RENAME COLUMN ", "COMMENT COLUMN ", "MODIFY COMMENT "):
		statements = []string{on(local), on(s.table)}
	default:
		// Indexes, TTLs, settings and rows are the local table's alone.
		statements = []string{on(local)}
	}
	statements[0] = s.notes + statements[0]
	return statements
}

func (c Cluster) createLocal(s step) string {
	d := s.definition
	text := fmt.Sprintf("%s%s.%s", createTable, s.database, c.StoredIn(s.table))
	if d.like != "" {
		text += fmt.Sprintf(" AS %s.%s", s.database, c.StoredIn(d.like))
	} else {
		text += "\n(\n    " + d.columns + "\n)"
	}
	engine, arguments, settings := d.engine, []string{}, d.settings
	if c.Name != "" && c.Replicated {
		keeperPath := fmt.Sprintf("'/clickhouse/tables/{shard}/%s/%s'", strings.Trim(s.database, "`"), s.table)
		engine, arguments, settings = "Replicated"+engine, []string{keeperPath, "'{replica}'"}, replicatedSettings(settings)
	}
	if d.versionColumn != "" {
		arguments = append(arguments, d.versionColumn)
	}
	if len(arguments) > 0 {
		engine += "(" + strings.Join(arguments, ", ") + ")"
	}
	return text + clause("ENGINE = ", engine) + clause("", d.keys) + clause("SETTINGS ", strings.Join(settings, ", ")) + clause("COMMENT ", d.comment)
}

func (c Cluster) createDistributed(s step) string {
	local := c.StoredIn(s.table)
	engine := fmt.Sprintf("Distributed('%s', '%s', '%s')", c.Name, strings.Trim(s.database, "`"), local)
	return fmt.Sprintf("%s%s.%s AS %[2]s.%[4]s", createTable, s.database, s.table, local) + clause("ENGINE = ", engine) + clause("COMMENT ", s.definition.comment)
}

func clause(keyword, value string) string {
	if value == "" {
		return ""
	}
	return "\n" + keyword + value
}

// ReplicatedWindow returns the settings by which a replicated table remembers the tokens of so many parts. It would
// also forget a token after an hour, and workers go by the count of parts alone, so that time is made ten years.
func ReplicatedWindow(parts string) []string {
	return []string{"replicated_deduplication_window = " + parts, "replicated_deduplication_window_seconds = 315360000"}
}

// replicatedSettings gives the deduplication window its name for replicated tables.
func replicatedSettings(settings []string) []string {
	for i, setting := range settings {
		if window, found := strings.CutPrefix(setting, "non_replicated_deduplication_window = "); found {
			return slices.Concat(settings[:i], ReplicatedWindow(window), settings[i+1:])
		}
	}
	return settings
}
