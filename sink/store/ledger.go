package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/ibscope/ibscope/schema"
)

// ErrSuperseded means that another worker has planned this batch or a later one.
var ErrSuperseded = errors.New("another worker has moved this partition on")

// Position is the end of a partition's batch. The zero value is before the first.
type Position struct {
	Number   uint64 `ch:"number"`
	ToOffset int64  `ch:"to_offset"`
	// LastChecksum and LastUnixMs show whether the log is still the one that was read, and if not,
	// where to go on.
	LastChecksum uint32 `ch:"last_checksum"`
	LastUnixMs   int64  `ch:"last_unix_ms"`
}

// Plan is everything that a batch's rows depend on, besides the batches before it.
type Plan struct {
	Position
	// Token may be shared with other partitions' batches that are inserted together with this one.
	Token      uint64 `ch:"token"`
	FromOffset int64  `ch:"from_offset"`
	// Fresh marks a batch that starts with no baselines.
	Fresh bool `ch:"fresh"`
	// RollsUp marks a batch that adds to the rollups itself and all since the last such batch.
	RollsUp      bool   `ch:"rolls_up"`
	MaxGapMs     int64  `ch:"max_gap_ms"`
	MaxAgents    uint32 `ch:"max_agents"`
	MaxPorts     uint32 `ch:"max_ports"`
	LastSnapshot uint32 `ch:"last_snapshot"`
	// Parts is the most parts that the batch adds to any one table.
	Parts uint32 `ch:"parts"`
	// Version names the rules by which the batch's messages become rows. Claim stores 0 as 1.
	Version uint32 `ch:"version"`
}

// Checkpoint is a partition's baselines at the end of a batch that is wholly stored.
type Checkpoint struct {
	Position
	State string `ch:"state"`
}

// Ledger is one Kafka partition's plans and checkpoint, and the way to the shard that has them and its rows.
type Ledger struct {
	store     *Store
	topic     string
	partition int
	described *describedSeries
}

// Ledger returns a partition's ledger. It remembers which ports it has described, so keep it from batch to batch.
func (s *Store) Ledger(topic string, partition int) Ledger {
	return Ledger{s, topic, partition, &describedSeries{}}
}

// id is never 0. It is stored, so it must never change.
func (l Ledger) id() uint32 {
	return crc32.ChecksumIEEE([]byte(l.topic))<<16 | uint32(l.partition+1)
}

// Shard returns the number of the shard that has the ledger, from 0. A single server is shard 0.
func (l Ledger) Shard(ctx context.Context) (uint32, error) {
	layout, err := l.store.openShards(ctx)
	if err != nil || layout.Cluster == "" {
		return 0, err
	}
	return layout.shardOf(l.partition), nil
}

func (l Ledger) params(number uint64) Params {
	return Params{"topic": l.topic, "partition": l.partition, "number": number}
}

func (l Ledger) positionColumns(p Position) []column {
	return []column{
		cell("topic", l.topic), cell("partition", uint32(l.partition)), cell("number", p.Number),
		cell("to_offset", p.ToOffset), cell("last_checksum", p.LastChecksum), cell("last_unix_ms", p.LastUnixMs),
	}
}

// Claim makes plan the only plan with its number, or returns ErrSuperseded.
// The batch before it must be wholly stored. It is safe to repeat.
func (l Ledger) Claim(ctx context.Context, plan Plan) error {
	plans, err := claim[Plan](ctx, l.store, l.partition, "batch_plans", l.planToken(plan), l.planColumns(plan), sql("plans"), l.params(plan.Number))
	if err == nil && (len(plans) > 1 || plans[0].Token != plan.Token) {
		return ErrSuperseded
	}
	return err
}

// planToken is the same for all rivals.
func (l Ledger) planToken(plan Plan) string {
	return fmt.Sprintf("%s/%d/%d", l.topic, l.partition, plan.Number)
}

func (l Ledger) planColumns(plan Plan) []column {
	return append(l.positionColumns(plan.Position),
		cell("token", plan.Token), cell("from_offset", plan.FromOffset), cell("fresh", plan.Fresh), cell("rolls_up", plan.RollsUp),
		cell("max_gap_ms", plan.MaxGapMs), cell("max_agents", plan.MaxAgents), cell("max_ports", plan.MaxPorts),
		cell("last_snapshot", plan.LastSnapshot), cell("parts", plan.Parts), cell("version", max(1, plan.Version)),
	)
}

// PlansFrom returns the plans with that number and above, in order.
func (l Ledger) PlansFrom(ctx context.Context, number uint64) ([]Plan, error) {
	return selectOnShard[Plan](ctx, l.store, l.partition, "batch_plans", sql("plans"), l.params(number))
}

// LastBatchUpTo returns the end of the latest batch that has messages, all of them before an offset.
// It is the zero value if there is none since the last fresh start.
func (l Ledger) LastBatchUpTo(ctx context.Context, offset int64) (Position, error) {
	params := l.params(0)
	params["offset"] = offset
	batches, err := selectOnShard[Position](ctx, l.store, l.partition, "batch_plans", sql("last_batch_up_to"), params)
	if err != nil || len(batches) == 0 {
		return Position{}, err
	}
	return batches[0], nil
}

// TokenRemembered reports whether every table is sure to remember a plan's token, if it saw it.
// It leaves half the window for what other partitions insert while the retry is under way.
func (l Ledger) TokenRemembered(ctx context.Context, plan Plan) (bool, error) {
	parts, err := selectOnShard[count](ctx, l.store, l.partition, "batch_plans", sql("parts_since_plan"), l.params(plan.Number))
	return err == nil && parts[0].N < schema.DeduplicationWindow/2, err
}

// Checkpoint returns the latest checkpoint, which is the zero value if there is none.
func (l Ledger) Checkpoint(ctx context.Context) (Checkpoint, error) {
	checkpoints, err := selectOnShard[Checkpoint](ctx, l.store, l.partition, "checkpoints", sql("checkpoint"), l.params(0))
	if err != nil || len(checkpoints) == 0 {
		return Checkpoint{}, err
	}
	return checkpoints[0], nil
}

// SaveCheckpoint stores a checkpoint. One that comes late never replaces a newer one.
func (l Ledger) SaveCheckpoint(ctx context.Context, position Position, state []byte) error {
	return l.store.onShard(ctx, l.partition, func(server *Store) error {
		return server.insert(ctx, "checkpoints", "", append(l.positionColumns(position), cell("state", state)))
	})
}
