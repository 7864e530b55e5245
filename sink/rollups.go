package sink

import (
	"context"
	"slices"

	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// addRollups adds a batch's samples to the pending rollups, and those to its rows if its plan says so.
func (p *partition) addRollups(d *delivery, rows *schema.Rows) {
	if !d.inPending {
		p.pending.Add(rows.Samples)
		d.inPending = true
	}
	if !d.plan.RollsUp {
		return
	}
	if d.plan.Version < store.CompactPlanVersion {
		p.pending.Fill(rows)
		return
	}
	// Hours are summed from their minutes later. Minutes that come too late to be kept are gone by then, so their hours are written here.
	// That limit is the start of a day, and each day has its own token, so a retry may have another limit.
	settlesFromS := p.settlesFromS.Load()
	rows.Minutes = p.pending.Minutes()
	if slices.ContainsFunc(rows.Minutes, func(minute schema.LinkUsage) bool { return minute.StartS < settlesFromS }) {
		p.pending.Fill(rows)
		rows.Hours = slices.DeleteFunc(rows.Hours, func(hour schema.LinkUsage) bool { return hour.StartS >= settlesFromS })
	}
}

// noteChanges tells the views and the settler which minutes were just added to.
func (w *Worker) noteChanges(ctx context.Context, stored ...*schema.Rows) error {
	if w.lacksGrants.Load() {
		return nil
	}
	var startsS []int64
	for _, rows := range stored {
		for i := range rows.Minutes {
			if startS := rows.Minutes[i].StartS; !slices.Contains(startsS, startS) {
				startsS = append(startsS, startS)
			}
		}
	}
	return w.store.NoteChanges(ctx, startsS)
}
