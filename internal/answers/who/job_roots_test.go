package who

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheShareWithWhichAJobSlowedAnotherHasItsMargin(t *testing.T) {
	// Two tasks of the job share the root with job 8. Job 9 waits behind it.
	minute := func(waitedMs uint16, shares, margins []uint16) rootMinute {
		return rootMinute{
			Root: Root{Cause: "incast"}, Shares: shares, Margins: margins, OwnLoads: []bool{true, false, true},
			WaitingJobs: []string{"9"}, WaitingUsers: []string{"ann"}, WaitingClusters: []string{""}, WaitingMs: []uint16{waitedMs}, OwnWaits: []bool{false},
		}
	}
	minutes := []rootMinute{
		minute(30_000, []uint16{500, 200, 300}, []uint16{30, 0, 10}),
		minute(10_000, []uint16{300, 600, 100}, []uint16{100, 500, 20}),
	}
	slowed := sumSlowedJobs(minutes)
	require.Len(t, slowed, 1)
	assert.InDelta(t, (30*0.8+10*0.4)/40, slowed[0].Share, 1e-9)
	require.NotNil(t, slowed[0].Margin)
	assert.InDelta(t, (30*0.04+10*0.12)/40, *slowed[0].Margin, 1e-9)

	withoutMargin := minute(1000, []uint16{500, 200, 300}, []uint16{30, 10, 0})
	text, err := json.Marshal(sumSlowedJobs([]rootMinute{minutes[0], withoutMargin, minutes[1]}))
	require.NoError(t, err)
	assert.Contains(t, string(text), `"margin":null`)
}
