package ui

import (
	"context"
	"errors"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/answers/who"
)

type linkRow struct {
	SrcGUID     string   `json:"src_guid"`
	SrcPort     uint8    `json:"src_port"`
	SrcName     string   `json:"src_name"`
	DstGUID     string   `json:"dst_guid"`
	DstPort     uint8    `json:"dst_port"`
	DstName     string   `json:"dst_name"`
	CapacityBps *uint64  `json:"capacity_bps"`
	Utilization *float64 `json:"utilization"`
}

type linksAnswer struct {
	// Links has each link twice: from the near end, then back.
	Links   []linkRow    `json:"links"`
	History []top.Minute `json:"history"`
	Users   who.Links    `json:"users"`
}

// links is about those between the switches near and far, or without far, about all of near's.
func (s *server) links(ctx context.Context, q question) (a linksAnswer, err error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return a, err
	}
	var far topology.Place
	near, err := d.Fabric.FindPlace(q.Get("near"))
	if err == nil && q.Get("far") != "" {
		far, err = d.Fabric.FindPlace(q.Get("far"))
	}
	ends := d.Fabric.Between(near, far)
	if err != nil || len(ends) == 0 {
		return a, mistake{errors.Join(err, who.ErrNoCable)}
	}
	var ports []topology.Port
	for _, pair := range ends {
		ports = append(ports, pair[0], pair[1])
	}
	measured, err := top.Query{Range: q.minute(), Fabric: q.fabric, Ports: ports}.ByPort(ctx, s.store)
	if err != nil {
		return a, err
	}
	for i, src := range ports {
		dst, row := ports[i^1], measured[src]
		a.Links = append(a.Links, linkRow{
			src.Node.String(), src.Number, d.Fabric.Node(src.Node).Name, dst.Node.String(), dst.Number, d.Fabric.Node(dst.Node).Name, row.CapacityBps, row.Utilization,
		})
	}
	if a.History, err = top.History(ctx, s.store, q.fabric, near.Nodes, ports, q.at); err == nil {
		a.Users, err = who.OfLinks(ctx, s.store, d.Snapshot, near, far, q.lastMinutes(usersSpan))
	}
	return a, err
}
