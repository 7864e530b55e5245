package replay

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/row_summary.sql
var rowSummarySQL string

// RowSummary is how many raw rows a fabric has in a range.
type RowSummary struct {
	Rows       uint64 `ch:"rows"`
	LinkedRows uint64 `ch:"linked_rows"`
	fabric     string
	span       timerange.Range
}

// SummarizeRows counts them.
func SummarizeRows(ctx context.Context, db *store.Store, fabric string, span timerange.Range) (RowSummary, error) {
	// A row may end a little after its datagram arrived.
	span = timerange.Range{From: span.From, Until: span.Until.Add(15 * time.Second)}.Widened(time.Minute)
	rows, err := store.Select[RowSummary](ctx, db, rowSummarySQL, store.Params{"fabric": fabric, "from": span.From.Unix(), "until": span.Until.Unix()})
	if err != nil {
		return RowSummary{}, err
	}
	rows[0].fabric, rows[0].span = fabric, span
	return rows[0], nil
}

func (s RowSummary) String() string {
	text := fmt.Sprintf("Fabric %s has %s from %s, %d of them on links.", s.fabric, terminal.Count(s.Rows, "row"), s.span, s.LinkedRows)
	switch {
	case s.Rows == 0:
		return text + "\nA port needs two samples, both newer than any that are stored for it. Put an older capture in a --fabric of its own."
	case s.LinkedRows < s.Rows:
		return text + "\nThe view unmapped_ports says what the others need."
	}
	return text
}
