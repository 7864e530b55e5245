// Package topology keeps the stored snapshot up to date with the fabric, and a poller up to date with the snapshot.
package topology

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/base/program"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/discovery"
	"github.com/ibscope/ibscope/sink/store"
)

// Builtin is the command line that stands for ibscope's own discovery.
const Builtin = "builtin"

// walkName stands where a dump's file name would.
const walkName = "discovery"

// Watcher sweeps a fabric on a schedule.
type Watcher struct {
	// Update has the fabric's name and the maps. Each sweep adds its dump and its time.
	Update   topology.Update
	Discover program.Program
	Local    LocalPort
	// RoutePaths are forwarding tables, which are read again in each sweep.
	RoutePaths []string
	// ReadRoutesEvery, if above zero, has the switches' tables read when they may have changed, and at least that often.
	ReadRoutesEvery time.Duration
	WatchManager    bool
	// MapPaths are read again in each sweep too, so an edit needs no restart.
	MapPaths MapPaths
	Every    time.Duration
	Store    *store.Store
	Log      *zap.Logger

	walker  discovery.Walker
	tables  tableSchedule
	manager managerHistory
}

// LocalPort is how a Watcher reaches the fabric itself.
type LocalPort struct {
	// Open is called in each sweep until it succeeds.
	Open func() (*mad.Port, error)
	// Wanted is the port that the user asked for, if any, and how to use it.
	Wanted   mad.Options
	MKey     uint64
	MKeyFile string
}

func (w *Watcher) isBuiltin() bool { return w.Discover.Line == Builtin }

// Check says why no sweep could ever succeed, or returns nil.
func (w *Watcher) Check() error {
	switch {
	case w.Every < 100*time.Millisecond || w.Discover.Timeout <= 0:
		return errors.New("the time between sweeps and their time limit must be above zero")
	case w.ReadRoutesEvery > 0 && len(w.RoutePaths) > 0:
		return errors.New("give either --routes or --read-routes")
	case w.ReadRoutesEvery > 0 && !w.isBuiltin():
		return errors.New("--read-routes needs --discover builtin")
	case w.isBuiltin():
		_, err := w.reach()
		return err
	}
	if _, err := exec.LookPath(w.Discover.Name()); err != nil {
		return fmt.Errorf("%w; install infiniband-diags, name another command with --discover, or use --discover builtin", err)
	}
	return nil
}

// reach opens the local port unless it is open, and reads the keys as they are now.
func (w *Watcher) reach() (keys discovery.Keys, err error) {
	if err = w.openPort(); err != nil {
		return keys, err
	}
	return discovery.ReadKeys(w.Local.MKey, w.Local.MKeyFile)
}

func (w *Watcher) openPort() (err error) {
	if w.walker.Port == nil {
		w.walker.InFlight = w.Local.Wanted.SubnetInFlight
		w.walker.Port, err = w.Local.Open()
	}
	return err
}

// Run sweeps until ctx ends.
func (w *Watcher) Run(ctx context.Context) error {
	if showsMKey(w.Discover) {
		w.Log.Warn("other users can see the M_Key in the arguments of --discover; put it in the ibdiag.conf that ibnetdiscover reads")
	}
	w.Log.Info("watching the topology", zap.String("discover", w.Discover.Name()))
	var logged []topology.Problem
	return timing.Every(ctx, w.Every, func() {
		proposal, err := w.Sweep(ctx)
		if err != nil {
			if ctx.Err() == nil {
				w.Log.Warn("a sweep failed, so the stored topology stands", zap.Error(err))
			}
			return
		}
		// A warning that lasts is logged once, not in every sweep.
		for _, warning := range proposal.Warnings {
			if !slices.Contains(logged, warning) {
				w.Log.Warn("a sweep has a warning", zap.Error(warning))
			}
		}
		logged = proposal.Warnings
	})
}

// sweep is what one sweep has found so far.
type sweep struct {
	store.Sweep
	update   topology.Update
	warnings []topology.Problem
}

// Sweep stores a snapshot if the fabric changed, and leaves a record of how that went.
func (w *Watcher) Sweep(ctx context.Context) (proposal topology.Proposal, err error) {
	s := &sweep{Sweep: store.Sweep{Fabric: w.Update.FabricName, Every: w.Every}, update: w.Update}
	s.update.ValidFrom, s.update.KeepMissing = time.Now(), true
	if w.isBuiltin() {
		err = w.walk(ctx, s)
	} else {
		s.update.Dump, err = program.Run(ctx, w.command(), topology.ReadDump)
	}
	if err == nil && len(w.RoutePaths) > 0 {
		s.update.Routes, err = textfile.ReadAll[topology.Routes](w.RoutePaths)
	}
	if err == nil {
		unread := w.MapPaths.readInto(&s.update)
		proposal, err = w.Store.LoadTopology(ctx, s.update)
		proposal.Warnings = slices.Concat(s.warnings, proposal.Warnings, unread)
	}
	w.tables.settle(err == nil)
	if proposal.Snapshot != nil && err == nil {
		w.Log.Info("stored a snapshot", zap.Uint32("snapshot", proposal.Snapshot.ID), zap.Int("links", proposal.Counts.Links), zap.Int("changes", len(proposal.Changes)))
	}
	if err != nil {
		s.Failure = err.Error()
	}
	// A walk that was refused may be of another subnet, whose manager says nothing of this one's.
	if err != nil || !w.isBuiltin() {
		s.Manager = w.locateManager(ctx)
	}
	if ctx.Err() != nil {
		return proposal, ctx.Err()
	}
	w.manager.note(s.Manager, w.Log)
	return proposal, errors.Join(err, w.Store.StoreSweep(ctx, s.Sweep))
}

// storedFabric returns an empty fabric if there is no snapshot yet.
func (w *Watcher) storedFabric(ctx context.Context) (*topology.Fabric, error) {
	snapshot, err := w.Store.SnapshotAt(ctx, w.Update.FabricName, time.Now())
	if snapshot == nil {
		return &topology.Fabric{}, err
	}
	return snapshot.Fabric, err
}

// walk discovers the fabric through the local port, with its subnet manager and, if they are due, its tables.
func (w *Watcher) walk(ctx context.Context, s *sweep) error {
	keys, err := w.reach()
	if err != nil {
		return err
	}
	stored, err := w.storedFabric(ctx)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, w.Discover.Timeout)
	defer cancel()
	survey, err := w.walker.Walk(limited, keys, stored)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("discovery did not finish within %s", w.Discover.Timeout)
	}
	if err != nil {
		return err
	}
	s.UnansweredLinks, s.Manager = survey.Unanswered(), w.askManager(ctx, survey, stored)
	if s.update.Routes, err = w.readTables(ctx, survey, stored, s.Manager); err != nil {
		return err
	}
	for _, warning := range survey.Warnings() {
		s.warnings = append(s.warnings, topology.Problem{File: walkName, Message: warning})
	}
	s.update.Dump, err = survey.Dump(walkName)
	return err
}
