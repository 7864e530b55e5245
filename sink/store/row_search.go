package store

import (
	"context"

	"github.com/ibscope/ibscope/schema"
)

// RowSearch finds how far a partition's stored rows reach, without its plans. Each table holds the rows of
// the messages up to some offset, so the search in a table ends at the first row that it lacks.
type RowSearch struct {
	ledger Ledger
	after  uint64
	// compact says that the user may read node_polls, so that batches may have gone there.
	compact bool
	ended   map[string]bool
}

// coarser names the tables that need no search once another has shown a row. They were written later,
// and cannot tell the messages of one minute or hour apart. They serve where the finer rows have expired.
var coarser = map[string][]string{
	"node_polls": {"rollup_minutes", "rollup_hours"}, "raw_samples": {"rollup_minutes", "rollup_hours"}, "rollup_minutes": {"rollup_hours"},
}

// SearchAfter starts a search for the rows of the batches after the one with that number, whose plans had at most that version.
func (l Ledger) SearchAfter(number uint64, version uint32) *RowSearch {
	return &RowSearch{ledger: l, after: number, compact: version >= CompactPlanVersion, ended: map[string]bool{}}
}

// Finds reports whether any table shows the next message's rows.
func (s *RowSearch) Finds(ctx context.Context, rows *schema.Rows) (found bool, err error) {
	pieces := newInsertion(Batch{s.ledger, Plan{Position: Position{Number: s.after + 1}}, rows}).pieces
	if s.compact {
		polls := newInsertion(Batch{s.ledger, Plan{Version: CompactPlanVersion}, &schema.Rows{Samples: rows.Samples}})
		pieces = append(polls.pieces, pieces...)
	}
	for _, p := range pieces {
		if s.ended[p.table] {
			continue
		}
		matches, err := selectOnShard[count](ctx, s.ledger.store, s.ledger.partition, p.table, sql(p.firstRowSQL), p.firstRow)
		if err != nil {
			return false, err
		}
		if matches[0].N == 0 {
			s.ended[p.table] = true
			continue
		}
		found = true
		for _, table := range coarser[p.table] {
			s.ended[table] = true
		}
	}
	return found, nil
}

// IsOver reports whether no later message can have a row in any table. It stays false while a table has had nothing to look for.
func (s *RowSearch) IsOver() bool {
	const releasedTables = 5
	if s.compact {
		return len(s.ended) == releasedTables+1
	}
	return len(s.ended) == releasedTables
}
