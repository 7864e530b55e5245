package cluster_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/sql"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// The engine creates a replicated table, and has ZooKeeper compare it with the other replicas' as a server
// does. The table then stays read-only, so these tests fail on any ALTER of it, too.
func TestEveryReplicaGetsTheDefinitionThatZooKeeperHas(t *testing.T) {
	t.Parallel()
	zooKeeper, users := startZooKeeper(t), roleUsers(replicated)
	servers := []*teststack.ClickHouse{teststack.StartClickHouse(t, "", users...), teststack.StartClickHouse(t, "", users...)}
	first, second := connect(t, servers[0]), connect(t, servers[1])

	teststack.JoinCluster(1, zooKeeper, servers[0])
	assert.Contains(t, ibscope(t, as(t, first, "migrate"), "migrate", "--cluster=main", "--keep-raw=30d").Succeeds(), "raw rows 30 days")
	assert.Equal(t, "1", first.Query("SELECT countIf(engine LIKE 'Replicated%') = countIf(engine = 'Distributed') AND countIf(engine = 'Distributed') > 10 FROM system.tables WHERE database = currentDatabase()"))
	assert.Contains(t, first.Query("SHOW CREATE TABLE rollup_hours_local"), " replicated_deduplication_window = 20000")
	redefine(t, first, "raw_packets_local", `toIntervalDay\(30\)`, "toIntervalHour(5)")
	redefine(t, first, "port_states_local", ` TTL .* SETTINGS `, " SETTINGS ")
	redefine(t, first, "mute_log_local", `\) ENGINE = (.*) SETTINGS `, ", ticket String, INDEX by_port port TYPE minmax) ENGINE = $1 TTL until + INTERVAL 1 YEAR SETTINGS ")
	first.Query("INSERT INTO cluster_layout (cluster, replicated, shards, pinned) SELECT cluster, replicated, shards, [0, 0, 0] FROM cluster_layout")
	want := replicatedDefinitions(t, first)

	teststack.JoinCluster(2, zooKeeper, servers...)
	// The new server is the one that is asked, as a load balancer may have it.
	assert.Contains(t, ibscope(t, as(t, second, "migrate"), "migrate", "--cluster=main").Succeeds(), "raw_samples: 30 days")
	assert.Equal(t, want, replicatedDefinitions(t, second), "a replica that is added")
	assert.Equal(t, "[0,0,0]", second.Query("SELECT toString(argMax(pinned, time)) FROM cluster_layout"))

	for _, table := range []string{"raw_packets", "raw_packets_local", "mute_log", "mute_log_local", "job_runs", "job_runs_local"} {
		first.Query("DROP TABLE " + table + " SYNC")
	}
	first.Query("TRUNCATE TABLE schema_migrations")
	first.Query("TRUNCATE TABLE cluster_layout")
	ibscope(t, as(t, first, "migrate"), "migrate", "--cluster=main").Succeeds()
	assert.Equal(t, want, replicatedDefinitions(t, first), "a replica whose migration was cut short")
	require.NoError(t, first.Store.CheckSchema(t.Context()))

	t.Run("a first install with retention", func(t *testing.T) {
		p := inDatabase(t, first, "with_retention")
		_, err := p.Store.Migrate(t.Context(), schema.Cluster{Name: "main"}, store.Retention{})
		require.ErrorContains(t, err, "must be replicated")
		retention := store.Retention{RawDays: 30, MinuteDays: 31, HourDays: 32, ErrorDays: 33}
		for range 2 {
			_, err = p.Store.Migrate(t.Context(), replicated, retention)
			require.NoError(t, err)
		}
		kept, err := inDatabase(t, second, "with_retention").Store.Retention(t.Context())
		require.NoError(t, err)
		assert.Equal(t, retention, kept)
		_, err = p.Store.Migrate(t.Context(), replicated, store.Retention{RawDays: 40})
		assert.ErrorContains(t, err, "read-only while it cannot reach Keeper", "a real change is tried")
	})
	t.Run("the printed script", func(t *testing.T) {
		requireScriptSetsUpAReplica(t, inDatabase(t, first, "default"), inDatabase(t, second, "default"))
	})
}

// redefine leaves in ZooKeeper what an ALTER would. The table must have no other replica.
func redefine(t *testing.T, p *teststack.Pipeline, table, pattern, replacement string) {
	t.Helper()
	before, err := store.Value[string](t.Context(), p.Store, "SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND name = @name", store.Params{"name": table})
	require.NoError(t, err)
	require.Regexp(t, pattern, before)
	p.Query("DROP TABLE " + table + " SYNC")
	p.Query(regexp.MustCompile(pattern).ReplaceAllString(before, replacement))
}

func replicatedDefinitions(t *testing.T, p *teststack.Pipeline) string {
	t.Helper()
	return p.Query("SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND engine LIKE 'Replicated%' ORDER BY name")
}

func requireScriptSetsUpAReplica(t *testing.T, first, second *teststack.Pipeline) {
	t.Helper()
	script := func(retention store.Retention) string {
		text, err := store.MigrationScript("by_hand", replicated, retention)
		require.NoError(t, err)
		return text
	}
	isAlter := regexp.MustCompile(`(?m)^ALTER TABLE`).MatchString
	run := func(p *teststack.Pipeline, script string) error {
		for _, statement := range teststack.Statements(script) {
			if isAlter(statement) {
				continue
			}
			if err := p.Store.Query(t.Context(), statement, sql.NewResultWriter(io.Discard, sql.AsTSV)); err != nil {
				return err
			}
		}
		return nil
	}
	require.NoError(t, run(first, script(store.Retention{RawDays: 30})))
	plain := script(store.Retention{})
	require.ErrorContains(t, run(second, plain), "code: 342")

	advised := regexp.MustCompile(`(?m)^-- +(SELECT create_table_query.*) FORMAT TSVRaw$`).FindStringSubmatch(plain)
	require.NotNil(t, advised)
	copied, err := store.Value[[]string](t.Context(), first.Store, "SELECT groupArray(*) FROM ("+advised[1]+")", nil)
	require.NoError(t, err)
	require.NoError(t, run(second, strings.Join(copied, "\n")))
	first.Query("INSERT INTO by_hand.cluster_layout (cluster, replicated, shards, pinned) SELECT cluster, replicated, shards, [0, 0] FROM by_hand.cluster_layout")
	for _, p := range []*teststack.Pipeline{second, first} {
		require.NoError(t, run(p, plain))
	}
	assert.Equal(t, "[0,0]", first.Query("SELECT toString(argMax(pinned, time)) FROM by_hand.cluster_layout"), "partitions keep their shards")
}
