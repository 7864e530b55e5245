// Package report answers questions, and writes the answers for people and for programs.
package report

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/top_links.sql
	topLinksSQL string
	//go:embed queries/top_segments.sql
	topSegmentsSQL string
	//go:embed queries/newest_minute.sql
	newestMinuteSQL string
)

// TopQuery asks for the busiest links or segments. Empty filters let everything through.
type TopQuery struct {
	Range    Range
	Segments bool
	Limit    int
	Fabric   string
	Kind     string
	// Name is a part of either end's name, or its GUID.
	Name string
}

// TopRow is one direction of a link or a segment. A nil figure is unknown.
type TopRow struct {
	Fabric          string   `ch:"fabric" json:"fabric"`
	SrcGUID         string   `ch:"src_guid" json:"src_guid"`
	SrcPort         uint8    `ch:"src_port" json:"src_port,omitempty"`
	SrcName         string   `ch:"src_name" json:"src_name"`
	DstGUID         string   `ch:"dst_guid" json:"dst_guid"`
	DstPort         uint8    `ch:"dst_port" json:"dst_port,omitempty"`
	DstName         string   `ch:"dst_name" json:"dst_name"`
	Links           uint64   `ch:"links" json:"links"`
	Bytes           *uint64  `ch:"bytes" json:"bytes"`
	Seconds         float64  `ch:"seconds" json:"seconds"`
	CapacityBps     *uint64  `ch:"capacity_bps" json:"capacity_bps"`
	Utilization     *float64 `ch:"utilization" json:"utilization"`
	PeakUtilization *float64 `ch:"peak_utilization" json:"peak_utilization"`
	OverCapacity    bool     `ch:"over_capacity" json:"over_capacity"`
}

// Top is the answer to a TopQuery.
type Top struct {
	// Range is the one asked for, widened to whole minutes or hours.
	Range
	Rows     []TopRow `json:"rows"`
	segments bool
	// newest is the last minute with any data. It is looked up only if Rows is empty.
	newest time.Time
}

// Run asks the database.
func (q TopQuery) Run(ctx context.Context, db *store.Store) (Top, error) {
	retention, err := db.Retention(ctx)
	if err != nil {
		return Top{}, err
	}
	query, period, suffix := topLinksSQL, time.Minute, ""
	if q.Segments {
		query = topSegmentsSQL
	}
	if q.Range.needsHours(retention) {
		period, suffix = time.Hour, "_hourly"
	}
	top := Top{Range: q.Range.Widened(period), segments: q.Segments}
	top.Rows, err = store.Select[TopRow](ctx, db, strings.Replace(query, "{period}", suffix, 1), store.Params{
		"from": top.From.Unix(), "until": top.Until.Unix(), "fabric": q.Fabric, "kind": q.Kind, "name": q.Name, "limit": q.Limit,
	})
	if err == nil && len(top.Rows) == 0 {
		top.newest, err = store.Value[time.Time](ctx, db, newestMinuteSQL, nil)
	}
	return top, err
}

// Write draws the table.
func (t Top) Write(w io.Writer) error {
	noun, peak := "links", "PEAK"
	if t.segments {
		noun, peak = "segments", "LINK PEAK"
	}
	if len(t.Rows) == 0 {
		_, err := fmt.Fprintf(w, "No %s match from %s. %s\n", noun, t.Range, t.whyEmpty())
		return err
	}
	severalFabrics := slices.ContainsFunc(t.Rows, func(r TopRow) bool { return r.Fabric != t.Rows[0].Fabric })
	table := [][]string{{"FABRIC", "FROM", "TO", "UTILIZATION", "RATE", "CAPACITY", peak, ""}}
	for _, row := range t.Rows {
		table = append(table, row.cells(t.Until.Sub(t.From)))
	}
	for i := range table {
		if !severalFabrics {
			table[i] = table[i][1:]
		}
	}
	if _, err := fmt.Fprintf(w, "Busiest %s, %s\n\n", noun, t.Range); err != nil {
		return err
	}
	return terminal.Table(w, table)
}

func (t Top) whyEmpty() string {
	if t.newest.Unix() <= 0 {
		return `No link has any data yet; "ibscope doctor" says why.`
	}
	return fmt.Sprintf("The newest data is from %s UTC.", t.newest.UTC().Format(minuteLayout))
}

func (r TopRow) cells(span time.Duration) []string {
	const unknown = "unknown"
	utilization, rate, capacity, peak := unknown, unknown, unknown, unknown
	if r.Utilization != nil && r.PeakUtilization != nil {
		utilization = fmt.Sprintf("%s %5.1f%%", terminal.Bar(*r.Utilization), 100**r.Utilization)
		peak = fmt.Sprintf("%.0f%%", 100**r.PeakUtilization)
	}
	if r.Bytes != nil {
		rate = terminal.SI(float64(*r.Bytes)*8/r.Seconds, "b/s")
	}
	if r.CapacityBps != nil {
		capacity = terminal.SI(float64(*r.CapacityBps), "b/s")
	}
	if r.Links > 1 {
		capacity += fmt.Sprintf(" (%d links)", r.Links)
	}
	var notes []string
	if r.OverCapacity {
		notes = append(notes, "above capacity: see doctor")
	}
	if r.Bytes != nil && r.Seconds < span.Seconds()/2 {
		notes = append(notes, "measured for "+terminal.Age(time.Duration(r.Seconds*float64(time.Second))))
	}
	return []string{
		r.Fabric, PortName(r.SrcName, r.SrcGUID, r.SrcPort), PortName(r.DstName, r.DstGUID, r.DstPort),
		utilization, rate, capacity, peak, strings.Join(notes, "; "),
	}
}

// PortName names a port, or a node if port is 0. A name that many nodes share gives way to the GUID.
func PortName(name, guid string, port uint8) string {
	if topology.IsFactoryName(name) {
		name = guid
	}
	if port == 0 {
		return name
	}
	return fmt.Sprintf("%s [%d]", name, port)
}
