package ui

import (
	"context"
	"errors"
	"time"

	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/schema"
)

type healthAnswer struct {
	health.Report
	Unwatched []health.Unwatched `json:"unwatched"`
}

// health is of now, whatever the time asked for.
func (s *server) health(ctx context.Context, q question) (a healthAnswer, err error) {
	if err := s.checkFabric(ctx, q); err != nil {
		return a, err
	}
	if a.Report, err = health.Examine(ctx, s.store, q.fabric); err == nil {
		a.Unwatched, err = health.UnwatchedNow(ctx, s.store, q.fabric)
	}
	return a, err
}

func (s *server) history(ctx context.Context, q question) (health.History, error) {
	if err := s.checkFabric(ctx, q); err != nil {
		return health.History{}, err
	}
	span, now := q.lastMinutes(time.Minute), time.Now()
	if !span.From.Before(now) {
		return health.History{}, mistake{errors.New("that time has not come yet")}
	}
	return health.Recall(ctx, s.store, q.fabric, span, now)
}

func (s *server) unwatched(ctx context.Context, q question) ([]health.Unwatched, error) {
	d, err := s.drawing(ctx, q)
	if err != nil {
		return nil, err
	}
	return health.UnwatchedDuring(ctx, s.store, d.Snapshot, q.minute())
}

// kinds says of each kind of finding whether it is about a link, a port, a node or the fabric.
func kinds(context.Context, question) (map[string]schema.Subject, error) {
	about := map[string]schema.Subject{}
	for _, kind := range schema.FindingKinds() {
		about[kind.Name] = kind.About
	}
	return about, nil
}
