// Package top finds the busiest links and segments.
package top

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/links.sql
	linksSQL string
	//go:embed queries/segments.sql
	segmentsSQL string
	//go:embed queries/newest_minute.sql
	newestMinuteSQL string
)

// Query asks for the busiest links or segments. Empty filters let everything through.
type Query struct {
	Range    timerange.Range
	Segments bool
	Limit    int
	Fabric   string
	Kind     string
	// Name is a part of either end's name, or its GUID.
	Name string
}

// Row is one direction of a link or a segment. A nil figure is unknown.
type Row struct {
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

// Ranking is the answer to a Query.
type Ranking struct {
	// Range is the one asked for, widened to whole minutes or hours.
	timerange.Range
	Rows     []Row `json:"rows"`
	segments bool
	// newest is the last minute with any data. It is looked up only if Rows is empty.
	newest time.Time
}

// Run asks the database.
func (q Query) Run(ctx context.Context, db *store.Store) (Ranking, error) {
	retention, err := db.Retention(ctx)
	if err != nil {
		return Ranking{}, err
	}
	query, period, suffix := linksSQL, time.Minute, ""
	if q.Segments {
		query = segmentsSQL
	}
	if needsHours(q.Range, retention) {
		period, suffix = time.Hour, "_hourly"
	}
	top := Ranking{Range: q.Range.Widened(period), segments: q.Segments}
	top.Rows, err = store.Select[Row](ctx, db, strings.Replace(query, "{period}", suffix, 1), store.Params{
		"from": top.From.Unix(), "until": top.Until.Unix(), "fabric": q.Fabric, "kind": q.Kind, "name": q.Name, "limit": q.Limit,
	})
	if err == nil && len(top.Rows) == 0 {
		top.newest, err = store.Value[time.Time](ctx, db, newestMinuteSQL, nil)
	}
	return top, err
}

// needsHours reports whether a range is too long to answer by the minute, or older than minutes are kept.
func needsHours(r timerange.Range, retention store.Retention) bool {
	const longestByTheMinute, day = 6 * time.Hour, 24 * time.Hour
	expired := retention.MinuteDays > 0 && time.Since(r.From) > time.Duration(retention.MinuteDays)*day
	return expired || r.Until.Sub(r.From) > longestByTheMinute
}
