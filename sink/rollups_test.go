package sink_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func TestABacklogThatIsOlderThanMinutesAreKeptStillGivesItsHours(t *testing.T) {
	t.Parallel()
	p := teststack.New(t)
	_, err := p.Store.Migrate(t.Context(), schema.Cluster{}, store.Retention{MinuteDays: 1})
	require.NoError(t, err)
	p.StartWorker()
	old := teststack.NewScenarioFrom(t, teststack.HoursAgo(5*24).Add(5*time.Minute), 20*time.Minute)
	p.Play("old", old)
	p.Play("new", teststack.NewScenario(t, 10*time.Minute))
	p.Query("OPTIMIZE TABLE rollup_minutes FINAL")
	p.Settle()

	assert.Equal(t, "new\told", p.Query("SELECT (SELECT DISTINCT fabric FROM link_usage), (SELECT DISTINCT fabric FROM rollup_hours)"))
	teststack.RequireSame(t, old.Truth(), teststack.Numbers[uint64](t, p.Query("SELECT src_guid, src_port, sum(bytes) FROM link_usage_hourly WHERE fabric = 'old' GROUP BY ALL")), "hours")
}
