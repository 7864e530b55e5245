package health

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/episodes.sql
	episodesSQL string
	//go:embed queries/rounds.sql
	roundsSQL string
)

// notRecorded is the kind of finding_history's rows for a time in which no loop ran.
const notRecorded = "not_recorded"

// Episode is a row of finding_history: a finding from its opening to its closing, as it was at its worst.
type Episode struct {
	Finding
	ID     string    `ch:"episode" json:"episode"`
	Opened time.Time `ch:"opened" json:"opened"`
	// Closed is nil if no round has seen it end.
	Closed *time.Time `ch:"closed" json:"closed"`
	// Seconds runs until it closed, or else until the last round.
	Seconds float64 `json:"seconds"`
	Returns uint32  `ch:"returns" json:"returns"`
}

// Overlaps reports whether the episode was open at any time in a range.
func (e Episode) Overlaps(span timerange.Range) bool {
	return e.Opened.Before(span.Until) && (e.Closed == nil || e.Closed.After(span.From))
}

// When words its times. The loop may have stopped, so an open one is only known to have lasted until the last round.
func (e Episode) When() string {
	length := time.Duration(e.Seconds * float64(time.Second))
	span := timerange.Range{From: e.Opened, Until: e.Opened.Add(length)}
	if e.Closed == nil {
		return fmt.Sprintf("%s, %s, and not closed by then", span, terminal.Age(length))
	}
	return fmt.Sprintf("%s, %s", span, terminal.Age(length))
}

// WriteEpisodes adds a table with a line for each.
func WriteEpisodes(page *terminal.Page, title string, episodes []Episode, limit int) {
	var rows [][]string
	for _, e := range episodes {
		severity := e.Severity
		if e.Muted {
			severity += ", muted"
		}
		rows = append(rows, []string{e.Kind, severity, e.Where(), e.When(), e.Evidence})
	}
	page.Table([]string{title, "SEVERITY", "WHERE", "WHEN", "EVIDENCE"}, rows, limit)
}

// Gap is a time for which a fabric's findings are unknown.
type Gap struct {
	Fabric string `json:"fabric"`
	timerange.Range
}

// Record is what the findings loop kept of a range.
type Record struct {
	// Episodes are in a report's order: worst first, with the muted ones last.
	Episodes    []Episode `json:"episodes"`
	NotRecorded []Gap     `json:"not_recorded"`
}

// Findings returns each episode's.
func (r Record) Findings() (findings []Finding) {
	for _, e := range r.Episodes {
		findings = append(findings, e.Finding)
	}
	return findings
}

// Past asks about a range. An empty Fabric stands for all.
type Past struct {
	Fabric string
	timerange.Range
	// Nodes, unless it is empty, leaves out what names none of these GUIDs and is not about a whole fabric.
	Nodes []string
}

func (q Past) params() store.Params {
	fabricKinds := []string{notRecorded}
	for _, kind := range schema.FindingKinds() {
		if kind.About == schema.AboutFabric {
			fabricKinds = append(fabricKinds, kind.Name)
		}
	}
	return store.Params{
		"fabric": q.Fabric, "from_ms": q.From.UnixMilli(), "until_ms": q.Until.UnixMilli(),
		"nodes": append([]string{}, q.Nodes...), "fabric_kinds": fabricKinds,
	}
}

// rounds is the times of the first and the last round that are kept, or nil if there is none.
type rounds struct {
	First *time.Time `ch:"first"`
	Last  *time.Time `ch:"last"`
}

// Record reads the episodes that overlap the range, and works out what part of it was not recorded.
func (q Past) Record(ctx context.Context, db *store.Store) (Record, error) {
	known, err := knownSince(ctx, db, q.Fabric)
	if err != nil {
		return Record{}, err
	}
	rows, err := store.Select[Episode](ctx, db, episodesSQL, q.params())
	if err != nil {
		return Record{}, err
	}
	kept, err := store.Select[rounds](ctx, db, roundsSQL, nil)
	if err != nil {
		return Record{}, err
	}
	return newRecord(q.Range, rows, kept[0], known), nil
}

// Findings gives those that were open in a short range. It gives none unless the range was recorded, and the reader may see that:
// an episode stays open through a gap, whatever happened in it.
func (q Past) Findings(ctx context.Context, db *store.Store) (findings []Finding, isRecorded bool, err error) {
	record, err := q.Record(ctx, db)
	if store.IsAccessDenied(err) || len(record.NotRecorded) > 0 {
		return nil, false, nil
	}
	return record.Findings(), err == nil, err
}

// newRecord tells finding_history's gaps from its episodes. It adds the gaps that have no row there:
// the time before the first round, and that before a fabric's first snapshot.
func newRecord(span timerange.Range, rows []Episode, kept rounds, knownSince map[string]time.Time) Record {
	r, gaps := Record{Episodes: []Episode{}, NotRecorded: []Gap{}}, map[string][]timerange.Range{}
	for _, e := range rows {
		end := span.Until
		switch {
		case e.Closed != nil:
			end = *e.Closed
		case e.Kind != notRecorded && kept.Last != nil:
			end = *kept.Last
		}
		if e.Kind == notRecorded {
			gaps[e.Fabric] = append(gaps[e.Fabric], timerange.Range{From: e.Opened, Until: end})
			continue
		}
		e.Since, e.Seconds = new(e.Opened), max(0, end.Sub(e.Opened).Seconds())
		r.Episodes = append(r.Episodes, e)
	}
	for _, fabric := range slices.Sorted(maps.Keys(knownSince)) {
		firstRound := span.Until
		if kept.First != nil {
			firstRound = *kept.First
		}
		before := []timerange.Range{{From: span.From, Until: firstRound}, {From: span.From, Until: knownSince[fabric]}}
		for _, gap := range span.CoveredBy(append(gaps[fabric], before...)) {
			r.NotRecorded = append(r.NotRecorded, Gap{fabric, gap})
		}
	}
	return r
}
