package ui

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/path"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/fabrics.sql
	fabricsSQL string
	//go:embed queries/usage.sql
	usageSQL string
	//go:embed queries/links.sql
	linksSQL string
	//go:embed queries/history.sql
	historySQL string
)

// usersSpan is how much time up to the chosen minute's end the users and a job are shown for.
const usersSpan = 5 * time.Minute

type question struct {
	url.Values
	fabric string
	// at is the start of a minute.
	at time.Time
}

func parseQuestion(values url.Values) (question, error) {
	q := question{values, values.Get("fabric"), time.Now().Truncate(time.Minute)}
	if !values.Has("at") {
		return q, nil
	}
	seconds, err := strconv.ParseUint(values.Get("at"), 10, 32)
	if q.at = time.Unix(int64(seconds), 0).Truncate(time.Minute); err != nil {
		return q, mistake{errors.New("at must be Unix seconds")}
	}
	return q, nil
}

func (q question) params() store.Params { return store.Params{"fabric": q.fabric, "at": q.at.Unix()} }

func (q question) span() timerange.Range {
	return timerange.Range{From: q.at.Add(time.Minute - usersSpan), Until: q.at.Add(time.Minute)}
}

type drawing struct {
	*topology.Snapshot
	layout *Layout
}

func (s *server) drawing(ctx context.Context, q question) (*drawing, error) {
	refs, err := s.store.SnapshotsAfter(ctx, 0)
	if err != nil {
		return nil, err
	}
	id := enrich.NewHistory(refs).At(q.fabric, q.span().Until.UnixMilli())
	if id == 0 {
		return nil, mistake{fmt.Errorf("fabric %q has no snapshot", q.fabric)}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.drawn[q.fabric]; d == nil || d.ID != id {
		snapshot, err := s.store.Snapshot(ctx, id)
		if err != nil {
			return nil, err
		}
		s.drawn[q.fabric] = &drawing{snapshot, newLayout(snapshot)}
	}
	return s.drawn[q.fabric], nil
}

type fabricRow struct {
	Name string `ch:"name" json:"name"`
	// Newest is its latest whole minute, or 0 if it has none among the latest data.
	Newest int64 `ch:"newest" json:"newest"`
}

func (s *server) fabrics(ctx context.Context, _ question) ([]fabricRow, error) {
	if err := s.store.CheckSchema(ctx); err != nil {
		return nil, err
	}
	return store.Select[fabricRow](ctx, s.store, fabricsSQL, nil)
}

func (s *server) layout(ctx context.Context, q question) (*Layout, error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return nil, err
	}
	return d.layout, nil
}

// usageRow is a segment's direction, or with no Dst, the busiest of a switch's links to hosts.
type usageRow struct {
	Src         string   `ch:"src" json:"src_guid"`
	Dst         string   `ch:"dst" json:"dst_guid"`
	Utilization *float64 `ch:"utilization" json:"utilization"`
}

func (s *server) usage(ctx context.Context, q question) ([]usageRow, error) {
	return store.Select[usageRow](ctx, s.store, usageSQL, q.params())
}

type unwatchedEnd struct {
	GUID     string `ch:"guid" json:"guid"`
	PeerGUID string `ch:"peer_guid" json:"peer_guid"`
}

type healthAnswer struct {
	Findings []health.Finding `json:"findings"`
	// Unwatched are the link ends that nobody hears from, whose health is unknown.
	Unwatched []unwatchedEnd `json:"unwatched"`
}

func (s *server) health(ctx context.Context, q question) (a healthAnswer, err error) {
	if _, err := s.drawing(ctx, q); err != nil {
		return a, err
	}
	found, err := health.Examine(ctx, s.store, q.fabric)
	if a.Findings = found.Findings; err == nil {
		a.Unwatched, err = store.Select[unwatchedEnd](ctx, s.store,
			"SELECT DISTINCT guid, peer_guid FROM port_status WHERE fabric = @fabric AND watch != 'watched' AND kind != 'other'", q.params())
	}
	return a, err
}

type linkRow struct {
	SrcGUID     string   `ch:"src_guid" json:"src_guid"`
	SrcPort     uint8    `ch:"src_port" json:"src_port"`
	SrcName     string   `ch:"src_name" json:"src_name"`
	DstGUID     string   `ch:"dst_guid" json:"dst_guid"`
	DstPort     uint8    `ch:"dst_port" json:"dst_port"`
	DstName     string   `ch:"dst_name" json:"dst_name"`
	CapacityBps *uint64  `ch:"capacity_bps" json:"capacity_bps"`
	Utilization *float64 `ch:"utilization" json:"utilization"`
}

type historyRow struct {
	StartS      int64    `ch:"start_s" json:"time"`
	Outwards    bool     `ch:"outwards" json:"outwards"`
	Utilization *float64 `ch:"utilization" json:"utilization"`
}

type linksAnswer struct {
	// Links has each link twice: from the near end, then back.
	Links   []linkRow    `json:"links"`
	History []historyRow `json:"history"`
	Users   who.Links    `json:"users"`
}

// links is about those between the switches near and far, or without far, about all of near's.
func (s *server) links(ctx context.Context, q question) (a linksAnswer, err error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return a, err
	}
	var far topology.Place
	near, err := d.Fabric.FindPlace(q.Get("near"))
	if err == nil && q.Get("far") != "" {
		far, err = d.Fabric.FindPlace(q.Get("far"))
	}
	ends := d.Fabric.Between(near, far)
	if err != nil || len(ends) == 0 {
		return a, mistake{errors.Join(err, who.ErrNoCable)}
	}
	var ports []topology.Port
	for _, pair := range ends {
		ports = append(ports, pair[0], pair[1])
	}
	params := q.params()
	params["ports"], params["near"] = store.PortSet(ports), near.Nodes[0].String()
	rows, err := store.Select[linkRow](ctx, s.store, linksSQL, params)
	if err != nil {
		return a, err
	}
	measured := map[topology.Port]linkRow{}
	for _, row := range rows {
		measured[store.PortOf(row.SrcGUID, row.SrcPort)] = row
	}
	for i, src := range ports {
		dst, row := ports[i^1], measured[src]
		a.Links = append(a.Links, linkRow{
			src.Node.String(), src.Number, d.Fabric.Node(src.Node).Name, dst.Node.String(), dst.Number, d.Fabric.Node(dst.Node).Name, row.CapacityBps, row.Utilization,
		})
	}
	if a.History, err = store.Select[historyRow](ctx, s.store, historySQL, params); err == nil {
		a.Users, err = who.OfLinks(ctx, s.store, d.Snapshot, near, far, q.span())
	}
	return a, err
}

func (s *server) path(ctx context.Context, q question) (*path.Path, error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return nil, err
	}
	found, err := path.Find(routing.New(d.Fabric), q.Get("src"), q.Get("dst"))
	if err != nil {
		return nil, mistake{err}
	}
	return found, found.Measure(ctx, s.store, q.fabric, timerange.Range{From: q.at, Until: q.at.Add(time.Minute)})
}

func (s *server) job(ctx context.Context, q question) (who.Job, error) {
	job, err := who.OfJob(ctx, s.store, q.Get("id"), q.fabric, q.span())
	if errors.Is(err, who.ErrNoRun) {
		err = mistake{err}
	}
	return job, err
}
