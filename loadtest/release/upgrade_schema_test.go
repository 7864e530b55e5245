package release_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// deployment is one server, or the shards of a cluster.
type deployment []*teststack.ClickHouse

// database returns a new database's name on each server.
func (d deployment) database(t *testing.T, name string) (servers []*teststack.Pipeline) {
	t.Helper()
	for _, server := range d {
		servers = append(servers, connect(t, server.Settings, name))
	}
	return servers
}

func connect(t *testing.T, settings clients.ClickHouse, database string) *teststack.Pipeline {
	t.Helper()
	settings.Database = database
	db, err := store.Open(settings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return &teststack.Pipeline{TB: t, ClickHouseSettings: settings, Store: db}
}

var defaultDatabase = regexp.MustCompile("([`'])ibscope([`'])")

// run gives each server a printed script, for the named database.
func (d deployment) run(t *testing.T, script, database string) []*teststack.Pipeline {
	t.Helper()
	for _, server := range d.database(t, "default") {
		for _, statement := range teststack.Statements(defaultDatabase.ReplaceAllString(script, "${1}"+database+"${2}")) {
			server.Query(statement)
		}
	}
	return d.database(t, database)
}

// optionalStatement matches those in the comment at the top of a printed script.
var optionalStatement = regexp.MustCompile(`(?m)^--   (ALTER TABLE .*)$`)

func migrate(t *testing.T, p *teststack.Pipeline, flags ...string) string {
	t.Helper()
	return teststack.Ibscope(t, "migrate").With(flags...).With(p.Flags("clickhouse")...).Succeeds()
}

func TestAnUpgradeEqualsAFreshInstall(t *testing.T) {
	for name, layout := range map[string]struct {
		servers int
		script  string
		flags   []string
	}{
		"one server": {1, serverScript, nil},
		"two shards": {2, clusterScript, []string{"--cluster=main", "--cluster-replicated=false"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := unpackSite(t)
			var d deployment
			for range layout.servers {
				d = append(d, teststack.StartClickHouse(t, "", s.upgradedUsers(t)...))
			}
			if len(d) > 1 {
				teststack.JoinCluster(1, "", d...)
			}
			releasedScript := testfiles.Read(t, s.path(layout.script))
			fresh := d.database(t, "from_nothing")
			migrate(t, fresh[0], layout.flags...)

			upgraded := d.run(t, releasedScript, "by_migrate")
			require.ErrorIs(t, upgraded[0].Store.CheckSchema(t.Context()), store.ErrNeedsMigration)
			assert.Contains(t, migrate(t, upgraded[len(d)-1]), "Applied migration 6")
			assert.NotRegexp(t, "Applied|Replaced", migrate(t, upgraded[0]), "a second run has nothing to do")
			d.run(t, releasedScript, "by_hand")
			script := teststack.Ibscope(t, "migrate", "--print").With(layout.flags...).Succeeds()
			byHand := d.run(t, script, "by_hand")
			for _, optional := range optionalStatement.FindAllStringSubmatch(script, -1) {
				d.run(t, optional[1]+";\n", "by_hand")
			}
			for i := range d {
				want := fresh[i].Definitions()
				teststack.RequireSameRows(t, want, upgraded[i].Definitions(), "upgraded by migrate")
				teststack.RequireSameRows(t, want, byHand[i].Definitions(), "upgraded by the printed script")
			}

			filled := d.run(t, releasedScript, schema.DefaultDatabase)
			s.copyRows(t, filled)
			if len(d) == 1 {
				s.followOnServer(t, filled[0])
			} else {
				migrate(t, filled[0])
			}
			for _, server := range filled {
				keepForEver(server)
				server.StopClock(s.Now)
			}
			s.requireViews(t, filled[len(d)-1], storedViews)
			filled[len(d)-1].Settle()
			for _, view := range []string{"link_usage", "link_usage_hourly"} {
				s.requireView(t, filled[len(d)-1], storedViews, view)
			}
			requireJobsTakeClusters(t, filled[len(d)-1])
		})
	}
}

// requireJobsTakeClusters loads a released job again with a cluster, and another cluster's with the same id and start.
func requireJobsTakeClusters(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	runs, err := p.Store.JobRuns(t.Context(), time.Unix(0, 0), time.Now())
	require.NoError(t, err)
	own, other := runs[0].Job(), runs[0].Job()
	own.Cluster, other.Cluster = "a", "b"
	_, err = p.Store.LoadJobs(t.Context(), []jobs.Job{own, other}, time.Now())
	require.NoError(t, err)
	assert.Equal(t, "a\nb", p.Query(fmt.Sprintf("SELECT cluster FROM jobs WHERE job = '%s' AND start = %d ORDER BY cluster", own.ID, own.Start.Unix())))
}

// copyRows puts the released rows into released tables. On a cluster, it spreads those that workers wrote.
func (s site) copyRows(t *testing.T, shards []*teststack.Pipeline) {
	t.Helper()
	// The engine is started bare, since the stack would migrate it.
	port, err := engine.FreePort(t.Context())
	require.NoError(t, err)
	source, err := engine.Start(t.Context(), engine.Config{
		Program: teststack.EngineProgram(t), Dir: s.path(dataFolder, "clickhouse"), Port: port, Log: &teststack.Output{},
		Users: []engine.User{{Name: "copier", Password: "copies"}},
	})
	require.NoError(t, err)
	defer source.Kill()

	for i, shard := range shards {
		keepForEver(shard)
		stored := " " + strings.Join(tablesWhere(shard, "engine LIKE '%MergeTree'"), " ") + " "
		for _, table := range schema.Tables() {
			local, rows := table.Name, fmt.Sprint(i == 0)
			if len(shards) > 1 {
				local += schema.LocalSuffix
			}
			if table.Placement == schema.OnPartitionShard {
				rows = fmt.Sprintf("cityHash64(*) %% %d = %d", len(shards), i)
			}
			if table.Placement != schema.OnEachServer && strings.Contains(stored, " "+local+" ") {
				shard.Query(fmt.Sprintf("INSERT INTO %s SELECT * FROM remote('%s', ibscope.%s, 'copier', 'copies') WHERE %s", local, source.Address, table.Name, rows))
			}
		}
	}
}
