// Package top finds the busiest links and segments.
package top

import (
	"cmp"
	"context"
	_ "embed"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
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
	//go:embed queries/unmeasured.sql
	unmeasuredSQL string
)

// Query asks for the busiest links or segments. Empty filters let everything through.
type Query struct {
	Range    timerange.Range
	Segments bool
	// Limit is the most rows, or 0 for all.
	Limit  int
	Fabric string
	Kind   string
	// Name is a part of either end's name, or its GUID.
	Name string
	// Ports are the sending ports of the links. Segments ignores them.
	Ports []topology.Port
}

// Row is one direction of a link or a segment. A nil figure is unknown.
type Row struct {
	Fabric          string   `ch:"fabric" json:"fabric"`
	SrcGUID         string   `ch:"src_guid" json:"src_guid"`
	SrcPort         uint8    `ch:"src_port" json:"src_port,omitempty"`
	SrcName         string   `ch:"src_name" json:"src_name"`
	SrcTier         uint8    `ch:"src_tier" json:"-"`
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
	// LinkSeconds adds up the time for which each link was measured.
	LinkSeconds float64 `ch:"link_seconds" json:"link_seconds"`
	// Retrained marks a link that ran at more than one rate. Its capacity is that of its last row, and a segment's is the mean.
	Retrained bool `ch:"retrained" json:"retrained"`
}

// Coverage says what a Ranking could not see.
type Coverage struct {
	// Directions is how many link directions of the latest snapshots pass the filters.
	Directions uint64 `ch:"directions" json:"link_directions"`
	// Unmeasured is how many of those have no bytes in the range, because they were down, silent or not watched.
	Unmeasured uint64 `ch:"unmeasured" json:"unmeasured_link_directions"`
}

// Ranking is the answer to a Query.
type Ranking struct {
	// Range is the one asked for, widened to whole minutes or hours.
	timerange.Range
	Rows []Row `json:"rows"`
	Coverage
	segments bool
	// newest is the last minute with any data. It is looked up only if Rows is empty.
	newest time.Time
}

// Run ranks by the minute or, for a long or an old range, by the hour.
func (q Query) Run(ctx context.Context, db *store.Store) (Ranking, error) {
	retention, err := db.Retention(ctx)
	if err != nil {
		return Ranking{}, err
	}
	period := byMinute
	if needsHours(q.Range, retention) {
		period = byHour
	}
	ranking := Ranking{Range: q.Range.Widened(period.length), segments: q.Segments}
	ranking.Rows, err = q.rows(ctx, db, period)
	if err == nil {
		ranking.Coverage, err = q.coverage(ctx, db, period)
	}
	if err == nil && len(ranking.Rows) == 0 {
		ranking.newest, err = store.Value[time.Time](ctx, db, newestMinuteSQL, nil)
	}
	return ranking, err
}

// Rows ranks by the minute, whatever the range.
func (q Query) Rows(ctx context.Context, db *store.Store) ([]Row, error) {
	return q.rows(ctx, db, byMinute)
}

// ByPort is Rows by the port that sends. A port that was recabled within the range gives its busier link.
func (q Query) ByPort(ctx context.Context, db *store.Store) (map[topology.Port]Row, error) {
	rows, err := q.Rows(ctx, db)
	byPort := map[topology.Port]Row{}
	for _, row := range slices.Backward(rows) {
		byPort[store.PortOf(row.SrcGUID, row.SrcPort)] = row
	}
	return byPort, err
}

// period is a resolution, and the end of the names of the views that have it.
type period struct {
	length     time.Duration
	viewSuffix string
	// table is the end of the name of the rollup table.
	table string
}

var byMinute, byHour = period{time.Minute, "", "minutes"}, period{time.Hour, "_hourly", "hours"}

func (q Query) rows(ctx context.Context, db *store.Store, p period) ([]Row, error) {
	query, ports, span := linksSQL, "true", q.Range.Widened(p.length)
	if q.Segments {
		query = segmentsSQL
	}
	if len(q.Ports) > 0 {
		ports = "(src_guid, src_port) IN (@ports)"
	}
	return store.Select[Row](ctx, db, strings.NewReplacer("{period}", p.viewSuffix, "{ports}", ports).Replace(query), store.Params{
		"from": span.From.Unix(), "until": span.Until.Unix(), "fabric": q.Fabric, "kind": q.Kind, "name": q.Name,
		"ports": store.PortSet(q.Ports), "limit": cmp.Or(q.Limit, math.MaxInt32),
	})
}

func (q Query) coverage(ctx context.Context, db *store.Store, p period) (Coverage, error) {
	span, kind := q.Range.Widened(p.length), q.Kind
	if q.Segments {
		kind = string(topology.SwitchLink)
	}
	rows, err := store.Select[Coverage](ctx, db, strings.ReplaceAll(unmeasuredSQL, "{table}", p.table), store.Params{
		"from": span.From.Unix(), "until": span.Until.Unix(), "fabric": q.Fabric, "kind": kind, "name": q.Name,
	})
	if err != nil {
		return Coverage{}, err
	}
	return rows[0], nil
}

// needsHours reports whether a range is too long to answer by the minute, or older than minutes are kept.
func needsHours(r timerange.Range, retention store.Retention) bool {
	const longestByTheMinute, day = 6 * time.Hour, 24 * time.Hour
	expired := retention.MinuteDays > 0 && time.Since(r.From) > time.Duration(retention.MinuteDays)*day
	return expired || r.Until.Sub(r.From) > longestByTheMinute
}
