package who

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ibscope/ibscope/sink/store"
)

// User is a job's, a user's or a host pair's part of some links. Fields that it is not grouped by are empty.
type User struct {
	FromHost string `ch:"from_host" json:"from_host"`
	ToHost   string `ch:"to_host" json:"to_host"`
	Job      string `ch:"job" json:"job"`
	Cluster  string `ch:"cluster" json:"cluster"`
	User     string `ch:"user" json:"user"`
	Method   string `ch:"method" json:"method"`
	// Small marks the users that were too small to keep apart, taken together.
	Small   bool    `ch:"small" json:"small"`
	Bytes   uint64  `ch:"bytes" json:"bytes"`
	Bps     float64 `json:"bps"`
	Samples uint64  `ch:"samples" json:"samples"`
	Share   float64 `json:"share"`
	// SamplingError is the 95% margin, as a share of Bytes. It is nil without samples.
	SamplingError *float64 `json:"sampling_error"`
	// Margin is how far the true share may be from Share, nine times in ten, and MarginBytes is the same for Bytes.
	// They are nil for unexplained bytes, and if any of the bytes were stored without a margin.
	Margin      *float64 `json:"margin"`
	MarginBytes *uint64  `ch:"margin_bytes" json:"margin_bytes"`
}

// pairRow is a host pair's part, with what it adds to the margins of its job and of the job's owner.
type pairRow struct {
	User
	JobMarginBytes   *uint64 `ch:"job_margin_bytes"`
	OwnerMarginBytes *uint64 `ch:"owner_margin_bytes"`
}

// findUsers must come after findMinutes.
func (d *Direction) findUsers(ctx context.Context, db *store.Store, params store.Params) error {
	// A minute that has been attributed since then is not in d.Seconds, so its bytes must not count.
	params["last"] = d.lastMinuteS
	rows, err := store.Select[pairRow](ctx, db, usersSQL, params)
	if err != nil {
		return err
	}
	for i := range rows {
		rows[i].Bps = float64(rows[i].Bytes) * 8 / d.Seconds
		d.Bytes, d.Bps = d.Bytes+rows[i].Bytes, d.Bps+rows[i].Bps
	}
	d.Jobs = d.group(rows, func(r pairRow) (User, *uint64) {
		return User{Job: r.Job, Cluster: r.Cluster, User: r.User.User}, r.JobMarginBytes
	})
	d.Users = d.group(rows, func(r pairRow) (User, *uint64) { return User{User: r.User.User}, r.OwnerMarginBytes })
	d.Pairs = d.group(rows, func(r pairRow) (User, *uint64) {
		return User{FromHost: r.FromHost, ToHost: r.ToHost, Job: r.Job, Cluster: r.Cluster, User: r.User.User}, r.MarginBytes
	})
	return nil
}

// group never adds up rows of different methods, so that no estimate hides in a measurement.
// place gives a row's group, and what the row adds to that group's margin.
func (d *Direction) group(rows []pairRow, place func(pairRow) (User, *uint64)) []User {
	groups, places := []User{}, map[User]int{}
	for _, row := range rows {
		key, marginBytes := place(row)
		key.Method, key.Small = row.Method, row.Small
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, key)
			groups[places[key]].MarginBytes = new(uint64)
		}
		g := &groups[places[key]]
		g.Bytes, g.Bps, g.Samples = g.Bytes+row.Bytes, g.Bps+row.Bps, g.Samples+row.Samples
		g.MarginBytes = addMargins(g.MarginBytes, marginBytes)
	}
	for i := range groups {
		g := &groups[i]
		g.Margin = marginOfShare(g.MarginBytes, d.Bytes)
		g.Share = float64(g.Bytes) / float64(d.Bytes)
		if g.Samples > 0 {
			g.SamplingError = new(1.96 / math.Sqrt(float64(g.Samples)))
		}
	}
	slices.SortFunc(groups, func(a, b User) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Job+a.FromHost+a.ToHost+a.Method, b.Job+b.FromHost+b.ToHost+b.Method),
			cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.User, b.User))
	})
	return groups
}
