// Package watch holds the loops that keep what is stored up to date with the world outside.
package watch

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/clients"
	"github.com/ibscope/ibscope/internal/files"
	"github.com/ibscope/ibscope/sink/store"
)

// Topology sweeps a fabric on a schedule.
type Topology struct {
	// Update has the fabric's name and the maps. Each sweep adds its dump and its time.
	Update   topology.Update
	Discover Program
	// RoutePaths are forwarding tables, which are read again in each sweep.
	RoutePaths []string
	Every      time.Duration
	Store      *store.Store
	Log        *zap.Logger
}

// Check says why no sweep could ever succeed, or returns nil.
func (w Topology) Check() error {
	if w.Every < 100*time.Millisecond || w.Discover.Timeout <= 0 {
		return errors.New("the time between sweeps and their time limit must be above zero")
	}
	if _, err := exec.LookPath(w.Discover.Name()); err != nil {
		return fmt.Errorf("%w; install infiniband-diags, or name the command with --discover", err)
	}
	return nil
}

// Run sweeps until ctx ends.
func (w Topology) Run(ctx context.Context) error {
	return Every(ctx, w.Every, func() {
		if _, err := w.Sweep(ctx); err != nil && ctx.Err() == nil {
			w.Log.Warn("a sweep failed, so the stored topology stands", zap.Error(err))
		}
	})
}

// Sweep stores a snapshot if the fabric changed, and leaves a record of how that went.
func (w Topology) Sweep(ctx context.Context) (proposal topology.Proposal, err error) {
	update := w.Update
	update.ValidFrom, update.KeepMissing = time.Now(), true
	if update.Dump, err = Run(ctx, w.Discover, topology.ReadDump); err == nil {
		update.Routes, err = files.ReadRoutes(w.RoutePaths)
	}
	if err == nil {
		proposal, err = w.Store.LoadTopology(ctx, update)
	}
	if ctx.Err() != nil {
		return proposal, ctx.Err()
	}
	if proposal.Snapshot != nil {
		w.Log.Info("stored a snapshot", zap.Uint32("snapshot", proposal.Snapshot.ID), zap.Int("links", proposal.Counts.Links), zap.Int("changes", len(proposal.Changes)))
	}
	var failure string
	if err != nil {
		failure = err.Error()
	}
	return proposal, errors.Join(err, w.Store.RecordSweep(ctx, update.FabricName, w.Every, failure))
}

// Every calls work at once and then on a schedule, until ctx ends. Work that runs over is never caught up on.
func Every(ctx context.Context, interval time.Duration, work func()) error {
	for {
		started := time.Now()
		if work(); !clients.Sleep(ctx, max(interval-time.Since(started), interval/10)) {
			return nil
		}
	}
}
