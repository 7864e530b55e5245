// Package who answers who used a link, and what a job met on its links.
package who

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/users.sql
	usersSQL string
	//go:embed queries/minutes.sql
	minutesSQL string
)

// What can be wrong with a question.
var (
	ErrNoCable = errors.New(`no cable is there; "ibscope path" shows the links between two hosts`)
	ErrNoRun   = errors.New("no run of job")
)

// User is a job's, a user's or a host pair's part of some links. Fields that it is not grouped by are empty.
type User struct {
	FromHost string `ch:"from_host" json:"from_host"`
	ToHost   string `ch:"to_host" json:"to_host"`
	Job      string `ch:"job" json:"job"`
	User     string `ch:"user" json:"user"`
	Method   string `ch:"method" json:"method"`
	// Small marks the users that were too small to keep apart, taken together.
	Small   bool    `ch:"small" json:"small"`
	Bytes   uint64  `ch:"bytes" json:"bytes"`
	Bps     float64 `ch:"bps_minutes" json:"bps"`
	Samples uint64  `ch:"samples" json:"samples"`
	Share   float64 `json:"share"`
	// SamplingError is the 95% margin, as a share of Bytes. It is nil without samples.
	SamplingError *float64 `json:"sampling_error"`
}

// Direction is the users of the links from one place to another.
type Direction struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Links int    `json:"links"`
	// Minutes is how many of the range's are measured and attributed. The figures cover those.
	Minutes     uint64   `json:"minutes"`
	Bytes       uint64   `json:"bytes"`
	Bps         float64  `json:"bps"`
	Utilization *float64 `json:"utilization"`
	Jobs        []User   `json:"jobs"`
	Users       []User   `json:"users"`
	Pairs       []User   `json:"pairs"`
}

// Links is the users of some links: first of what the near end sends, then of what it receives.
type Links struct {
	Fabric string `json:"fabric"`
	timerange.Range
	Directions []Direction `json:"directions"`
	// Limit is the most lines of each table that Write shows.
	Limit int `json:"-"`
}

// OfLinks asks about the links between two places. A far place with no nodes stands for any.
func OfLinks(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, near, far topology.Place, span timerange.Range) (Links, error) {
	var ends [2][]topology.Port
	for _, pair := range snapshot.Fabric.Between(near, far) {
		ends[0], ends[1] = append(ends[0], pair[0]), append(ends[1], pair[1])
	}
	if ends[0] == nil {
		return Links{}, ErrNoCable
	}
	answer := Links{Fabric: snapshot.FabricName, Range: span.Widened(time.Minute)}
	for i, senders := range ends {
		direction := Direction{From: describeEnd(snapshot.Fabric, senders), To: describeEnd(snapshot.Fabric, ends[1-i]), Links: len(senders)}
		params := store.Params{"fabric": answer.Fabric, "from": answer.From.Unix(), "until": answer.Until.Unix(), "ports": store.PortSet(senders)}
		if err := direction.fill(ctx, db, params); err != nil {
			return Links{}, err
		}
		answer.Directions = append(answer.Directions, direction)
	}
	return answer, nil
}

func describeEnd(fabric *topology.Fabric, ports []topology.Port) string {
	first := fabric.Node(ports[0].Node)
	switch {
	case len(ports) == 1:
		return describe.Port(first.Name, first.GUID.String(), ports[0].Number)
	case !slices.ContainsFunc(ports, func(p topology.Port) bool { return p.Node != first.GUID }):
		return describe.Port(first.Name, first.GUID.String(), 0)
	case !slices.ContainsFunc(ports, func(p topology.Port) bool { return fabric.Node(p.Node).HostOrGUID() != first.Host }):
		return first.Host
	}
	return "its neighbours"
}

type coverage struct {
	Minutes         uint64 `ch:"minutes"`
	CapacityMinutes uint64 `ch:"capacity_minutes"`
	Rated           bool   `ch:"rated"`
}

func (d *Direction) fill(ctx context.Context, db *store.Store, params store.Params) error {
	rows, err := store.Select[User](ctx, db, usersSQL, params)
	if err != nil {
		return err
	}
	covered, err := store.Select[coverage](ctx, db, minutesSQL, params)
	if err != nil {
		return err
	}
	d.Minutes = covered[0].Minutes
	minutes := float64(max(1, d.Minutes))
	for i := range rows {
		rows[i].Bps /= minutes
		d.Bytes, d.Bps = d.Bytes+rows[i].Bytes, d.Bps+rows[i].Bps
	}
	if covered[0].Rated && covered[0].CapacityMinutes > 0 {
		d.Utilization = new(d.Bps * minutes / float64(covered[0].CapacityMinutes))
	}
	d.Jobs = d.group(rows, func(u User) User { return User{Job: u.Job, User: u.User} })
	d.Users = d.group(rows, func(u User) User { return User{User: u.User} })
	d.Pairs = d.group(rows, func(u User) User { return User{FromHost: u.FromHost, ToHost: u.ToHost, Job: u.Job, User: u.User} })
	return nil
}

// group never adds up rows of different methods, so that no estimate hides in a measurement.
func (d *Direction) group(rows []User, keep func(User) User) []User {
	groups, places := []User{}, map[User]int{}
	for _, row := range rows {
		key := keep(row)
		key.Method, key.Small = row.Method, row.Small
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, key)
		}
		g := &groups[places[key]]
		g.Bytes, g.Bps, g.Samples = g.Bytes+row.Bytes, g.Bps+row.Bps, g.Samples+row.Samples
	}
	for i := range groups {
		g := &groups[i]
		if g.Share = float64(g.Bytes) / float64(d.Bytes); g.Samples > 0 {
			g.SamplingError = new(1.96 / math.Sqrt(float64(g.Samples)))
		}
	}
	slices.SortFunc(groups, func(a, b User) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Job+a.FromHost+a.ToHost+a.Method, b.Job+b.FromHost+b.ToHost+b.Method))
	})
	return groups
}
