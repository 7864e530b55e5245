package load

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/newest.sql
var newestSQL string

const (
	rowsWatchedPerSecond, mostPortsWatched = 16, 160
	// lookEvery is added, at worst, to every latency. Looking more often would be a load of its own.
	lookEvery = 300 * time.Millisecond
)

type newestRow struct {
	GUID     string `ch:"guid"`
	NewestMs int64  `ch:"newest_ms"`
}

// latencies returns, in order of arrival, how long each row of a few ports took from its sample to a
// query's answer. It ends when all rows before until are there, or when ctx does.
func (l *Load) latencies(ctx context.Context, db *store.Store, fabric string, until time.Time) (latencies []time.Duration, err error) {
	switches := slices.DeleteFunc(slices.Clone(l.fabric.Nodes), func(n topology.Node) bool { return n.Kind != topology.Switch })
	seenMs, everyMs := map[string]int64{}, l.Every.Milliseconds()
	// Slow polls give few rows for each port, so more ports are watched.
	watched := min(max(rowsWatchedPerSecond, int(rowsWatchedPerSecond*l.Every.Seconds())), mostPortsWatched)
	for i := range watched {
		seenMs[switches[i*len(switches)/watched].GUID.String()] = l.start.UnixMilli() + everyMs/2
	}
	for len(seenMs) > 0 && timing.Sleep(ctx, lookEvery) {
		rows, err := store.Select[newestRow](ctx, db, newestSQL,
			store.Params{"fabric": fabric, "guids": slices.Collect(maps.Keys(seenMs)), "after_ms": slices.Min(slices.Collect(maps.Values(seenMs)))})
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
		for _, row := range rows {
			for ms := row.NewestMs; ms > seenMs[row.GUID]+everyMs/2; ms -= everyMs {
				latencies = append(latencies, time.Since(time.UnixMilli(ms)))
			}
			seenMs[row.GUID] = max(seenMs[row.GUID], row.NewestMs)
			if row.NewestMs > until.UnixMilli()-3*everyMs/2 {
				delete(seenMs, row.GUID)
			}
		}
	}
	return latencies, nil
}

// lagGrowth is how many seconds the median of the last quarter is above that of the first.
func lagGrowth(latencies []time.Duration) float64 {
	quarter := len(latencies) / 4
	return quantile(latencies[len(latencies)-quarter:], 0.5) - quantile(latencies[:quarter], 0.5)
}

func quantile(values []time.Duration, share float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)-1)+0.5)].Seconds()
}
