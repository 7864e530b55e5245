package ui

import (
	"context"

	"github.com/ibscope/ibscope/internal/answers/top"
)

func (s *server) layout(ctx context.Context, q question) (*Layout, error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return nil, err
	}
	return d.layout, nil
}

// usageRow is a segment's direction, or with no Dst, both directions of a switch's links to hosts.
type usageRow struct {
	Src string `json:"src_guid"`
	Dst string `json:"dst_guid"`
	// Utilization is of a segment's links together, and of the busiest link to a host.
	Utilization            *float64 `json:"utilization"`
	BusiestLinkUtilization *float64 `json:"busiest_link_utilization"`
	// WaitShare is that of the link that waited most.
	WaitShare *float64 `json:"wait_share"`
	// These count the link directions that have the figure. If the layout has more, a worse one may be among the rest.
	WithUtilization uint64 `json:"directions_with_utilization"`
	WithWaits       uint64 `json:"directions_with_waits"`
}

func (s *server) usage(ctx context.Context, q question) ([]usageRow, error) {
	if err := s.checkFabric(ctx, q); err != nil {
		return nil, err
	}
	segments, err := top.Query{Range: q.minute(), Fabric: q.fabric, Segments: true}.Rows(ctx, s.store)
	if err != nil {
		return nil, err
	}
	worstLinks, err := top.WorstLinks(ctx, s.store, q.fabric, q.at)
	if err != nil {
		return nil, err
	}
	bySegment, toHosts := map[[2]string]top.Worst{}, []usageRow{}
	for _, worst := range worstLinks {
		if worst.DstGUID == "" {
			toHosts = append(toHosts, newUsageRow(worst.SrcGUID, "", worst.Utilization, worst))
		} else {
			bySegment[[2]string{worst.SrcGUID, worst.DstGUID}] = worst
		}
	}
	rows := make([]usageRow, 0, len(worstLinks))
	for _, segment := range segments {
		src, dst := segment.SrcGUID, segment.DstGUID
		rows = append(rows, newUsageRow(src, dst, segment.Utilization, bySegment[[2]string{src, dst}]))
	}
	return append(rows, toHosts...), nil
}

func newUsageRow(src, dst string, utilization *float64, worst top.Worst) usageRow {
	return usageRow{
		Src: src, Dst: dst, Utilization: utilization, BusiestLinkUtilization: worst.Utilization, WaitShare: worst.WaitShare,
		WithUtilization: worst.WithUtilization, WithWaits: worst.WithWaits,
	}
}
