package ui

import (
	"context"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/top"
)

func (s *server) layout(ctx context.Context, q question) (*Layout, error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return nil, err
	}
	return d.layout, nil
}

// usageRow is a segment's direction, or with no Dst, the busiest of a switch's links to hosts.
type usageRow struct {
	Src         string   `json:"src_guid"`
	Dst         string   `json:"dst_guid"`
	Utilization *float64 `json:"utilization"`
}

func (s *server) usage(ctx context.Context, q question) ([]usageRow, error) {
	rows := []usageRow{}
	if err := s.checkFabric(ctx, q); err != nil {
		return nil, err
	}
	segments, err := top.Query{Range: q.minute(), Fabric: q.fabric, Segments: true}.Rows(ctx, s.store)
	if err != nil {
		return nil, err
	}
	for _, segment := range segments {
		rows = append(rows, usageRow{segment.SrcGUID, segment.DstGUID, segment.Utilization})
	}
	hostLinks, err := top.Query{Range: q.minute(), Fabric: q.fabric, Kind: string(topology.HostLink)}.Rows(ctx, s.store)
	seen := map[string]bool{}
	// The busiest links come first, so a switch's first is the one to show.
	for _, link := range hostLinks {
		atSwitch := link.SrcGUID
		if link.SrcTier == 0 {
			atSwitch = link.DstGUID
		}
		if !seen[atSwitch] {
			seen[atSwitch] = true
			rows = append(rows, usageRow{Src: atSwitch, Utilization: link.Utilization})
		}
	}
	return rows, err
}
