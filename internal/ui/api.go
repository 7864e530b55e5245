package ui

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/path"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/base/timerange"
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

func (q question) minute() timerange.Range {
	return timerange.Range{From: q.at, Until: q.at.Add(time.Minute)}
}

func (q question) span() timerange.Range {
	return timerange.Range{From: q.at.Add(time.Minute - usersSpan), Until: q.at.Add(time.Minute)}
}

type drawing struct {
	*topology.Snapshot
	layout *Layout
}

func (s *server) drawing(ctx context.Context, q question) (*drawing, error) {
	refs, err := s.store.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	id := enrich.NewHistory(refs).At(q.fabric, q.span().Until.UnixMilli())
	if id == 0 {
		return nil, mistake{fmt.Errorf("fabric %q has no snapshot", q.fabric)}
	}
	return s.drawings.Get(ctx, id)
}

// checkFabric refuses a name that no fabric has. To the answers, an empty one would mean every fabric.
func (s *server) checkFabric(ctx context.Context, q question) error {
	names, err := s.store.Fabrics(ctx)
	if err == nil && !slices.Contains(names, q.fabric) {
		return mistake{fmt.Errorf("fabric %q has no snapshot", q.fabric)}
	}
	return err
}

func (s *server) loadDrawing(ctx context.Context, id uint32) (*drawing, string, error) {
	snapshot, err := s.store.Snapshot(ctx, id)
	if err != nil {
		return nil, "", err
	}
	return &drawing{snapshot, newLayout(snapshot)}, snapshot.FabricName, nil
}

func (s *server) fabrics(ctx context.Context, _ question) ([]top.Fabric, error) {
	if err := s.store.CheckSchema(ctx); err != nil {
		return nil, err
	}
	return top.Fabrics(ctx, s.store)
}

type unwatchedEnd struct {
	GUID     string `json:"guid"`
	PeerGUID string `json:"peer_guid"`
}

type healthAnswer struct {
	Findings []health.Finding `json:"findings"`
	// Unwatched are the link ends that nobody hears from, whose health is unknown.
	Unwatched []unwatchedEnd     `json:"unwatched"`
	NotSeen   []health.BlindSpot `json:"not_seen"`
}

func (s *server) health(ctx context.Context, q question) (a healthAnswer, err error) {
	if _, err := s.drawing(ctx, q); err != nil {
		return a, err
	}
	found, err := health.Examine(ctx, s.store, q.fabric)
	if err != nil {
		return a, err
	}
	a = healthAnswer{Findings: found.Findings, Unwatched: []unwatchedEnd{}, NotSeen: found.NotSeen}
	ports, err := health.Ports(ctx, s.store, q.fabric)
	seen := map[unwatchedEnd]bool{}
	for _, port := range ports {
		if end := (unwatchedEnd{port.GUID, port.PeerGUID}); !port.Watched && port.LinkKind != string(topology.OtherLink) && !seen[end] {
			seen[end] = true
			a.Unwatched = append(a.Unwatched, end)
		}
	}
	return a, err
}

type linkRow struct {
	SrcGUID     string   `json:"src_guid"`
	SrcPort     uint8    `json:"src_port"`
	SrcName     string   `json:"src_name"`
	DstGUID     string   `json:"dst_guid"`
	DstPort     uint8    `json:"dst_port"`
	DstName     string   `json:"dst_name"`
	CapacityBps *uint64  `json:"capacity_bps"`
	Utilization *float64 `json:"utilization"`
}

type linksAnswer struct {
	// Links has each link twice: from the near end, then back.
	Links   []linkRow    `json:"links"`
	History []top.Minute `json:"history"`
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
	measured, err := top.Query{Range: q.minute(), Fabric: q.fabric, Ports: ports}.ByPort(ctx, s.store)
	if err != nil {
		return a, err
	}
	for i, src := range ports {
		dst, row := ports[i^1], measured[src]
		a.Links = append(a.Links, linkRow{
			src.Node.String(), src.Number, d.Fabric.Node(src.Node).Name, dst.Node.String(), dst.Number, d.Fabric.Node(dst.Node).Name, row.CapacityBps, row.Utilization,
		})
	}
	if a.History, err = top.History(ctx, s.store, q.fabric, near.Nodes[0], ports, q.at); err == nil {
		a.Users, err = who.OfLinks(ctx, s.store, d.Snapshot, near, far, q.span())
	}
	return a, err
}

func (s *server) path(ctx context.Context, q question) (found *path.Path, err error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return nil, err
	}
	query := path.Query{Snapshot: d.Snapshot, Src: q.Get("src"), Dst: q.Get("dst")}
	if q.Has("at") {
		found, err = query.During(ctx, s.store, q.minute())
	} else {
		found, err = query.Now(ctx, s.store, time.Now())
	}
	if _, isNoPath := errors.AsType[path.NoPathError](err); isNoPath {
		err = mistake{err}
	}
	return found, err
}

func (s *server) job(ctx context.Context, q question) (who.Job, error) {
	job, err := who.JobQuestion{ID: q.Get("id"), Cluster: q.Get("cluster"), Fabric: q.fabric, Within: q.span()}.Ask(ctx, s.store)
	if errors.Is(err, who.ErrNoRun) {
		err = mistake{err}
	}
	return job, err
}
