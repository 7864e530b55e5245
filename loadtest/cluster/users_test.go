package cluster_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

const password = "s3cret"

var replicated = schema.Cluster{Name: "main", Replicated: true}

// roleUsers has a user for each role, with what doctor asks of it on that cluster and no more.
// NAME_no_sync is the same without SYSTEM SYNC REPLICA.
func roleUsers(cluster schema.Cluster) (users []engine.User) {
	for _, role := range doctor.Roles() {
		grants := []string{"GRANT USAGE ON *.*"}
		for _, grant := range role.GrantsOn(cluster) {
			grants = append(grants, "GRANT "+grant.On(schema.DefaultDatabase))
		}
		noSync := slices.DeleteFunc(slices.Clone(grants), func(grant string) bool { return grant == "GRANT SYSTEM SYNC REPLICA ON ibscope.*" })
		users = append(users, engine.User{Name: role.Name, Password: password, Grants: grants}, engine.User{Name: role.Name + "_no_sync", Password: password, Grants: noSync})
	}
	return users
}

// connect returns a Pipeline for the default database, with no Kafka.
func connect(t *testing.T, server *teststack.ClickHouse) *teststack.Pipeline {
	t.Helper()
	return changed(t, &teststack.Pipeline{ClickHouseSettings: server.Settings}, func(c *clients.ClickHouse) { c.Database = schema.DefaultDatabase })
}

func changed(t *testing.T, p *teststack.Pipeline, edit func(*clients.ClickHouse)) *teststack.Pipeline {
	t.Helper()
	other := *p
	edit(&other.ClickHouseSettings)
	db, err := store.Open(other.ClickHouseSettings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	other.TB, other.Store = t, db
	return &other
}

func as(t *testing.T, p *teststack.Pipeline, user string) *teststack.Pipeline {
	t.Helper()
	return changed(t, p, func(c *clients.ClickHouse) { c.User, c.Password = user, password })
}

func inDatabase(t *testing.T, p *teststack.Pipeline, name string) *teststack.Pipeline {
	t.Helper()
	return changed(t, p, func(c *clients.ClickHouse) { c.Database = name })
}

func through(t *testing.T, p *teststack.Pipeline, addresses ...string) *teststack.Pipeline {
	t.Helper()
	return changed(t, p, func(c *clients.ClickHouse) { c.Addresses = addresses })
}

func ibscope(t *testing.T, p *teststack.Pipeline, args ...string) *teststack.Process {
	t.Helper()
	process := teststack.Ibscope(t, args...).With(p.Flags("clickhouse")...)
	for _, address := range p.ClickHouseSettings.Addresses[1:] {
		process.With("--clickhouse", address)
	}
	return process
}
