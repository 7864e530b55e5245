package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/loops/attribution"
	topologyloop "github.com/ibscope/ibscope/internal/loops/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/internal/ui"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// fill stores a few minutes, each part as the role that writes it.
func fill(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	now := time.Now()
	s := teststack.NewScenarioFrom(t, now.Add(-6*time.Minute), 6*time.Minute, func(c *simulator.Config) { c.TrafficFrom, c.TrafficUntil = c.Start, time.Time{} })
	as(t, p, "topology").Load("default", s.Dump, s.AgentMap(), s.Config.Start)
	running := as(t, p, "worker").StartWorker()
	p.Send("default", s.Simulator, s.End)
	p.AwaitStored()
	running.Stop()
	as(t, p, "jobs").LoadJobs(strings.ReplaceAll(s.Sacct(), "Unknown", fmt.Sprint(now.Unix())))
	require.Positive(t, as(t, p, "attribute").Attribute("", now.Add(-3*time.Minute), now))
	require.Positive(t, as(t, p, "attribute").SumHours())
	require.NoError(t, as(t, p, "operator").Store.SetThreshold(t.Context(), "silent_seconds", nil))
}

// replicate turns tables that have rows into replicated ones. They are read-only, as on a replica that has lost Keeper.
func replicate(p *teststack.Pipeline, tables ...string) {
	for _, table := range tables {
		p.Query("DETACH TABLE " + table + " SYNC")
		p.Query("ATTACH TABLE " + table + " AS REPLICATED")
	}
}

func TestReadersWorkOnAReadOnlyReplicaAndWritersCatchUp(t *testing.T) {
	t.Parallel()
	server := teststack.StartClickHouse(t, "", roleUsers(replicated)...)
	teststack.JoinCluster(1, "", server)
	server.AddUsers(strings.NewReplacer(
		`<password from_env="IBSCOPE_READER_PASSWORD"/>`, "<password>"+password+"</password>",
		"<profiles>", "<profiles><default><insert_quorum>auto</insert_quorum></default>",
	).Replace(testfiles.Read(t, testfiles.Root(t, "deploy/grafana/clickhouse-reader.xml"))))
	p := inDatabase(t, teststack.Open(t, teststack.Unmigrated(t).KafkaSettings, server.Settings), schema.DefaultDatabase)
	ibscope(t, as(t, p, "migrate"), "migrate", "--cluster=main", "--cluster-replicated=false").Succeeds()
	p.CreateTopic(1)
	fill(t, p)
	replicate(p, strings.Fields(p.Query("SHOW TABLES LIKE '%\\_local'"))...)
	// The shard's second replica is the same server under another address.
	other := teststack.StartProxy(t, server.Settings.Addresses[0], nil).Address
	p.Query("INSERT INTO cluster_layout (cluster, replicated, shards) SELECT cluster, true, [[shards[1][1], '" + other + "']] FROM cluster_layout")
	require.Equal(t, "1", p.Query("SELECT min(is_readonly) FROM system.replicas"))

	t.Run("readers", func(t *testing.T) { requireReadersWork(t, p) })
	t.Run("writers", func(t *testing.T) { requireWritersCatchUp(t, p, other) })
	t.Run("doctor", func(t *testing.T) {
		manual := testfiles.Read(t, testfiles.Root(t, "docs/access.md"))
		for _, role := range doctor.Roles()[1:] {
			report := doctor.Patient{Store: as(t, p, role.Name).Store}.CheckAccess(t.Context(), role)
			assert.False(t, report.Failed(), "%v", report)
			for _, grant := range role.GrantsOn(replicated)[len(role.Grants):] {
				if !strings.HasSuffix(grant.Table, schema.LocalSuffix) {
					assert.Regexp(t, "GRANT "+regexp.QuoteMeta(grant.On(schema.DefaultDatabase))+` TO [a-z, ]*\b`+role.Name+`\b`, manual)
				}
			}
		}
		assert.Contains(t, ibscope(t, as(t, p, "worker_no_sync"), "doctor", "--as=worker").Fails(), "→ GRANT SYSTEM SYNC REPLICA ON ibscope.*")
		assert.Contains(t, ibscope(t, as(t, p, "worker"), "doctor", "--as=worker").Succeeds(), "insert_quorum needs 2 replicas, and a shard has 2, so its writes stop")
		p.Query("INSERT INTO cluster_layout (cluster, replicated, shards) SELECT cluster, true, [arrayPushBack(shards[1], shards[1][1])] FROM cluster_layout ORDER BY time DESC LIMIT 1")
		assert.NotContains(t, ibscope(t, as(t, p, "worker"), "doctor", "--as=worker").Succeeds(), "insert_quorum")
	})
}

func requireReadersWork(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	reader := as(t, p, "ibscope_reader")
	for answer, question := range map[string][]string{
		`leaf01.*spine01.*Gb/s`: {"top", "--segments", "--since=1h", "-n=100"},
		`(?m)^41\d\d +user`:     {"who", "leaf01", "spine01", "--since=1h"},
		`(?s)4101.*Gb/s`:        {"who", "--job=4101"},
		`cn0009 mlx5_0.*Gb/s`:   {"path", "cn0001", "cn0009"},
		`uses snapshot 1`:       {"doctor"},
	} {
		assert.Regexp(t, answer, ibscope(t, reader, question...).Succeeds())
	}
	// On a slow machine the ports have gone silent by now, and health then exits with a status of its own.
	health := ibscope(t, reader, "health")
	health.Status()
	assert.Regexp(t, "OK: no findings|silent", health.Out.String(), health.Err.String())
	theMap := ui.NewHandler(reader.Store, ui.Access{}, zap.NewNop())
	for _, route := range []string{
		"fabrics?", "layout?", "usage?", "links?near=leaf01&far=spine01", "path?src=cn0001&dst=cn0009", "job?id=4101",
		"top?", "history?", "unwatched?", "show?what=leaf01:1", "peers?host=cn0001", "congestion?", "search?text=leaf",
	} {
		response := httptest.NewRecorder()
		theMap.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/api/"+route+"&fabric=default", nil))
		assert.Equal(t, http.StatusOK, response.Code, "%s: %s", route, response.Body)
	}
	target, err := topologyloop.Follower{Store: as(t, p, "poll").Store, FabricName: "default"}.Target(t.Context())
	require.NoError(t, err)
	assert.Len(t, target.Fabric.Links, 32)
}

// requireWritersCatchUp knows that a grant is the right one when the server gets as far as saying that it has no Keeper.
func requireWritersCatchUp(t *testing.T, p *teststack.Pipeline, lastReplica string) {
	t.Helper()
	ctx, now := t.Context(), time.Now()
	for role, write := range map[string]func(*store.Store) error{
		"worker": func(db *store.Store) error {
			_, err := db.Ledger("topic", 0).Checkpoint(ctx)
			return err
		},
		"topology": func(db *store.Store) error {
			_, err := db.LoadTopology(ctx, topology.Update{FabricName: "default"})
			return err
		},
		"jobs": func(db *store.Store) error {
			_, err := db.LoadJobs(ctx, []jobs.Job{{ID: "1", Start: now}}, now)
			return err
		},
		"attribute": func(db *store.Store) error {
			attributor, err := attribution.New(attribution.DefaultConfig(), db, zap.NewNop(), nil)
			require.NoError(t, err)
			_, err = attributor.Stale(ctx, now.Add(-time.Hour), now)
			return err
		},
	} {
		assert.ErrorContains(t, write(as(t, p, role+"_no_sync").Store), "grant SYSTEM SYNC REPLICA", role)
		assert.ErrorContains(t, write(as(t, p, role).Store), lastReplica+": catching up with the other replicas: code: 225", "%s tries each replica", role)
	}
	assert.ErrorContains(t, as(t, p, "attribute").Store.CatchUp(ctx, "rollup_minutes"), "code: 225")
	_, err := as(t, p, "worker").Store.Snapshot(ctx, 2)
	assert.ErrorContains(t, err, "catching up", "a snapshot that a replica lacks may be on its way")
}
