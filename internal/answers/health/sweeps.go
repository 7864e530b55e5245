package health

import (
	"cmp"
	"context"
	_ "embed"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/sweeps.sql
var sweepsSQL string

type sweepCoverage struct {
	Fabric        string `ch:"fabric"`
	Unanswered    uint32 `ch:"unanswered"`
	ManagerUnseen bool   `ch:"manager_unseen"`
	Reason        string `ch:"reason"`
}

// sweepBlindSpots says what the watchers of the topology could not see.
func sweepBlindSpots(ctx context.Context, db *store.Store, fabric string) (spots []BlindSpot, err error) {
	fabrics, err := store.Select[sweepCoverage](ctx, db, sweepsSQL, store.Params{"fabric": fabric})
	for _, c := range fabrics {
		if c.Unanswered > 0 {
			spots = append(spots, BlindSpot{c.Fabric, "the far end of " + terminal.Count(int(c.Unanswered), "link") + ", which did not answer the last sweep"})
		}
		if c.ManagerUnseen {
			spots = append(spots, BlindSpot{c.Fabric, "the subnet manager (" + cmp.Or(c.Reason, "no recent sweep has asked it") + ")"})
		}
	}
	return spots, err
}
