package store

import (
	"context"
	"math"
	"time"
)

// JobRound is one attempt of a watcher to load the scheduler's jobs.
type JobRound struct {
	// Cluster tells watchers apart, so it must be the same whether or not the round failed. It may be empty.
	Cluster string
	// Every is the time between rounds, or zero if no further round is to be expected.
	Every time.Duration
	// Failure is empty if the round went well.
	Failure string
	// Warning says why the jobs that the round stored may be incomplete or wrong, or is empty.
	Warning string
}

// RecordJobRound notes that a round ended just now, which is how doctor knows of a watcher that fails or has stopped.
// Jobs are loaded without it, so a caller should log its error and go on. A missing grant is named in the error.
func (s *Store) RecordJobRound(ctx context.Context, round JobRound) error {
	const table = "job_rounds"
	err := s.insertAtHome(ctx, table, []column{
		cell("cluster", round.Cluster), cell("time", time.Now()),
		cell("every_s", uint32(math.Ceil(round.Every.Seconds()))), cell("failure", round.Failure), cell("warning", round.Warning),
	})
	return s.namingGrants(ctx, err, "doctor cannot check this watcher", table)
}
