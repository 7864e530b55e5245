package cluster_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func tryMigrate(t *testing.T, p *teststack.Pipeline, cluster schema.Cluster) error {
	t.Helper()
	_, err := p.Store.Migrate(t.Context(), cluster, store.Retention{})
	return err
}

// requireWarned is for a database that is in use.
func requireWarned(t *testing.T, p *teststack.Pipeline, cause string) {
	t.Helper()
	var unsafe *store.OwnWritesError
	// Each is told of the tables that it may see, and doctor sees more than a worker.
	for _, role := range []string{"worker", "doctor"} {
		require.ErrorAs(t, as(t, p, role).Store.CheckOwnWrites(t.Context()), &unsafe)
		assert.Contains(t, unsafe.Cause, cause)
	}
	assert.Contains(t, doctor.Patient{Store: as(t, p, "doctor").Store}.Examine(t.Context()).Findings, doctor.Finding{
		Check: "replicas", Status: doctor.Failure, Message: "workers could store rows twice, because " + unsafe.Cause, Remedy: unsafe.Remedy,
	})
}

func TestServersThatDoNotShareTheirRowsAreRefusedOrReported(t *testing.T) {
	t.Parallel()
	users := roleUsers(schema.Cluster{Name: "main"})
	servers := []*teststack.ClickHouse{teststack.StartClickHouse(t, "", users...), teststack.StartClickHouse(t, "", users...)}
	first, second := connect(t, servers[0]), connect(t, servers[1])
	one, two, balancer := servers[0].Settings.Addresses[0], servers[1].Settings.Addresses[0], teststack.StartBalancer(t, servers...)
	balanced, listed, single := through(t, first, balancer), through(t, first, one, two), schema.Cluster{}

	assert.Contains(t, ibscope(t, as(t, balanced, "migrate"), "migrate").Fails(), balancer+" is a load balancer in front of ")
	assert.Contains(t, ibscope(t, as(t, listed, "migrate"), "migrate").Fails(), one+" and "+two+" are different servers")
	for _, p := range []*teststack.Pipeline{first, second} {
		assert.Equal(t, "0", inDatabase(t, p, "default").Query("EXISTS DATABASE ibscope"))
	}

	// One server is no balancer, however it is reached, and whatever else is down.
	plain := through(t, first, teststack.FreeAddress(t), teststack.StartBalancer(t, servers[0]), one)
	require.NoError(t, tryMigrate(t, as(t, plain, "migrate"), single))
	require.NoError(t, as(t, plain, "worker").Store.CheckOwnWrites(t.Context()))

	require.NoError(t, tryMigrate(t, listed, single))
	requireWarned(t, listed, "are different servers")
	upgrade := ibscope(t, listed, "migrate")
	upgrade.Succeeds()
	assert.Contains(t, upgrade.Err.String(), "could store rows twice")
	running := ibscope(t, listed, "worker", "--http=off", "--kafka", teststack.FreeAddress(t)).Launch()
	running.Await("could store rows twice")
	running.Stop()
	require.ErrorContains(t, tryMigrate(t, balanced, single), "making no new database", "it could reach the server that has none")
	require.NoError(t, tryMigrate(t, second, single))
	require.NoError(t, tryMigrate(t, balanced, single))
	requireWarned(t, balanced, "is a load balancer")

	teststack.JoinCluster(1, "", servers...)
	sharded := inDatabase(t, balanced, "sharded")
	require.NoError(t, tryMigrate(t, sharded, schema.Cluster{Name: "main"}), "a balancer may lead to a cluster")
	require.NoError(t, sharded.Store.CheckOwnWrites(t.Context()))
	require.NoError(t, first.Store.CheckOwnWrites(t.Context()), "a restart makes no other server")

	_, port, _ := net.SplitHostPort(balancer)
	servers[0].Reconfigure(fmt.Sprintf("<remote_servers><main><shard><replica><host>127.0.0.1</host><port>%s</port></replica></shard></main></remote_servers>", port))
	require.ErrorContains(t, tryMigrate(t, inDatabase(t, first, "hidden"), schema.Cluster{Name: "main"}), "the cluster's server "+balancer+" is a load balancer")

	// A check that reaches no server gives no all-clear.
	down := teststack.FreeAddress(t)
	first.Query("INSERT INTO cluster_layout (cluster, shards) VALUES ('main', [['" + down + "']])")
	require.ErrorContains(t, first.Store.CheckOwnWrites(t.Context()), "asking which server is behind "+down)
}

func TestTablesThatWereReplicatedByHandAreReported(t *testing.T) {
	t.Parallel()
	server := teststack.StartClickHouse(t, "<macros><shard>0</shard><replica>r0</replica></macros>", roleUsers(schema.Cluster{})...)
	p := connect(t, server)
	require.NoError(t, tryMigrate(t, p, schema.Cluster{}))
	replicate(p, "batch_plans")
	require.NoError(t, tryMigrate(t, p, schema.Cluster{}))
	requireWarned(t, p, "are now replicated")
}

// The engine has no shared tables. This shows what ibscope asks of a server that says it is Cloud's, and no more.
func TestOnCloudTablesRememberTokensAndWritersReadTheLatestRows(t *testing.T) {
	t.Parallel()
	server := teststack.StartClickHouse(t, "<query_log><table>query_log</table></query_log>", roleUsers(schema.Cluster{})...)
	p := inDatabase(t, teststack.Open(t, teststack.Unmigrated(t).KafkaSettings, server.Settings), schema.DefaultDatabase).Migrate(1)
	server.AddUsers("<clickhouse><profiles><default><cloud_mode>1</cloud_mode></default></profiles></clickhouse>")
	requireWarned(t, p, "forget an insert's token too soon: raw_samples, ")

	for _, db := range []*teststack.Pipeline{as(t, p, "migrate"), inDatabase(t, p, "fresh")} {
		require.NoError(t, tryMigrate(t, db, schema.Cluster{}))
		require.NoError(t, db.Store.CheckOwnWrites(t.Context()))
		assert.Contains(t, db.Query("SHOW CREATE TABLE batch_plans"), " replicated_deduplication_window = 20000, replicated_deduplication_window_seconds = 315360000")
	}

	fill(t, p)
	p.Query("SYSTEM FLUSH LOGS")
	consistent := func(user, text string) string {
		return p.Query(fmt.Sprintf(`SELECT groupUniqArray(Settings['select_sequential_consistency']) = ['1'] FROM system.query_log
			WHERE user = '%s' AND query LIKE '%%%s%%' AND type = 'QueryFinish'`, user, text))
	}
	for _, read := range []string{"worker FROM batch_plans", "worker FROM checkpoints", "topology AS valid_from_ms", "jobs FROM job_runs", "attribute FROM link_usage"} {
		user, text, _ := strings.Cut(read, " ")
		assert.Equal(t, "1", consistent(user, text), read)
	}
}
