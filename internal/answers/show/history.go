package show

import (
	"context"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// History is the subject's past, newest first, as far back as it is kept.
type History struct {
	// RecordedSince is nil if the findings loop has never run. NotRecorded are the gaps after it.
	RecordedSince *time.Time        `json:"recorded_since"`
	NotRecorded   []timerange.Range `json:"not_recorded"`
	// Findings has those that are still open too.
	Findings []health.Episode `json:"findings"`
	Repairs  []health.Repair  `json:"repairs"`
}

// stretch is a part of the fabric for a time.
type stretch struct {
	timerange.Range
	health.Scope
}

func (s stretch) holds(t time.Time) bool { return !t.Before(s.From) && !t.After(s.Until) }

// stretches returns where and when the subject was. A cable is not blamed for what others did in its ports.
func (a *Answer) stretches(fabric *topology.Fabric, whole []topology.GUID, always timerange.Range) (all []stretch) {
	if len(a.Stays) == 0 {
		return []stretch{{always, health.NewScope(fabric, a.ports(), whole)}}
	}
	for _, stay := range a.Stays {
		span := timerange.Range{From: stay.FirstSeen, Until: always.Until}
		if stay.Replaced != nil {
			span.Until = *stay.Replaced
		}
		all = append(all, stretch{span, health.NewScope(fabric, []topology.Port{store.PortOf(stay.GUID, stay.Port)}, nil)})
	}
	return all
}

func (a *Answer) addHistory(ctx context.Context, db *store.Store, fabric *topology.Fabric, whole []topology.GUID, now time.Time) error {
	past := health.Past{Fabric: a.Fabric, Range: timerange.Range{From: time.Unix(0, 0), Until: now}}
	stretches := a.stretches(fabric, whole, past.Range)
	for _, s := range stretches {
		past.Nodes = append(past.Nodes, s.Nodes()...)
	}
	record, err := past.Record(ctx, db)
	var repairs []health.Repair
	if err == nil {
		repairs, err = past.Repairs(ctx, db)
	}
	if store.IsAccessDenied(err) {
		return nil
	} else if err != nil {
		return err
	}
	h := History{NotRecorded: []timerange.Range{}}
	for _, gap := range record.NotRecorded {
		switch {
		case gap.From.After(past.From):
			h.NotRecorded = append(h.NotRecorded, gap.Range)
		case gap.Until.Before(now):
			h.RecordedSince = &gap.Until
		}
	}
	h.Findings = slices.DeleteFunc(record.Episodes, func(e health.Episode) bool {
		return !slices.ContainsFunc(stretches, func(s stretch) bool { return s.holds(e.Opened) && s.Has(e.Finding) })
	})
	slices.SortStableFunc(h.Findings, func(x, y health.Episode) int { return y.Opened.Compare(x.Opened) })
	h.Repairs = slices.DeleteFunc(repairs, func(r health.Repair) bool {
		return !slices.ContainsFunc(stretches, func(s stretch) bool {
			return s.holds(r.Time) && s.HasEither(store.PortOf(r.GUID, r.Port), store.PortOf(r.PeerGUID, r.PeerPort))
		})
	})
	a.History = &h
	return nil
}
