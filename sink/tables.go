package sink

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
)

const checkTablesEvery = 30 * time.Second

// watchTables lets a new grant or retention take effect without a restart. If a check fails, so do the batches, which report it.
func (w *Worker) watchTables(ctx context.Context) {
	for timing.Sleep(ctx, checkTablesEvery) {
		_ = w.checkTables(ctx)
	}
}

func (w *Worker) checkTables(ctx context.Context) error {
	fromS, err := w.store.OldestHourToSettle(ctx)
	if err != nil {
		return err
	}
	w.settlesFromS.Store(fromS)
	return w.checkGrants(ctx)
}

// checkGrants decides which tables the next batches go to. A site may have granted only those of the first release.
func (w *Worker) checkGrants(ctx context.Context) error {
	missing, err := w.store.MissingGrants(ctx, isForCompactPlans)
	if err != nil {
		return err
	}
	missingPhysical, err := w.store.MissingGrants(ctx, isForPhysicalLayer)
	if err != nil {
		return err
	}
	missingPeers, err := w.store.MissingGrants(ctx, isForPeers)
	if err != nil {
		return err
	}
	w.noteGrants(&w.lacksPhysicalGrants, missingPhysical, "physical_grants", "storing nothing of the physical layer", "storing the physical layer")
	w.noteGrants(&w.lacksPeerGrants, missingPeers, "peer_grants", "storing nothing of hosts' peers", "storing hosts' peers")
	w.noteGrants(&w.lacksGrants, missing, "grants", "writing the first release's tables, which takes more CPU and settles no minutes or hours,", "writing the compact tables")
	return nil
}

func isForPhysicalLayer(table schema.Table) bool { return table.Physical }

func isForPeers(table schema.Table) bool { return table.Name == "peer_reports" }

// isForCompactPlans reports the tables that a worker needs besides the first release's, to write plans of store.CompactPlanVersion.
func isForCompactPlans(table schema.Table) bool {
	return table.Writer == schema.RoleWorker && table.Optional && !isForPhysicalLayer(table) && !isForPeers(table)
}

// noteGrants sets lacks, and on a change logs what the worker does without the grants, or with them.
func (w *Worker) noteGrants(lacks *atomic.Bool, missing []string, field, without, with string) {
	switch lacked := lacks.Swap(len(missing) > 0); {
	case len(missing) > 0 && !lacked:
		w.log.Warn(without+" until this user has these grants", zap.String(field, strings.Join(missing, "; ")))
	case len(missing) == 0 && lacked:
		w.log.Info("the missing grants were given; " + with)
	}
}
