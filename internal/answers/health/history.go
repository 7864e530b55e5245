package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// History is what was wrong in a range.
type History struct {
	// Status is the worst severity that is not muted. It is unknown, and not ok, if any of the range was not recorded.
	Status string `json:"status"`
	timerange.Range
	Record
	Repairs   []Repair  `json:"repairs"`
	Locations Locations `json:"locations"`
	// Limit is the most episodes, and the most repairs, that Write shows.
	Limit int `json:"-"`
}

// Recall asks about one fabric, or about all if the name is empty. It cuts the range off at now.
func Recall(ctx context.Context, db *store.Store, fabric string, span timerange.Range, now time.Time) (h History, err error) {
	if !span.From.Before(now) {
		return h, errors.New("--since lies in the future; a time with no zone is UTC")
	}
	if span.Until.After(now) {
		span.Until = now
	}
	h.Range = timerange.Range{From: span.From.UTC(), Until: span.Until.UTC()}
	past := Past{Fabric: fabric, Range: h.Range}
	if h.Record, err = past.Record(ctx, db); err == nil {
		h.Repairs, err = past.Repairs(ctx, db)
	}
	if store.IsAccessDenied(err) {
		return h, fmt.Errorf("the history cannot be read until you GRANT SELECT ON %s.*: %w", db.Database(), err)
	}
	if err != nil {
		return h, err
	}
	if h.Status = statusOf(h.Findings()); h.Status == "ok" && len(h.NotRecorded) > 0 {
		h.Status = "unknown"
	}
	h.Locations, err = locate(ctx, db, h.Findings())
	return h, err
}

// ExitStatus returns the status as a monitoring check gives it.
func (h History) ExitStatus() int { return exitStatusOf(h.Status) }

// gapsByFabric returns the fabrics that have gaps, in order, and the gaps of each.
func (h History) gapsByFabric() (fabrics []string, gaps map[string][]timerange.Range) {
	gaps = map[string][]timerange.Range{}
	for _, gap := range h.NotRecorded {
		fabrics, gaps[gap.Fabric] = append(fabrics, gap.Fabric), append(gaps[gap.Fabric], gap.Range)
	}
	return slices.Compact(fabrics), gaps
}

// unrecordedTime adds up the time in which any fabric was not recorded.
func (h History) unrecordedTime() (total time.Duration) {
	var all []timerange.Range
	for _, gap := range h.NotRecorded {
		all = append(all, gap.Range)
	}
	for _, part := range h.CoveredBy(all) {
		total += part.Until.Sub(part.From)
	}
	return total
}

// Write gives a summary, what was not recorded, a paragraph for each episode, and the repairs.
func (h History) Write(w io.Writer) error {
	var page terminal.Page
	findings, unrecorded := h.Findings(), ""
	if len(h.NotRecorded) > 0 {
		unrecorded = "; " + terminal.Age(h.unrecordedTime()) + " of that not recorded"
	}
	page.Line("%s: %s from %s%s%s", strings.ToUpper(h.Status), tally(findings), h.Range, unrecorded, namingWorst(findings))
	fabrics, gaps := h.gapsByFabric()
	for _, fabric := range fabrics {
		page.Line("Not recorded in fabric %s: %s.", fabric, describe.Ranges(gaps[fabric]))
	}
	if len(fabrics) > 0 {
		page.Line(`What came and went then is unknown. "ibscope findings" and "ibscope up" record findings while they run.`)
	}
	severalFabrics := spanFabrics(findings)
	for _, e := range h.Episodes[:min(len(h.Episodes), h.Limit)] {
		e.writeHeading(&page, h.Locations, severalFabrics)
		page.Line(indent+"%s.%s", e.When(), e.remarks())
	}
	writeLeftOut(&page, len(h.Episodes)-h.Limit)
	WriteRepairs(&page, h.Repairs, h.Limit)
	page.Line("")
	page.Line(`Only what was measured can be a finding. "ibscope health" ends with what is not seen now.`)
	return page.Flush(w)
}

func (e Episode) remarks() (text string) {
	if e.Returns > 0 {
		text += " It went and came back " + terminal.Count(e.Returns, "time") + "."
	}
	if e.Muted {
		text += " It was muted all the time."
	}
	return text
}
