package top

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
)

// Write draws the table.
func (t Ranking) Write(w io.Writer) error {
	noun, peak := "links", "PEAK"
	if t.segments {
		noun, peak = "segments", "LINK PEAK"
	}
	if len(t.Rows) == 0 {
		_, err := fmt.Fprintf(w, "No %s match from %s. %s\n", noun, t.Range, t.whyEmpty())
		return err
	}
	severalFabrics := slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Fabric != t.Rows[0].Fabric })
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
	if err := terminal.Table(w, table); err != nil || t.Unmeasured == 0 {
		return err
	}
	_, err := fmt.Fprintf(w, "\nNot measured in this range: %d of the topology's %s. \"ibscope health\" says which are down or silent.\n",
		t.Unmeasured, terminal.Count(t.Directions, "link direction"))
	return err
}

func (t Ranking) whyEmpty() string {
	if t.newest.Unix() <= 0 {
		return `No link has any data yet; "ibscope doctor" says why.`
	}
	return fmt.Sprintf("The newest data is from %s UTC.", t.newest.UTC().Format(timerange.MinuteLayout))
}

func (r Row) cells(span time.Duration) []string {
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
	// Links of one switch are read together, so their times differ by more only if one was out.
	const usualCover = 0.98
	if r.LinkSeconds < usualCover*float64(r.Links)*r.Seconds {
		notes = append(notes, "a link was down or unmeasured for part of the time; the capacity is the mean")
	}
	if r.Retrained {
		notes = append(notes, "its rate changed; the capacity is the mean of its last minute or hour")
	}
	return []string{
		r.Fabric, describe.Port(r.SrcName, r.SrcGUID, r.SrcPort), describe.Port(r.DstName, r.DstGUID, r.DstPort),
		utilization, rate, capacity, peak, strings.Join(notes, "; "),
	}
}
