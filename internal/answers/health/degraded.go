package health

import (
	"context"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/sink/store"
)

// SlowLinks returns a function that gives the rate at which a degraded link runs, muted or not, and 0 for any other link.
func SlowLinks(ctx context.Context, db *store.Store, fabric string) (func(topology.Link) uint64, error) {
	findings, err := Findings(ctx, db, fabric)
	if err != nil {
		return nil, err
	}
	ports, err := Ports(ctx, db, fabric)
	if err != nil {
		return nil, err
	}
	degraded, reportedBps := map[topology.Port]bool{}, map[topology.Port]uint64{}
	for _, f := range findings {
		if f.Kind == "degraded" {
			degraded[store.PortOf(f.GUID, f.Port)] = true
		}
	}
	for _, port := range ports {
		if port.SpeedBps != nil {
			reportedBps[store.PortOf(port.GUID, port.Number)] = *port.SpeedBps
		}
	}
	// This is link_bps of the rule's facts: the lower of what the ends report, or else the snapshot's.
	return func(link topology.Link) uint64 {
		switch a, b := reportedBps[link.A.Port], reportedBps[link.B.Port]; {
		case !degraded[link.A.Port] && !degraded[link.B.Port]:
			return 0
		case a == 0 && b == 0:
			return link.Rate.CapacityBps()
		case a == 0 || b == 0:
			return a + b
		default:
			return min(a, b)
		}
	}, nil
}
