package ui

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/internal/answers/congestion"
	"github.com/ibscope/ibscope/internal/answers/path"
	"github.com/ibscope/ibscope/internal/answers/peers"
	"github.com/ibscope/ibscope/internal/answers/search"
	"github.com/ibscope/ibscope/internal/answers/show"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/answers/who"
)

// These are the routes' ranges unless since is given. Each ends with the chosen minute.
const (
	usersSpan = 5 * time.Minute
	peersSpan = 10 * time.Minute
	// congestionSpan allows for attribution, which runs a little behind.
	congestionSpan = 5 * time.Minute
)

// blamed makes an error of the given type a mistake in the question.
func blamed[E error](err error) error {
	if _, is := errors.AsType[E](err); is {
		return mistake{err}
	}
	return err
}

func (s *server) top(ctx context.Context, q question) (top.Ranking, error) {
	const busiest = 50
	if err := s.checkFabric(ctx, q); err != nil {
		return top.Ranking{}, err
	}
	return top.Query{Range: q.lastMinutes(time.Minute), Fabric: q.fabric, Limit: busiest}.Run(ctx, s.store)
}

func (s *server) show(ctx context.Context, q question) (a show.Answer, err error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return a, err
	}
	if q.Has("at") {
		a, err = show.Recall(ctx, s.store, d.Snapshot, q.Get("what"), q.minute())
	} else {
		a, err = show.Ask(ctx, s.store, d.Snapshot, q.Get("what"), time.Now())
	}
	return a, blamed[show.NotFoundError](err)
}

func (s *server) peers(ctx context.Context, q question) (a peers.Answer, err error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return a, err
	}
	span := q.lastMinutes(peersSpan)
	if span.Until.Sub(span.From) > peers.LongestRange {
		return a, mistake{errors.New("peers are shown for at most an hour")}
	}
	a, err = peers.Question{FabricName: q.fabric, Fabric: d.Fabric, Host: q.Get("host"), Range: span}.Ask(ctx, s.store, time.Now())
	return a, blamed[peers.NoHostError](err)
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
	return found, blamed[path.NoPathError](err)
}

// job takes an empty fabric for all, as "who" does.
func (s *server) job(ctx context.Context, q question) (who.Job, error) {
	if q.fabric != "" {
		if err := s.checkFabric(ctx, q); err != nil {
			return who.Job{}, err
		}
	}
	job, err := who.JobQuestion{ID: q.Get("id"), Cluster: q.Get("cluster"), Fabric: q.fabric, Within: q.lastMinutes(usersSpan)}.Ask(ctx, s.store)
	if errors.Is(err, who.ErrNoRun) {
		err = mistake{err}
	}
	return job, err
}

func (s *server) congestion(ctx context.Context, q question) (congestion.Minute, error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return congestion.Minute{}, err
	}
	return congestion.Latest(ctx, s.store, d.Snapshot, q.lastMinutes(congestionSpan))
}

func (s *server) search(ctx context.Context, q question) ([]search.Match, error) {
	if len(q.Get("text")) > search.LongestText {
		return nil, mistake{fmt.Errorf("a search may have at most %d bytes", search.LongestText)}
	}
	d, err := s.drawing(ctx, q)
	if err != nil {
		return nil, err
	}
	return search.Question{Text: q.Get("text"), Fabric: q.fabric, Until: q.minute().Until}.Ask(ctx, s.store, d.names())
}
