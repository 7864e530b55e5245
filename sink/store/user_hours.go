package store

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// UnsummedHour is an hour of a fabric whose rows in link_user_hours are missing or out of date.
type UnsummedHour struct {
	Fabric      string `ch:"fabric"`
	StartS      int64  `ch:"start_s"`
	MinutesHash uint64 `ch:"minutes_hash"`
}

// UnsummedHours returns those that lie within a range, newest first. An empty fabric stands for all.
func (s *Store) UnsummedHours(ctx context.Context, fabric string, from, until time.Time) ([]UnsummedHour, error) {
	queries, err := settlingQueries()
	if err != nil {
		return nil, err
	}
	query := strings.Replace(sql("unsummed_hours"), "{states}", queries.UserHourStates, 1)
	return Select[UnsummedHour](ctx, s, query, Params{"fabric": fabric, "from": from.Unix(), "until": until.Unix()})
}

// SumUsers stores an hour's users. The row that makes them count goes last. If a minute has been attributed
// again since the hour was found, that row has the wrong hash, and so never counts.
func (s *Store) SumUsers(ctx context.Context, hour UnsummedHour) error {
	return s.namingGrants(ctx, s.sumUsers(ctx, hour), "long ranges of users stay slow", "link_user_hours", "summed_hours")
}

func (s *Store) sumUsers(ctx context.Context, hour UnsummedHour) error {
	queries, err := settlingQueries()
	if err != nil {
		return err
	}
	if err := s.CatchUp(ctx, "link_user_minutes"); err != nil {
		return err
	}
	const inHour = "fabric = @fabric AND time >= toDateTime(@start) AND time < toDateTime(@start + 3600)"
	id := 1 + rand.Uint64N(math.MaxUint64) // The view takes 0 for none.
	statement := strings.Replace(sql("insert_user_hours"), "{rows}", where(queries.UserHours, inHour), 1)
	if err := s.insertBySQLAtHome(ctx, "link_user_hours", statement, Params{"fabric": hour.Fabric, "start": hour.StartS, "id": id}); err != nil {
		return err
	}
	if err := s.CatchUp(ctx, "link_user_hours"); err != nil {
		return err
	}
	return s.insertAtHome(ctx, "summed_hours", []column{
		cell("fabric", hour.Fabric), cell("time", hour.StartS), cell("minutes_hash", hour.MinutesHash), cell("summing", id),
	})
}
