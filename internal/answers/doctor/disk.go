package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/table_growth.sql
var tableGrowthSQL string

const (
	// warnDays is how far ahead a disk that is filling is reported.
	warnDays = 14
	// leastSpareBytes is for what no table's growth foretells: a merge, the broker's backlog, and other programs.
	leastSpareBytes = 1 << 30
	diskRemedy      = `Give the disk more room, or keep less with "ibscope migrate --keep-raw DAYS"; "ibscope prune --keep-raw DAYS" frees space at once`
)

// Disk is what the embedded stack says of its own.
type Disk struct {
	// SpareBytes is how much more it takes before the stack refuses new messages.
	SpareBytes int64
	// Obstacle says why rows cannot be stored, and what to do. It is empty if they can.
	Obstacle string
}

type tableGrowth struct {
	Bytes      float64 `ch:"bytes"`
	DailyBytes float64 `ch:"daily_bytes"`
	// keptDays is the most days' rows that it ever holds.
	keptDays float64
}

// ExamineDisk runs only the check of the embedded stack's disk.
func (p Patient) ExamineDisk(ctx context.Context) Report {
	e := &examination{Patient: p}
	e.checkDisk(ctx)
	return e.Report
}

func (e *examination) checkDisk(ctx context.Context) {
	const check = "disk"
	if e.Disk == nil {
		return
	}
	disk, err := e.Disk(ctx)
	if err != nil {
		e.note(check, Warning, "the disk was not checked: "+err.Error(), "")
		return
	}
	if disk.Obstacle != "" {
		e.note(check, Failure, "rows cannot be stored: "+disk.Obstacle, "")
		return
	}
	room := "the disk has room for " + humanize.IBytes(uint64(disk.SpareBytes))
	tables, err := e.readGrowth(ctx)
	if err != nil {
		e.note(check, Warning, room+", and how long that lasts is not known: "+err.Error(), "")
		return
	}
	for day := 1; day <= warnDays; day++ {
		if growthIn(tables, day) > float64(disk.SpareBytes) {
			e.note(check, Warning, fmt.Sprintf("%s, which the tables will fill within %s", room, terminal.Count(day, "day")), diskRemedy)
			return
		}
	}
	if disk.SpareBytes < leastSpareBytes {
		e.note(check, Warning, room+" only", diskRemedy)
		return
	}
	e.note(check, OK, fmt.Sprintf("%s, and the tables will grow by about %s in %d days", room, humanize.IBytes(uint64(growthIn(tables, warnDays))), warnDays), "")
}

// growthIn returns the bytes that the tables gain in so many days, if rows come as they did in the last.
// A table stops growing once it holds all that its retention keeps.
func growthIn(tables []tableGrowth, days int) (bytes float64) {
	for _, t := range tables {
		if t.DailyBytes > 0 {
			bytes += max(0, min(t.DailyBytes*float64(days), t.DailyBytes*t.keptDays-t.Bytes))
		}
	}
	return bytes
}

func (e *examination) readGrowth(ctx context.Context) ([]tableGrowth, error) {
	retentions, err := e.Store.TableRetentions(ctx)
	if err != nil {
		return nil, err
	}
	var tables []tableGrowth
	for _, table := range retentions {
		rows, err := store.Select[tableGrowth](ctx, e.Store, strings.ReplaceAll(tableGrowthSQL, "{table}", table.Name), store.Params{"table": table.Name})
		if err != nil {
			return nil, err
		}
		// Rows go a whole day at a time, so a table holds one day more than it promises.
		growth := rows[0]
		growth.keptDays = float64(table.Days() + 1)
		if table.Keeps == 0 {
			growth.keptDays = math.Inf(1)
		}
		tables = append(tables, growth)
	}
	return tables, nil
}
