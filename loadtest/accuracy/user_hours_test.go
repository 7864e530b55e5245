package accuracy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	attributionloop "github.com/ibscope/ibscope/internal/loops/attribution"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/sink/store"
)

// playOverAnHoursEnd attributes ten minutes, of which the first and the last two are idle. No jobs are loaded yet.
func playOverAnHoursEnd(p *teststack.Pipeline) *teststack.Scenario {
	s := teststack.NewScenarioFrom(p.TB, teststack.HoursAgo(3).Add(-5*time.Minute), 10*time.Minute)
	p.StartWorker()
	p.Play("f", s)
	p.Attribute("f", s.At(0), s.End)
	return s
}

func requireUsersAddUp(t *testing.T, p *teststack.Pipeline) {
	t.Helper()
	const user = "src_guid, src_port, toStartOfHour(time) AS hour, from_host, to_host, job, user, cluster, method"
	want := teststack.Numbers[uint64](t, p.Query("SELECT "+user+", sum(bytes) FROM link_users GROUP BY ALL"))
	teststack.RequireSame(t, want, teststack.Numbers[uint64](t, p.Query("SELECT "+user+", bytes FROM link_users_hourly")), "each user's bytes")
	assert.Equal(t, "0", p.Query(`SELECT countIf(abs(shares - 1) > 1e-9 OR abs(u.seconds - l.seconds) > 1e-6)
		FROM (SELECT src_guid, src_port, time, sum(share) AS shares, any(seconds) AS seconds FROM link_users_hourly GROUP BY ALL) AS u
		LEFT JOIN link_usage_hourly AS l USING (src_guid, src_port, time)`), "an hour's seconds include its idle minutes")
}

func TestAnHoursUsersAreThoseOfItsMinutes(t *testing.T) {
	p := teststack.New(t)
	s := playOverAnHoursEnd(p)
	requireUsersAddUp(t, p)
	require.Equal(t, 2, p.SumHours())
	requireUsersAddUp(t, p)
	require.Zero(t, p.SumHours())

	p.LoadJobs(s.Sacct())
	require.Positive(t, p.Attribute("f", s.At(5*time.Minute), s.End))
	require.NotEqual(t, "0", p.Query("SELECT count() FROM link_users_hourly WHERE job != ''"))
	requireUsersAddUp(t, p)
	require.Equal(t, 1, p.SumHours(), "only the second hour was attributed again")
	requireUsersAddUp(t, p)

	const everyRow = "SELECT * FROM link_users_hourly ORDER BY ALL"
	summed := p.Query(everyRow)
	p.Query("ALTER TABLE link_user_minutes UPDATE `users.bytes` = arrayMap(b -> 0, `users.bytes`) WHERE true SETTINGS mutations_sync = 1")
	assert.Equal(t, summed, p.Query(everyRow), "a summed hour does not read its minutes")
}

func TestAttributionGoesOnWithoutTheGrantsForHours(t *testing.T) {
	limited := engine.User{Name: "attribute", Password: "s3cret", Grants: []string{"GRANT SELECT ON *.*"}}
	server := teststack.StartClickHouse(t, "", limited)
	p := teststack.Open(t, teststack.Unmigrated(t).KafkaSettings, server.Settings).Migrate(2)
	s := playOverAnHoursEnd(p)
	sumAs := func(user clients.Credentials) *observer.ObservedLogs {
		settings := p.ClickHouseSettings
		settings.Credentials = user
		db, err := store.Open(settings)
		require.NoError(t, err)
		defer db.Close()
		core, logs := observer.New(zap.WarnLevel)
		attributor, err := attributionloop.New(attributionloop.DefaultConfig(), db, zap.New(core), nil)
		require.NoError(t, err)
		// By then the first hour has settled, and the second is not over.
		for range 2 {
			require.NoError(t, attributor.SumHours(t.Context(), s.At(-time.Hour), s.At(20*time.Minute), func() bool { return true }))
		}
		return logs
	}
	warnings := sumAs(clients.Credentials{User: limited.Name, Password: limited.Password}).All()
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].ContextMap()["error"], "GRANT INSERT ON "+p.Store.Database()+".link_user_hours")
	requireUsersAddUp(t, p)

	assert.Empty(t, sumAs(server.Settings.Credentials).All())
	assert.Equal(t, 1, p.SumHours(), "the second hour was left")
}
