package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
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
		if names = append(names, role.Name); role.Name == name {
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

// grantsOn returns the statements that give a grant, which on a cluster is needed on the local table too.
func (e *examination) grantsOn(ctx context.Context, grant Grant) string {
	cluster, _ := e.Store.Cluster(ctx) // An error is reported by the check of the schema.
	statements := "GRANT " + grant.On(e.Store.Database())
	if local := cluster.StoredIn(grant.Table); local != grant.Table {
		statements += "; GRANT " + Grant{grant.Privilege, local}.On(e.Store.Database())
	}
	return statements
}

// missingRights are the statements that would give a user what it lacks.
type missingRights struct{ required, optional []string }

func (e *examination) missingGrants(ctx context.Context, role Role) (missing missingRights, err error) {
	cluster, _ := e.Store.Cluster(ctx) // A user who may not read the layout is told so below.
	for _, grant := range role.GrantsOn(cluster) {
		statement := "GRANT " + grant.On(e.Store.Database())
		switch granted, err := store.Value[uint8](ctx, e.Store, "CHECK "+statement, nil); {
		case err != nil:
			return missing, err
		case granted != 0:
		case isOptional(grant.Table):
			missing.optional = append(missing.optional, statement)
		default:
			missing.required = append(missing.required, statement)
		}
	}
	return missing, nil
}

func (e *examination) missingACLs(ctx context.Context, role Role) (missing missingRights, err error) {
	for _, resource := range []struct {
		name   string
		needs  []kafka.ACLOperationType
		rights func(context.Context) (clients.Rights, error)
	}{{"topic " + e.Kafka.Topic, role.Topic, e.Kafka.TopicRights}, {"group " + e.Kafka.Group, role.Group, e.Kafka.GroupRights}} {
		for _, operation := range resource.needs {
			var rights clients.Rights
			err := whileElecting(ctx, func() (err error) {
				rights, err = resource.rights(ctx)
				return err
			})
			if err != nil {
				return missing, err
			}
			if !rights.Allow(operation) {
				missing.required = append(missing.required, fmt.Sprintf("allow %s on %s", operation, resource.name))
			}
		}
	}
	return missing, nil
}

// checkAccess reports whether this user has all that the role needs, on the servers that were given.
func (e *examination) checkAccess(ctx context.Context, role Role) {
	const check = "access"
	for _, server := range []struct {
		name          string
		given, needed bool
		missing       func(context.Context, Role) (missingRights, error)
	}{{"kafka", e.Kafka != nil, role.Topic != nil, e.missingACLs}, {"clickhouse", e.Store != nil, role.Grants != nil, e.missingGrants}} {
		if !server.needed {
			continue
		}
		if !server.given {
			e.note(check, Skipped, role.Name+" also needs "+server.name, "Give --"+server.name)
			continue
		}
		switch missing, err := server.missing(ctx, role); {
		case e.failed(check, err, "Check --"+server.name+", the user, password and TLS settings, and that migrate has run"):
		case len(missing.required) > 0:
			e.note(check, Failure, fmt.Sprintf("this %s user lacks what %s needs", server.name, role.Name),
				strings.Join(slices.Concat(missing.required, missing.optional), "; "))
		case len(missing.optional) > 0:
			e.note(check, Warning, fmt.Sprintf("%s works as this %s user, but a feature is off for lack of a grant", role.Name, server.name),
				strings.Join(missing.optional, "; "))
		default:
			e.note(check, OK, fmt.Sprintf("this %s user has what %s needs", server.name, role.Name), "")
		}
	}
}

// CheckAccess looks only at whether the users may do what a role needs.
func (p Patient) CheckAccess(ctx context.Context, role Role) Report {
	ctx, cancel := context.WithTimeout(ctx, hopTimeout)
	defer cancel()
	e := &examination{Patient: p}
	e.checkAccess(ctx, role)
	if e.Store != nil && role.catchesUp && !e.Failed() {
		e.checkQuorum(ctx)
	}
	return e.Report
}
