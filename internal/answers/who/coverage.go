package who

import (
	"context"
	_ "embed"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/minutes.sql
	minutesSQL string
	//go:embed queries/attributed_minutes.sql
	attributedMinutesSQL string
	//go:embed queries/link_seconds.sql
	linkSecondsSQL string
)

// Gap is a link direction that was down or not measured for some of the time that an answer covers.
type Gap struct {
	SrcGUID string `ch:"src_guid" json:"src_guid"`
	SrcPort uint8  `ch:"src_port" json:"src_port"`
	SrcName string `json:"src_name"`
	// Seconds is how long it was measured.
	Seconds float64 `ch:"seconds" json:"seconds"`
}

// shortestGap is the most seconds by which a link may be measured for less time than the others, and not be named.
const shortestGap = 1

type measuredMinute struct {
	Time         time.Time `ch:"time"`
	Bits         float64   `ch:"bits"`
	CapacityBits float64   `ch:"capacity_bits"`
	Rated        bool      `ch:"rated"`
}

type attributedMinute struct {
	Time time.Time `ch:"time"`
	// Seconds are those of the link that was measured longest. So a cable that is pulled in mid-minute,
	// and whose traffic moves to the others, is not taken to have kept its pace.
	Seconds float64 `ch:"seconds"`
}

// findMinutes sets the time that the direction's figures cover, and its utilization in that time.
func (d *Direction) findMinutes(ctx context.Context, db *store.Store, span timerange.Range, params store.Params) error {
	attributed, err := store.Select[attributedMinute](ctx, db, attributedMinutesSQL, params)
	if err != nil {
		return err
	}
	measured, err := store.Select[measuredMinute](ctx, db, minutesSQL, params)
	if err != nil {
		return err
	}
	isAttributed := map[int64]bool{}
	for _, minute := range attributed {
		isAttributed[minute.Time.Unix()] = true
		d.lastMinuteS = minute.Time.Unix()
		d.Minutes++
		d.Seconds += minute.Seconds
	}
	var bits, capacityBits float64
	var measuredAt, unattributedAt []time.Time
	allRated := true
	for _, minute := range measured {
		measuredAt = append(measuredAt, minute.Time)
		if !isAttributed[minute.Time.Unix()] {
			unattributedAt = append(unattributedAt, minute.Time)
			continue
		}
		bits, capacityBits = bits+minute.Bits, capacityBits+minute.CapacityBits
		allRated = allRated && minute.Rated
	}
	if allRated && capacityBits > 0 {
		d.Utilization = new(bits / capacityBits)
	}
	d.Unmeasured, d.Unattributed = without(span, measuredAt), stretches(unattributedAt)
	return nil
}

// findGaps must come after findMinutes.
func (d *Direction) findGaps(ctx context.Context, db *store.Store, fabric *topology.Fabric, senders []topology.Port, params store.Params) error {
	rows, err := store.Select[Gap](ctx, db, linkSecondsSQL, params)
	seconds := map[topology.Port]float64{}
	for _, row := range rows {
		seconds[store.PortOf(row.SrcGUID, row.SrcPort)] = row.Seconds
	}
	d.Gaps = []Gap{}
	for _, port := range senders {
		if d.Seconds-seconds[port] > shortestGap {
			d.Gaps = append(d.Gaps, Gap{port.Node.String(), port.Number, nameOf(fabric, port.Node), seconds[port]})
		}
	}
	return err
}

// nameOf returns nothing for a node that has left the fabric.
func nameOf(fabric *topology.Fabric, guid topology.GUID) string {
	if node := fabric.Node(guid); node != nil {
		return node.Name
	}
	return ""
}

// stretches joins minutes, given by their starts in order, into ranges.
func stretches(minutes []time.Time) []timerange.Range {
	ranges := []timerange.Range{}
	for _, minute := range minutes {
		ranges = extended(ranges, timerange.Range{From: minute.UTC(), Until: minute.UTC().Add(time.Minute)})
	}
	return ranges
}

// extended adds a range that starts no earlier than the others, and joins it to the last if they touch.
func extended(ranges []timerange.Range, next timerange.Range) []timerange.Range {
	last := len(ranges) - 1
	switch {
	case last < 0 || next.From.After(ranges[last].Until):
		return append(ranges, next)
	case next.Until.After(ranges[last].Until):
		ranges[last].Until = next.Until
	}
	return ranges
}

// without returns what is left of a span when some of its minutes, given in order, are taken out.
func without(span timerange.Range, minutes []time.Time) []timerange.Range {
	left := []timerange.Range{}
	for _, taken := range stretches(minutes) {
		if span.From.Before(taken.From) {
			left = append(left, timerange.Range{From: span.From, Until: taken.From})
		}
		span.From = taken.Until
	}
	if span.From.Before(span.Until) {
		left = append(left, span)
	}
	return left
}
