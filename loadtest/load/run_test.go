package load_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
)

func TestMain(m *testing.M) { teststack.Main(m) }

func TestCompareSeesALostPortAndADoubledRollup(t *testing.T) {
	p := teststack.New(t)
	p.StartWorker()
	made, err := load.New(load.Config{Ports: 1, Every: time.Second, Duration: 6 * time.Second})
	require.NoError(t, err)
	require.NoError(t, made.Prepare(t.Context(), p.Store, "f"))
	start := teststack.HoursAgo(1)
	p.Send("f", made.Begin(start), start.Add(made.Duration))
	p.AwaitStored()
	compare := func() []int {
		missingRows, wrongTotals, err := made.Compare(t.Context(), p.Store, "f")
		require.NoError(t, err)
		return []int{int(missingRows), wrongTotals}
	}
	assert.Equal(t, []int{0, 0}, compare())
	p.Query("DELETE FROM raw_samples WHERE guid = '0x020000fffe100000' AND port = 1")
	assert.Equal(t, []int{5, 1}, compare())
	p.Query("INSERT INTO rollup_hours SELECT * FROM rollup_hours WHERE src_guid = '0x020000fffe100000' AND src_port = 2")
	assert.Equal(t, []int{5, 2}, compare())
}
