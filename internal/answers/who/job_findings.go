package who

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// periodScope is a job's links in one period.
type periodScope struct {
	timerange.Range
	health.Scope
}

func (f *fabricSurvey) addScope(fabric *topology.Fabric, links []JobLink, span timerange.Range) {
	var ports []topology.Port
	for _, link := range links {
		ports = append(ports, link.src, link.dst)
	}
	// A period ends on a whole minute, which for a running job is still to come.
	if now := time.Now().UTC(); span.Until.After(now) {
		span.Until = now
	}
	f.scopes = append(f.scopes, periodScope{span, health.NewScope(fabric, ports, nil)})
}

// addFindings reads the history once for all periods. A reader without the grant gets the rest of the answer.
func (f *fabricSurvey) addFindings(ctx context.Context) error {
	a := &f.answer
	a.Findings, a.FabricFindings, a.NotRecorded = []health.Episode{}, []health.Episode{}, []timerange.Range{}
	record, err := health.Past{Fabric: a.Fabric, Range: f.job.Range}.Record(ctx, f.db)
	a.HistoryDenied = store.IsAccessDenied(err)
	if a.HistoryDenied {
		record.NotRecorded = []health.Gap{{Range: f.job.Range}}
	} else if err != nil {
		return err
	}
	for _, e := range record.Episodes {
		switch {
		case slices.ContainsFunc(f.scopes, func(s periodScope) bool { return e.Overlaps(s.Range) && s.Has(e.Finding) }):
			a.Findings = append(a.Findings, e)
		case e.IsAboutFabric() && slices.ContainsFunc(f.scopes, func(s periodScope) bool { return e.Overlaps(s.Range) }):
			a.FabricFindings = append(a.FabricFindings, e)
		}
	}
	var gaps []timerange.Range
	for _, gap := range record.NotRecorded {
		gaps = append(gaps, gap.Range)
	}
	for _, scope := range f.scopes {
		a.NotRecorded = append(a.NotRecorded, scope.CoveredBy(gaps)...)
	}
	return nil
}

func (j Job) writeFindings(page *terminal.Page, f JobOnFabric) {
	health.WriteEpisodes(page, "FINDING", f.Findings, j.Limit)
	switch {
	case f.HistoryDenied:
		page.Line("The findings on its links are unknown: this user needs GRANT SELECT on finding_history and finding_rounds.")
	case len(f.NotRecorded) > 0:
		writeRanges(page, "Findings were not recorded", f.NotRecorded)
	case len(f.Findings) == 0:
		page.Line("No finding was open on those links while it ran.")
	}
	var ofFabric []string
	for _, e := range f.FabricFindings {
		ofFabric = append(ofFabric, fmt.Sprintf("%s (%s)", e.Kind, e.When()))
	}
	if ofFabric != nil {
		page.Line("Findings about the whole fabric: %s.", describe.SomeOf(ofFabric))
	}
}
