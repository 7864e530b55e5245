package trace

import (
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/health"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/present.sql
var presentSQL string

const unknown = "unknown"

type presentUsage struct {
	GUID        string   `ch:"src_guid"`
	Port        uint8    `ch:"src_port"`
	CapacityBps *uint64  `ch:"capacity_bps"`
	Utilization *float64 `ch:"utilization"`
}

type portStatus struct {
	GUID string  `ch:"guid"`
	Port uint8   `ch:"port"`
	MTU  *uint16 `ch:"mtu"`
}

// Observe adds each link's utilization in the last two minutes, its MTU and its findings.
func (p *Path) Observe(ctx context.Context, db *store.Store, fabric string) error {
	params := store.Params{"fabric": fabric, "at": time.Now().Unix()}
	usages, err := store.Select[presentUsage](ctx, db, presentSQL, params)
	if err != nil {
		return err
	}
	statuses, err := store.Select[portStatus](ctx, db, "SELECT guid, port, mtu FROM port_status WHERE fabric = @fabric AND watch = 'watched'", params)
	if err != nil {
		return err
	}
	report, err := health.Examine(ctx, db, fabric)
	if err != nil {
		return err
	}
	usage, watched := map[topology.Port]presentUsage{}, map[topology.Port]*portStatus{}
	for _, u := range usages {
		usage[store.PortOf(u.GUID, u.Port)] = u
	}
	for i, s := range statuses {
		watched[store.PortOf(s.GUID, s.Port)] = &statuses[i]
	}
	for _, hops := range [][]Hop{p.Hops, p.Links} {
		for i := range hops {
			h := &hops[i]
			src, dst := topology.Port{Node: h.SrcGUID, Number: h.SrcPort}, topology.Port{Node: h.DstGUID, Number: h.DstPort}
			if h.Utilization = usage[src].Utilization; usage[src].CapacityBps != nil {
				h.CapacityBps = usage[src].CapacityBps
			}
			for _, status := range []*portStatus{watched[src], watched[dst]} {
				if status != nil && status.MTU != nil {
					h.MTU = status.MTU
				}
			}
			if watched[src] != nil && watched[dst] != nil {
				h.Health = "ok"
			}
			h.addFindings(report.Findings, src, dst)
		}
	}
	p.conclude()
	return nil
}

// severities are in rising order.
var severities = []string{"ok", "info", unknown, "warning", "critical"}

func worse(a, b string) string {
	return severities[max(slices.Index(severities, a), slices.Index(severities, b))]
}

func (h *Hop) addFindings(findings []health.Finding, ends ...topology.Port) {
	for _, f := range findings {
		if slices.ContainsFunc(ends, f.IsAbout) {
			h.Health, h.Findings = worse(h.Health, f.Severity), append(h.Findings, f.Kind)
		}
	}
}
