package load_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/load"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func TestMain(m *testing.M) { teststack.Main(m) }

// storedLoad is a run that began at a time, of which all that was sent for so long is stored.
func storedLoad(t *testing.T, start time.Time, sentFor time.Duration) (*teststack.Pipeline, *load.Load, *simulator.Simulator) {
	t.Helper()
	p := teststack.New(t)
	p.StartWorker()
	made, err := load.New(load.Config{Ports: 1, Every: time.Second, Duration: 6 * time.Second})
	require.NoError(t, err)
	require.NoError(t, made.Prepare(t.Context(), p.Store, "f"))
	source := made.Begin(start)
	p.Send("f", source, start.Add(sentFor))
	p.AwaitStored()
	return p, made, source
}

func TestARateIsHeldOnlyIfAllIsStoredOnceAndTheLagDoesNotGrow(t *testing.T) {
	start := teststack.HoursAgo(1)
	p, made, _ := storedLoad(t, start, 6*time.Second)
	verdict := func(lagGrowth float64) string {
		result := load.Result{Fabric: "f", LagGrowth: lagGrowth}
		require.NoError(t, made.Judge(t.Context(), p.Store, &result))
		var text strings.Builder
		require.NoError(t, result.Write(&text))
		words, _, _ := strings.Cut(text.String(), " 0 samples a second")
		return fmt.Sprintf("%s: %t, %d missing, %d wrong", words, result.Held, result.MissingRows, result.WrongTotals)
	}
	assert.Equal(t, "HELD: true, 0 missing, 0 wrong", verdict(1))
	assert.Equal(t, "DID NOT HOLD: false, 0 missing, 0 wrong", verdict(1.1))

	const port = "guid = '0x020000fffe100000' AND port = 1"
	restore := falsify(p, "port_samples", fmt.Sprintf("SELECT * FROM honest WHERE NOT (%s AND time >= %d)", port, start.Unix()+5))
	assert.Equal(t, "DID NOT HOLD: false, 1 missing, 0 wrong", verdict(0), "a row with no bytes")
	restore()
	falsify(p, "port_samples", "SELECT * FROM honest WHERE NOT ("+port+")")
	assert.Equal(t, "DID NOT HOLD: false, 5 missing, 1 wrong", verdict(0))
}

// falsify puts a query in the place of a view or a table, which it reads under the name honest.
func falsify(p *teststack.Pipeline, view, query string) (restore func()) {
	p.Query("RENAME TABLE " + view + " TO honest")
	p.Query("CREATE VIEW " + view + " AS " + query)
	return func() {
		p.Query("DROP VIEW " + view)
		p.Query("RENAME TABLE honest TO " + view)
	}
}

func TestAWrongMinuteOrHourIsNotHeld(t *testing.T) {
	// The traffic spans two hours, between which the two ends of a link divide its bytes differently.
	p, made, _ := storedLoad(t, teststack.HoursAgo(1).Add(-3*time.Second), 6*time.Second)
	wrongTotals := func() int {
		result := load.Result{Fabric: "f"}
		require.NoError(t, made.Judge(t.Context(), p.Store, &result))
		require.Equal(t, result.WrongTotals == 0, result.Held)
		return result.WrongTotals
	}
	require.Zero(t, wrongTotals())
	const link = "src_guid = '0x020000fffe100000' AND src_port = 2"
	for _, view := range []string{"link_usage", "link_usage_hourly"} {
		for _, query := range []string{"SELECT * FROM honest WHERE NOT (%s)", "SELECT * REPLACE (bytes + (%s) AS bytes) FROM honest"} {
			restore := falsify(p, view, fmt.Sprintf(query, link))
			assert.Equal(t, 1, wrongTotals(), "%s as %s", view, query)
			restore()
		}
	}
	p.Query("INSERT INTO rollup_minutes SELECT * FROM rollup_minutes WHERE " + link)
	assert.Positive(t, wrongTotals(), "doubled minutes")
}

func TestTheVerdictWaitsForLastRowsThatCarryNoBytes(t *testing.T) {
	// A run that ends an hour from now leaves the verdict all the patience that it needs.
	start := time.Now().Add(time.Hour).Truncate(time.Second)
	p, made, source := storedLoad(t, start, 5*time.Second)
	missing, wrong, err := made.Compare(t.Context(), p.Store, "f")
	require.NoError(t, err)
	require.Equal(t, []int{made.Ports, 0}, []int{int(missing), wrong})

	// A verdict that does not wait comes with its first look, after three seconds.
	waiting, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	result := load.Result{Fabric: "f"}
	require.Error(t, made.Judge(waiting, p.Store, &result))
	require.Error(t, waiting.Err())

	p.Send("f", source, start.Add(made.Duration))
	p.AwaitStored()
	require.NoError(t, made.Judge(t.Context(), p.Store, &result))
	assert.True(t, result.Held)
}
