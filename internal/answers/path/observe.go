package path

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/rate_since.sql
var rateSinceSQL string

const unknown = "unknown"

func (h Hop) src() topology.Port { return topology.Port{Node: h.SrcGUID, Number: h.SrcPort} }

func (h Hop) ends() []topology.Port {
	return []topology.Port{h.src(), {Node: h.DstGUID, Number: h.DstPort}}
}

func (p *Path) amend(edit func(*Hop)) {
	for _, hops := range [][]Hop{p.Hops, p.Links} {
		for i := range hops {
			edit(&hops[i])
		}
	}
	p.conclude()
}

func (p *Path) usage(ctx context.Context, db *store.Store, fabric string, span timerange.Range) (map[topology.Port]top.Row, error) {
	var ports []topology.Port
	for _, h := range p.Links {
		ports = append(ports, h.src())
	}
	return top.Query{Range: span, Fabric: fabric, Ports: ports}.ByPort(ctx, db)
}

func (p *Path) observeDuring(ctx context.Context, db *store.Store, fabric string, span timerange.Range) error {
	ports, err := health.PortsDuring(ctx, db, fabric, span)
	if err != nil {
		return err
	}
	findings, isRecorded, err := health.Past{Fabric: fabric, Range: span}.Findings(ctx, db)
	if err != nil {
		return err
	}
	status := newStatus(ports, findings)
	p.avoid(status.stateOf)
	if !isRecorded {
		p.notes = append(p.notes, "Findings were not recorded at that time, so the health of links that were up is unknown.")
	}
	usage, err := p.usage(ctx, db, fabric, span)
	p.amend(func(h *Hop) {
		status.judge(h)
		if !isRecorded {
			h.Health = worse(h.Health, unknown)
		}
		if measured := usage[h.src()]; !h.isOut() {
			h.Utilization, h.CapacityBps = measured.Utilization, cmp.Or(measured.CapacityBps, h.CapacityBps)
		}
	})
	return err
}

func (p *Path) observeNow(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, now time.Time) error {
	status, err := readStatus(ctx, db, snapshot.FabricName)
	if err != nil {
		return err
	}
	p.avoid(status.stateOf)
	span := timerange.Range{From: now.Add(-time.Minute), Until: now}.Widened(time.Minute)
	usage, err := p.usage(ctx, db, snapshot.FabricName, span)
	if err != nil {
		return err
	}
	usageLately := sync.OnceValues(func() (map[topology.Port]top.Row, error) {
		return p.usage(ctx, db, snapshot.FabricName, timerange.Range{From: span.From.Add(-counters.DefaultSettings().MaxGap), Until: span.Until})
	})
	observed := map[topology.Port]Hop{}
	for _, h := range p.Links {
		status.judge(&h)
		measured, rateSince := usage[h.src()], snapshot.ValidFrom
		if read, found := status.polledRate(h); found {
			h.CapacityBps, rateSince = read.SpeedBps, *read.Since
		} else if claimed, isLower := status.lowerRateByAgent(h); isLower {
			p.notes = append(p.notes, fmt.Sprintf("An agent says that %s runs at only %s. The figures take the snapshot's rate.",
				nameLinks([]Hop{h}), terminal.SI(float64(claimed), "b/s")))
		}
		h.CapacityBps = cmp.Or(h.CapacityBps, measured.CapacityBps)
		retrained := measured.Retrained
		if !retrained && rateSince.After(span.From) {
			// An interval in which a link retrains is stored with one rate. If it is the span's first, only earlier rows show the change.
			lately, err := usageLately()
			if err != nil {
				return err
			}
			retrained = lately[h.src()].Retrained
		}
		switch {
		case h.isOut() || measured.Utilization == nil:
		case !retrained && measured.CapacityBps != nil && isSameRate(*measured.CapacityBps, *h.CapacityBps):
			h.Utilization = measured.Utilization
		default:
			// What the link carried at its former rate says nothing of how full it is at this one.
			from := slices.MaxFunc([]time.Time{rateSince, span.From}, time.Time.Compare)
			if h.Utilization, err = utilizationSince(ctx, db, snapshot.FabricName, h, from); err != nil {
				return err
			}
		}
		observed[h.src()] = h
	}
	p.amend(func(h *Hop) { *h = observed[h.src()] })
	return nil
}

// isSameRate allows for rounding, and for agents that give FDR's data rate rounded.
func isSameRate(a, b uint64) bool { return float64(min(a, b)) >= 0.98*float64(max(a, b)) }

// utilizationSince returns nil if no whole interval has been measured since.
func utilizationSince(ctx context.Context, db *store.Store, fabric string, h Hop, from time.Time) (*float64, error) {
	type rate struct {
		Bps *float64 `ch:"bps"`
	}
	rows, err := store.Select[rate](ctx, db, rateSinceSQL, store.Params{
		"fabric": fabric, "guid": h.SrcGUID.String(), "port": h.SrcPort, "ends": store.PortSet(h.ends()), "from_ms": from.UnixMilli(),
	})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return new(*rows[0].Bps / float64(*h.CapacityBps)), nil
}
