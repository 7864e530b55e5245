package schema

import (
	"fmt"
	"regexp"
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

var (
	createTable = regexp.MustCompile("CREATE TABLE IF NOT EXISTS `(\\w+)`\\.(\\w+)( AS \\S+)?")
	alterTable  = regexp.MustCompile("ALTER TABLE `\\w+`\\.\\w+")
	engine      = regexp.MustCompile(`(?m)^ENGINE = (\w+)(?:\((\w+)\))?$`)
	comment     = regexp.MustCompile(`(?m)^COMMENT .*`)
	window      = regexp.MustCompile(`non_replicated_deduplication_window = (\d+)`)
	// These are what a Distributed table has no part in.
	storageOnly = regexp.MustCompile(` MODIFY (TTL|SETTING) `)
)

// eachServersOwn marks a table that is neither sharded nor replicated.
const eachServersOwn = "-- Each server of a cluster has its own."

// Statements returns what each server runs for one statement of a migration. A table becomes a local
// one, and a Distributed one under its own name, so that views and queries stay as they are.
func (c Cluster) Statements(statement string) []string {
	table := createTable.FindStringSubmatch(statement)
	switch {
	case c.Name == "" || strings.Contains(statement, eachServersOwn):
		return []string{statement}
	case alterTable.MatchString(statement) && storageOnly.MatchString(statement):
		return []string{alterTable.ReplaceAllString(statement, "${0}"+LocalSuffix)}
	case alterTable.MatchString(statement):
		return []string{alterTable.ReplaceAllString(statement, "${0}"+LocalSuffix), statement}
	case table == nil:
		return []string{statement}
	}
	database, name, like := table[1], table[2], table[3]
	if like != "" {
		like += LocalSuffix
	}
	local := strings.Replace(statement, table[0], fmt.Sprintf("CREATE TABLE IF NOT EXISTS `%s`.%s%s%s", database, name, LocalSuffix, like), 1)
	if c.Replicated {
		local = engine.ReplaceAllString(local, fmt.Sprintf("ENGINE = Replicated$1('/clickhouse/tables/{shard}/%s/%s', '{replica}', $2)", database, name))
		local = strings.Replace(local, "'{replica}', )", "'{replica}')", 1)
		// Tokens would otherwise be forgotten after an hour, and workers go by their count alone.
		local = window.ReplaceAllString(local, "replicated_deduplication_window = $1, replicated_deduplication_window_seconds = 315360000")
	}
	return []string{local, fmt.Sprintf("CREATE TABLE IF NOT EXISTS `%s`.%s AS `%[1]s`.%[2]s%[3]s\nENGINE = Distributed('%s', '%[1]s', '%[2]s%[3]s')\n%[5]s",
		database, name, LocalSuffix, c.Name, comment.FindString(statement))}
}
