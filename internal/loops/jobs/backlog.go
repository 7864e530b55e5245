package jobs

import (
	"context"
	_ "embed"
	"time"

	"github.com/ibscope/ibscope/sink/store"
)

// longestCatchUp keeps the first question light on Slurm's database.
const longestCatchUp = 24 * time.Hour

//go:embed queries/backlog.sql
var backlogQuery string

// backlog says how far behind the stored jobs of each cluster are. One that is further behind than longestCatchUp is absent.
type backlog map[string]time.Duration

func readBacklog(ctx context.Context, s *store.Store) (backlog, error) {
	type row struct {
		Cluster string `ch:"cluster_name"`
		Seconds int64  `ch:"seconds"`
	}
	rows, err := store.Select[row](ctx, s, backlogQuery, nil)
	b := backlog{}
	for _, r := range rows {
		if behind := time.Duration(r.Seconds) * time.Second; behind < longestCatchUp {
			b[r.Cluster] = behind
		}
	}
	return b, err
}

// of returns how far back to ask for the jobs of these clusters. With none, nothing is known to be stored.
func (b backlog) of(clusters map[string]bool) (back time.Duration) {
	if len(clusters) == 0 {
		return longestCatchUp
	}
	for cluster := range clusters {
		behind, stored := b[cluster]
		if !stored {
			return longestCatchUp
		}
		back = max(back, behind)
	}
	return back
}

// guess returns how far back to ask for the jobs of whichever stored cluster sacct turns out to list.
func (b backlog) guess() time.Duration {
	all := map[string]bool{}
	for cluster := range b {
		all[cluster] = true
	}
	return b.of(all)
}
