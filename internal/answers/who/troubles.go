package who

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/job_errors.sql
	jobErrorsSQL string
	//go:embed queries/job_states.sql
	jobStatesSQL string
)

// Trouble is something that was wrong on one of a job's links while it ran.
type Trouble struct {
	// Kind is down, degraded, waits or errors.
	Kind     string  `json:"kind"`
	Link     JobLink `json:"link"`
	Evidence string  `json:"evidence"`
	// Range is the stretch of the job's running time in which it was seen.
	timerange.Range
}

type portErrors struct {
	GUID     string `ch:"guid"`
	Port     uint8  `ch:"port"`
	Counter  string `ch:"counter"`
	Increase uint64 `ch:"increase"`
}

// worstState is the worst that a port reported in a range.
type worstState struct {
	GUID      string `ch:"guid"`
	Port      uint8  `ch:"port"`
	WasDown   bool   `ch:"was_down"`
	Narrowest uint16 `ch:"narrowest"`
	Slowest   uint16 `ch:"slowest"`
	Widths    uint16 `ch:"widths"`
	Speeds    uint16 `ch:"speeds"`
}

func findTroubles(ctx context.Context, db *store.Store, fabric *topology.Fabric, links []JobLink, params store.Params) ([]Trouble, error) {
	stateRows, err := store.Select[worstState](ctx, db, jobStatesSQL, params)
	if err != nil {
		return nil, err
	}
	states, fastest := map[topology.Port]worstState{}, map[[2]topology.GUID]uint64{}
	for _, state := range stateRows {
		states[store.PortOf(state.GUID, state.Port)] = state
	}
	for _, link := range fabric.Links {
		segment := [2]topology.GUID{link.A.Node, link.B.Node}
		fastest[segment] = max(fastest[segment], link.Rate.CapacityBps())
	}
	troubles, byEnd := []Trouble{}, map[topology.Port]JobLink{}
	for _, l := range links {
		if _, seen := byEnd[l.src]; !seen {
			byEnd[l.src], byEnd[l.dst] = l, l
			if states[l.src].WasDown || states[l.dst].WasDown || l.link.IsMissing() && l.usage.Bytes > 0 {
				troubles = append(troubles, Trouble{Kind: "down", Link: l, Evidence: "It was not active for some of the time"})
			}
			if evidence := degradation(l, states[l.src], states[l.dst], fastest[[2]topology.GUID{l.link.A.Node, l.link.B.Node}]); evidence != "" {
				troubles = append(troubles, Trouble{Kind: "degraded", Link: l, Evidence: evidence})
			}
		}
		if l.usage.Congested {
			troubles = append(troubles, Trouble{Kind: "waits", Link: l, Evidence: "The sender waited for about " + terminal.Percent(l.WaitShare) + " of the time"})
		}
	}
	counted, err := store.Select[portErrors](ctx, db, jobErrorsSQL, params)
	for _, e := range counted {
		port := store.PortOf(e.GUID, e.Port)
		if l, onLink := byEnd[port]; onLink {
			troubles = append(troubles, Trouble{Kind: "errors", Link: l, Evidence: fmt.Sprintf("%s rose by %d at %s", e.Counter, e.Increase, describeEnd(fabric, []topology.Port{port}))})
		}
	}
	return troubles, err
}

// degradation compares a link with what both its ends have enabled, with its own past, and with its segment's fastest.
// A rate that was accepted is no trouble.
func degradation(l JobLink, a, b worstState, segmentBps uint64) string {
	link := l.link
	possible := topology.Rate{Lanes: schema.Widths(a.Widths & b.Widths).Widest(), Speed: schema.Speeds(a.Speeds & b.Speeds).Fastest()}
	ranAt := link.Rate.CapacityBps()
	// The snapshot is that at the job's end, when the link may have had its rate back.
	if slowest := l.usage.SlowestBps; slowest > 0 && float64(slowest) < 0.99*float64(ranAt) {
		ranAt = slowest
	}
	for _, end := range []worstState{a, b} {
		if bps := (topology.Rate{Lanes: schema.Widths(end.Narrowest).Widest(), Speed: schema.Speeds(end.Slowest).Fastest()}).CapacityBps(); bps > 0 && bps < ranAt {
			ranAt = bps
		}
	}
	if best := max(possible.CapacityBps(), link.Rate.CapacityBps(), link.FormerBps, segmentBps); ranAt > 0 && ranAt < best && !link.IsAcceptedAt(ranAt) {
		return fmt.Sprintf("It ran at %s, not %s", terminal.SI(float64(ranAt), "b/s"), terminal.SI(float64(best), "b/s"))
	}
	return ""
}
