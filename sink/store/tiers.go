package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// WholeMinute is the least that counts as a fully measured minute. Sources are compared to within a second too.
const WholeMinute = 59 * time.Second

// SummarizeTiers replaces a fabric's rows of tier_usage for some minutes, given by their starts.
// It leaves unknown how many links were not measured.
func (s *Store) SummarizeTiers(ctx context.Context, fabric string, startsS []int64) error {
	return s.SummarizeTiersUnder(ctx, &topology.Snapshot{FabricName: fabric, Fabric: &topology.Fabric{}}, startsS)
}

// SummarizeTiersUnder is SummarizeTiers for minutes in which a stored snapshot held. It counts the links that were not measured.
func (s *Store) SummarizeTiersUnder(ctx context.Context, snapshot *topology.Snapshot, startsS []int64) error {
	cabling, routes, cabled, present := snapshot.Fabric, []string{}, []int64{}, []int64{}
	for _, link := range cabling.Links {
		for _, ends := range link.Directions() {
			route := fmt.Sprintf("%s %d %d", link.Kind, cabling.Node(ends[0].Node).Tier, cabling.Node(ends[1].Node).Tier)
			if !slices.Contains(routes, route) {
				routes, cabled, present = append(routes, route), append(cabled, 0), append(present, 0)
			}
			i := slices.Index(routes, route)
			cabled[i]++
			if !link.IsMissing() {
				present[i]++
			}
		}
	}
	params := Params{
		"fabric": snapshot.FabricName, "starts": startsS, "from": slices.Min(startsS), "last": slices.Max(startsS),
		"routes": routes, "cabled": cabled, "present": present, "snapshot": snapshot.ID, "whole_ms": WholeMinute.Milliseconds(),
	}
	return s.onShard(ctx, home, func(server *Store) error {
		return server.insertBySQL(ctx, server.onOwn("tier_minutes", sql("summarize_tiers")), params, server.latestRowsSettings())
	})
}
