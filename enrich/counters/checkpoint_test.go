package counters_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/schema"
)

func TestACheckpointWithFewerCountersOrMoreIsRead(t *testing.T) {
	const last = schema.ErrorCounter(schema.ErrorCounters - 1)
	observe := func(tracker *counters.Tracker, n int64) *counters.Batch {
		d, batch := steady(n).datagram(), &counters.Batch{}
		d.Counters[0].Errors[schema.SymbolErrorCounter], d.Counters[0].Errors[last] = uint64(100+n), uint64(500+2*n)
		tracker.Observe(d, batch)
		return batch
	}
	for name, c := range map[string]struct {
		edit func(*schema.Baseline)
		// A counter that the checkpoint lacks has no baseline, so its 502 must not count as new errors.
		rose map[schema.ErrorCounter]uint64
	}{
		"fewer": {
			func(b *schema.Baseline) {
				b.Errors, b.Traffic = b.Errors[:schema.StandardErrorCounters], b.Traffic[:counters.XmitWait]
			},
			map[schema.ErrorCounter]uint64{schema.SymbolErrorCounter: 1},
		},
		"more": {
			func(b *schema.Baseline) {
				b.Errors, b.Traffic, b.StuckErrors = slices.Concat(b.Errors, []uint64{7, 8, 9}), append(b.Traffic, 7), math.MaxUint32&^(1<<schema.ErrorCounters-1)
			},
			map[schema.ErrorCounter]uint64{schema.SymbolErrorCounter: 1, last: 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tracker := counters.NewTracker(counters.DefaultSettings())
			observe(tracker, 0)
			saved, err := tracker.Checkpoint()
			require.NoError(t, err)
			var state schema.TrackerState
			require.NoError(t, state.UnmarshalVT(saved))
			c.edit(state.Agents[0].Ports[0])
			saved, err = state.MarshalVT()
			require.NoError(t, err)

			tracker, err = counters.RestoreTracker(counters.DefaultSettings(), saved)
			require.NoError(t, err)
			batch, rose := observe(tracker, 1), map[schema.ErrorCounter]uint64{}
			require.Len(t, batch.Intervals, 1)
			assert.EqualValues(t, 20*second, batch.Intervals[0].Traffic[counters.TxBytes])
			for _, change := range batch.Errors {
				rose[change.Counter] = change.Increase
			}
			assert.Equal(t, c.rose, rose)
		})
	}
}
