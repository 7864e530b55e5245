package path

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

const unknown = "unknown"

func (h *Hop) ends() []topology.Port {
	return []topology.Port{{Node: h.SrcGUID, Number: h.SrcPort}, {Node: h.DstGUID, Number: h.DstPort}}
}

func (p *Path) amend(edit func(*Hop)) {
	for _, hops := range [][]Hop{p.Hops, p.Links} {
		for i := range hops {
			edit(&hops[i])
		}
	}
	p.conclude()
}

// Measure adds each link's utilization in some whole minutes.
func (p *Path) Measure(ctx context.Context, db *store.Store, fabric string, span timerange.Range) error {
	var ports []topology.Port
	for _, h := range p.Links {
		ports = append(ports, h.ends()[0])
	}
	usage, err := top.Query{Range: span, Fabric: fabric, Ports: ports}.ByPort(ctx, db)
	p.amend(func(h *Hop) {
		measured := usage[h.ends()[0]]
		h.Utilization, h.CapacityBps = measured.Utilization, cmp.Or(measured.CapacityBps, h.CapacityBps)
	})
	return err
}

// Observe adds each link's utilization in this minute and the last, its MTU and its findings.
func (p *Path) Observe(ctx context.Context, db *store.Store, fabric string) error {
	if err := p.Measure(ctx, db, fabric, timerange.Range{From: time.Now().Add(-time.Minute), Until: time.Now()}.Widened(time.Minute)); err != nil {
		return err
	}
	ports, err := health.Ports(ctx, db, fabric)
	if err != nil {
		return err
	}
	statuses := map[topology.Port]health.Port{}
	for _, port := range ports {
		statuses[store.PortOf(port.GUID, port.Number)] = port
	}
	found, err := health.Examine(ctx, db, fabric)
	p.amend(func(h *Hop) {
		h.Health = "ok"
		for _, end := range h.ends() {
			if status := statuses[end]; !status.Watched {
				h.Health = unknown
			} else {
				h.MTU = cmp.Or(status.MTU, h.MTU)
			}
		}
		for _, f := range found.Findings {
			if slices.ContainsFunc(h.ends(), f.IsAbout) {
				h.Health, h.Findings = worse(h.Health, f.Severity), append(h.Findings, f.Kind)
			}
		}
	})
	return err
}

// severities are in rising order.
var severities = []string{"ok", "info", unknown, "warning", "critical"}

func worse(a, b string) string {
	return severities[max(slices.Index(severities, a), slices.Index(severities, b))]
}
