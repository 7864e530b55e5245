package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/topology"
)

type snapshotRef struct {
	ID          uint32 `ch:"id"`
	Fabric      string `ch:"fabric"`
	ValidFromMs int64  `ch:"valid_from_ms"`
	Token       string `ch:"token"`
}

func (r *snapshotRef) ref() enrich.SnapshotRef {
	return enrich.SnapshotRef{ID: r.ID, Fabric: r.Fabric, ValidFromMs: r.ValidFromMs}
}

// SnapshotsAfter lists the snapshots with a higher id, in order. They become visible in that order.
// It is for writers: a replica first catches up, which needs Keeper and the grant SYSTEM SYNC REPLICA.
func (s *Store) SnapshotsAfter(ctx context.Context, id uint32) ([]enrich.SnapshotRef, error) {
	refs, err := selectOnShard[snapshotRef](ctx, s, home, "snapshots", sql("snapshot_refs"), Params{"id": id + 1})
	return project(refs, (*snapshotRef).ref), err
}

// Snapshots lists the snapshots in order. It is for readers: it needs only SELECT, and a replica may lack the newest.
func (s *Store) Snapshots(ctx context.Context) ([]enrich.SnapshotRef, error) {
	refs, err := readAtHome[snapshotRef](ctx, s, "snapshots", sql("snapshot_refs"), Params{"id": 1})
	return project(refs, (*snapshotRef).ref), err
}

// Fabrics returns the names of those that have a snapshot, sorted.
func (s *Store) Fabrics(ctx context.Context) ([]string, error) {
	return Value[[]string](ctx, s, "SELECT arraySort(groupUniqArray(toString(fabric))) FROM snapshots", nil)
}

// SnapshotAt returns the fabric's snapshot for a moment, or nil if the fabric has none. It is for readers, as Snapshots is.
func (s *Store) SnapshotAt(ctx context.Context, fabric string, at time.Time) (*topology.Snapshot, error) {
	refs, err := s.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	return s.snapshotAmong(ctx, refs, fabric, at)
}

func (s *Store) snapshotAmong(ctx context.Context, refs []enrich.SnapshotRef, fabric string, at time.Time) (*topology.Snapshot, error) {
	id := enrich.NewHistory(refs).At(fabric, at.UnixMilli())
	if id == 0 {
		return nil, nil
	}
	return s.Snapshot(ctx, id)
}

// LoadTopology stores an update as a new snapshot, unless it is refused or says nothing new.
// Of two loads at once, the second is judged against the first.
func (s *Store) LoadTopology(ctx context.Context, update topology.Update) (topology.Proposal, error) {
	return s.ReviseTopology(ctx, update.FabricName, update.ValidFrom, update.Propose)
}

// ReviseTopology stores what propose makes of the fabric's snapshot for a moment, which may be nil.
func (s *Store) ReviseTopology(ctx context.Context, fabric string, at time.Time, propose func(*topology.Snapshot) (topology.Proposal, error)) (topology.Proposal, error) {
	for {
		refs, err := s.SnapshotsAfter(ctx, 0)
		if err != nil {
			return topology.Proposal{}, err
		}
		earlier, err := s.snapshotAmong(ctx, refs, fabric, at)
		if err != nil {
			return topology.Proposal{}, err
		}
		proposal, err := propose(earlier)
		if err != nil || proposal.Snapshot == nil {
			return proposal, err
		}

		id, token := uint32(1), rand.Text()
		if len(refs) > 0 {
			id = refs[len(refs)-1].ID + 1
		}
		proposal.Snapshot.ID = id
		columns := append(snapshotColumns(proposal.Snapshot, proposal.Changes), cell("token", token))
		winners, err := claim[snapshotRef](ctx, s, home, "snapshots", fmt.Sprint(id), columns, sql("snapshot_refs"), Params{"id": id})
		if err != nil || winners[0].Token == token {
			return proposal, err
		}
	}
}
