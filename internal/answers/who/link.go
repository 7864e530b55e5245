// Package who answers who used a link, and what a job met on its links.
package who

import (
	"context"
	_ "embed"
	"errors"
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
	//go:embed queries/cables.sql
	cablesSQL string
)

// What can be wrong with a question.
var (
	ErrNoCable = errors.New(`no cable is there; "ibscope path" shows the links between two hosts`)
	ErrNoRun   = errors.New("no run of job")
)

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
	// Seconds is the measured time in those minutes, over which every rate is taken.
	Seconds float64 `json:"seconds"`
	// Unmeasured and Unattributed are the range's other minutes.
	Unmeasured   []timerange.Range `json:"unmeasured"`
	Unattributed []timerange.Range `json:"unattributed"`
	// Gaps are the links that were measured for less than Seconds. They add nothing for the rest of that time.
	Gaps []Gap `json:"gaps"`

	lastMinuteS int64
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
	answer := Links{Fabric: snapshot.FabricName, Range: span.Widened(time.Minute)}
	params := store.Params{"fabric": answer.Fabric, "from": answer.From.Unix(), "until": answer.Until.Unix()}
	ends, err := findEnds(ctx, db, snapshot.Fabric, near, far, params)
	if err != nil {
		return Links{}, err
	}
	for i, senders := range ends {
		receivers := ends[1-i]
		d := Direction{From: describeEnd(snapshot.Fabric, senders), To: describeEnd(snapshot.Fabric, receivers), Links: len(senders)}
		params["senders"], params["receivers"] = store.PortSet(senders), store.PortSet(receivers)
		if err := d.findMinutes(ctx, db, answer.Range, params); err != nil {
			return Links{}, err
		}
		if err := errors.Join(d.findGaps(ctx, db, snapshot.Fabric, senders, params), d.findUsers(ctx, db, params)); err != nil {
			return Links{}, err
		}
		answer.Directions = append(answer.Directions, d)
	}
	return answer, nil
}

type cable struct {
	SrcGUID string `ch:"src_guid"`
	SrcPort uint8  `ch:"src_port"`
	DstGUID string `ch:"dst_guid"`
	DstPort uint8  `ch:"dst_port"`
}

// findEnds returns the near ports and the far ports of the cables between two places, also of those that left within the range.
func findEnds(ctx context.Context, db *store.Store, fabric *topology.Fabric, near, far topology.Place, params store.Params) (ends [2][]topology.Port, err error) {
	var nodes []string
	for _, node := range near.Nodes {
		nodes = append(nodes, node.String())
	}
	params["nodes"] = nodes
	measured, err := store.Select[cable](ctx, db, cablesSQL, params)
	if err != nil {
		return ends, err
	}
	pairs := fabric.Between(near, far)
	for _, c := range measured {
		pair := [2]topology.Port{store.PortOf(c.SrcGUID, c.SrcPort), store.PortOf(c.DstGUID, c.DstPort)}
		if near.Has(pair[0]) && (far.Nodes == nil || far.Has(pair[1])) {
			pairs = append(pairs, pair)
		}
	}
	if pairs == nil {
		return ends, ErrNoCable
	}
	for _, pair := range pairs {
		for i, port := range pair {
			if !slices.Contains(ends[i], port) {
				ends[i] = append(ends[i], port)
			}
		}
	}
	return ends, nil
}

func describeEnd(fabric *topology.Fabric, ports []topology.Port) string {
	guid := ports[0].Node
	hostOf := func(p topology.Port) string {
		if node := fabric.Node(p.Node); node != nil {
			return node.HostOrGUID()
		}
		return p.Node.String()
	}
	switch host := hostOf(ports[0]); {
	case len(ports) == 1:
		return describe.Port(nameOf(fabric, guid), guid.String(), ports[0].Number)
	case !slices.ContainsFunc(ports, func(p topology.Port) bool { return p.Node != guid }):
		return describe.Port(nameOf(fabric, guid), guid.String(), 0)
	case !slices.ContainsFunc(ports, func(p topology.Port) bool { return hostOf(p) != host }):
		return host
	}
	return "its neighbours"
}
