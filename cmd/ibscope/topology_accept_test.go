package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func TestAcceptWorksWithTheReleasedGrantsAndNamesTheOneItLacks(t *testing.T) {
	server := teststack.StartClickHouse(t, "", engine.User{Name: "topology", Password: secret, Grants: []string{
		"GRANT SELECT ON ibscope.schema_migrations", "GRANT SELECT ON ibscope.cluster_layout", "GRANT SELECT, INSERT ON ibscope.snapshots",
	}})
	run := func(user, password string, args ...string) string {
		process := teststack.Ibscope(t, args...).With("--clickhouse", server.Settings.Addresses[0], "--clickhouse-user", user, "--clickhouse-password", password)
		return process.Succeeds() + process.Err.String()
	}
	owner := server.Settings.Credentials
	run(owner.User, owner.Password, "migrate")
	run("topology", secret, "topology", "load", caseFile(t, "rate-differs.txt"))

	said := run("topology", secret, "topology", "accept")
	assert.Contains(t, said, "unchanged")
	assert.Contains(t, said, "GRANT SELECT ON ibscope.*")
	assert.Regexp(t, `rate_accepted .* leaf1 \[1\] +50 Gb/s`, run("topology", secret, "topology", "accept", "leaf1:1"))
}
