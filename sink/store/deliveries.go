package store

import (
	"context"
	"fmt"
	"time"
)

// NoticeDelivery is a row of notice_deliveries: how far a target of notices has come.
type NoticeDelivery struct {
	Target string `ch:"target"`
	Step   uint64 `ch:"step"`
	Owner  string `ch:"owner"`
	// Lease is for how long after the row was stored no other owner may deliver.
	Lease time.Duration `ch:"lease"`
	// The next notice is the first of Briefing. After those it is in Round or a later one, and Delivered of Round's are done.
	Briefing  []string `ch:"briefing"`
	Round     uint64   `ch:"round"`
	Delivered uint32   `ch:"delivered"`
	Failure   string   `ch:"failure"`
	Firing    []string `ch:"firing"`
	// Age is how long ago the row was stored, by ClickHouse's clock. It is only read.
	Age time.Duration `ch:"age"`
}

// LastNoticeDelivery returns a target's highest step, or the zero value if it has none.
func (s *Store) LastNoticeDelivery(ctx context.Context, target string) (NoticeDelivery, error) {
	rows, err := selectOnShard[NoticeDelivery](ctx, s, home, "notice_deliveries", sql("delivery"), Params{"target": target, "step": 0})
	if len(rows) == 0 {
		return NoticeDelivery{}, err
	}
	return rows[0], err
}

// ClaimNoticeDelivery stores a step, and reports false if another owner stored that step first.
func (s *Store) ClaimNoticeDelivery(ctx context.Context, d NoticeDelivery) (bool, error) {
	kept, err := claim[NoticeDelivery](ctx, s, home, "notice_deliveries", fmt.Sprint(d.Target, "/", d.Step), []column{
		cell("target", d.Target), cell("step", d.Step), cell("owner", d.Owner), cell("lease_ms", uint32(d.Lease.Milliseconds())),
		cell("briefing", d.Briefing), cell("round", d.Round), cell("delivered", d.Delivered), cell("failure", d.Failure), cell("firing", d.Firing),
	}, sql("delivery"), Params{"target": d.Target, "step": d.Step})
	return err == nil && kept[0].Owner == d.Owner, err
}
