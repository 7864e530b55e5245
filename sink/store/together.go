package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file stores several partitions' batches at once. ClickHouse's work is mostly for each query and each part,
// so they share one insert for each table, and with it one token. They must be of one topic and one shard, and of CompactPlanVersion.

// ErrSentAlone means that one of the batches was also sent by itself, and may have used up the token that they share.
var ErrSentAlone = errors.New("another worker has sent one of these batches")

// ClaimTogether is Ledger.Claim for several batches, and returns whether each was won. For one that was not, Claim has the last word.
func (s *Store) ClaimTogether(ctx context.Context, batches []Batch) (won []bool, err error) {
	type storedPlan struct {
		Partition uint32 `ch:"partition"`
		Number    uint64 `ch:"number"`
		Token     uint64 `ch:"token"`
	}
	var stored []storedPlan
	fromNumbers := project(batches, func(b *Batch) string {
		return fmt.Sprintf("partition = %d AND number >= %d", b.Ledger.partition, b.Plan.Number)
	})
	query := strings.Replace(sql("latest_plans"), "{from_numbers}", strings.Join(fromNumbers, " OR "), 1)
	err = s.onShard(ctx, batches[0].Ledger.partition, func(server *Store) (err error) {
		// Each plan needs an insert of its own, since its token is what keeps a rival's plan out.
		for _, b := range batches {
			if err := server.insert(ctx, "batch_plans", claimToken(b.Ledger.planToken(b.Plan), 0), b.Ledger.planColumns(b.Plan)); err != nil {
				return err
			}
		}
		stored, err = selectOwn[storedPlan](ctx, server, "batch_plans", query, Params{"topic": batches[0].Ledger.topic})
		return err
	})
	return project(batches, func(b *Batch) bool {
		own := storedPlan{uint32(b.Ledger.partition), b.Plan.Number, b.Plan.Token}
		isRival := func(plan storedPlan) bool { return plan.Partition == own.Partition && plan != own }
		return slices.Contains(stored, own) && !slices.ContainsFunc(stored, isRival)
	}), err
}

// InsertTogether adds batches that were just claimed to every table. After any error, store each by itself,
// with Ledger.InsertRows and Ledger.CompleteRows.
func (s *Store) InsertTogether(ctx context.Context, batches []Batch) error {
	first := batches[0]
	return s.onShard(ctx, first.Ledger.partition, func(server *Store) error {
		if err := newInsertion(batches...).send(ctx, server, first); err != nil || len(batches) == 1 {
			return err
		}
		// A table drops an insert whose token it knows, and does not say so. Whoever could have used the token said so first.
		retries, err := selectOwn[count](ctx, server, "batch_retries", "SELECT count() AS n FROM {table} WHERE token = @token", Params{"token": first.Plan.Token})
		if err == nil && retries[0].N > 0 {
			return ErrSentAlone
		}
		return err
	})
}

// alone calls send with the batch's server. It first records the token for InsertTogether, if others may share it.
func (b Batch) alone(ctx context.Context, send func(server *Store) error) error {
	return b.Ledger.store.onShard(ctx, b.Ledger.partition, func(server *Store) error {
		if b.Plan.Version >= CompactPlanVersion {
			if err := server.insert(ctx, "batch_retries", "", []column{cell("token", b.Plan.Token)}); err != nil {
				return err
			}
		}
		return send(server)
	})
}
