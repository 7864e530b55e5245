package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/ibscope/ibscope/schema"
)

// Role is the least that some commands need of the servers.
type Role struct {
	Name   string
	Grants []Grant
	// Topic and Group are Kafka ACL operations.
	Topic, Group []kafka.ACLOperationType
	// catchesUp is set if it writes on the strength of what it reads, and so has a replica catch up first.
	catchesUp bool
}

const tableEngine = "TABLE ENGINE"

// Grant is a ClickHouse privilege on a table, on * for the whole database, on a system table, or on a table engine.
type Grant struct{ Privilege, Table string }

// On returns the grant as GRANT and CHECK GRANT take it.
func (g Grant) On(database string) string {
	if g.Privilege == tableEngine || strings.HasPrefix(g.Table, "system.") {
		return g.Privilege + " ON " + g.Table
	}
	return fmt.Sprintf("%s ON %s.%s", g.Privilege, database, g.Table)
}

// isOptional reports whether only a feature depends on a table, which may be named by its local twin.
func isOptional(name string) bool {
	return slices.ContainsFunc(schema.Tables(), func(table schema.Table) bool {
		return table.Optional && table.Name == strings.TrimSuffix(name, schema.LocalSuffix)
	})
}

func grants(privilege string, tables ...string) []Grant {
	all := make([]Grant, len(tables))
	for i, table := range tables {
		all[i] = Grant{privilege, table}
	}
	return all
}

var readAll = grants("SELECT", "*")

// tablesOf returns the tables that a role writes.
func tablesOf(role schema.Role) (names []string) {
	for _, table := range schema.Tables() {
		if table.Writer == role {
			names = append(names, table.Name)
		}
	}
	return names
}

// writer returns a role that may insert into its own tables, and has these grants besides.
func writer(role schema.Role, besides ...[]Grant) Role {
	return Role{
		Name: string(role), Grants: append(slices.Concat(besides...), grants("INSERT", tablesOf(role)...)...),
		catchesUp: role != schema.RoleOperator, // A mute or a threshold does not depend on those before it.
	}
}

// Roles returns every role.
func Roles() []Role {
	type operations = []kafka.ACLOperationType
	// Every command reads which migrations and shards there are.
	readLayout, readSnapshots := grants("SELECT", tablesOf(schema.RoleMigrate)...), grants("SELECT", "snapshots")
	worker := writer(schema.RoleWorker, readLayout, readSnapshots, grants("SELECT", tablesOf(schema.RoleWorker)...))
	worker.Topic, worker.Group = operations{kafka.ACLOperationTypeRead}, operations{kafka.ACLOperationTypeRead}
	return []Role{
		{Name: "ingest", Topic: operations{kafka.ACLOperationTypeWrite}},
		worker,
		writer(schema.RoleTopology, readLayout, readSnapshots),
		writer(schema.RoleJobs, readLayout, grants("SELECT", "job_runs", "jobs")),
		writer(schema.RoleAttribute, readAll),
		writer(schema.RoleFindings, readAll),
		{Name: "poll", Grants: slices.Concat(readLayout, readSnapshots)},
		writer(schema.RoleOperator, readAll),
		{Name: "analyst", Grants: readAll},
		{Name: "doctor", Grants: readAll, Topic: operations{kafka.ACLOperationTypeRead}, Group: operations{kafka.ACLOperationTypeDescribe}},
		{
			Name: string(schema.RoleMigrate), Topic: operations{kafka.ACLOperationTypeDescribe, kafka.ACLOperationTypeCreate}, catchesUp: true,
			Grants: slices.Concat(readAll, grants("INSERT", "*"), grants("CREATE DATABASE", "*"), grants("CREATE TABLE", "*"),
				grants("ALTER TABLE", "*"), grants("DROP TABLE", "*"),
				grants(tableEngine, "MergeTree", "ReplacingMergeTree", "AggregatingMergeTree")),
		},
	}
}

// FindRole returns the role with that name.
func FindRole(name string) (Role, error) {
	var names []string
	for _, role := range Roles() {
		names = append(names, role.Name)
		if role.Name == name {
			return role, nil
		}
	}
	return Role{}, fmt.Errorf("role %q: use one of %s", name, strings.Join(names, ", "))
}

// GrantsOn returns all that the role needs on a cluster, or on a single server for the zero value.
func (role Role) GrantsOn(cluster schema.Cluster) []Grant {
	needed := slices.Clone(role.Grants)
	for _, g := range role.Grants {
		isTable := slices.ContainsFunc(schema.Tables(), func(table schema.Table) bool { return table.Name == g.Table })
		if local := cluster.StoredIn(g.Table); isTable && local != g.Table {
			needed = append(needed, Grant{g.Privilege, local})
		}
	}
	if cluster.Name == "" {
		return needed
	}
	if cluster.Replicated && role.catchesUp {
		needed = append(needed, Grant{"SYSTEM SYNC REPLICA", "*"})
	}
	if role.Name == string(schema.RoleMigrate) {
		needed = append(needed, Grant{"SELECT", "system.clusters"}, Grant{tableEngine, "Distributed"})
		if cluster.Replicated {
			needed = append(needed, grants(tableEngine, "ReplicatedMergeTree", "ReplicatedReplacingMergeTree", "ReplicatedAggregatingMergeTree")...)
		}
	}
	return needed
}
