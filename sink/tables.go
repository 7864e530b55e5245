package sink

import (
	"context"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/timing"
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
	missing, err := w.store.MissingWorkerGrants(ctx)
	if err != nil {
		return err
	}
	missingPhysical, err := w.store.MissingPhysicalGrants(ctx)
	if err != nil {
		return err
	}
	lacks, lacksPhysical := len(missing) > 0, len(missingPhysical) > 0
	switch lacked := w.lacksPhysicalGrants.Swap(lacksPhysical); {
	case lacksPhysical && !lacked:
		w.log.Warn("storing nothing of the physical layer until this user has these grants", zap.String("physical_grants", strings.Join(missingPhysical, "; ")))
	case lacked && !lacksPhysical:
		w.log.Info("the missing grants were given; storing the physical layer")
	}
	switch lacked := w.lacksGrants.Swap(lacks); {
	case lacks && !lacked:
		w.log.Warn("writing the first release's tables, which takes more CPU and settles no minutes or hours, until this user has these grants",
			zap.String("grants", strings.Join(missing, "; ")))
	case lacked && !lacks:
		w.log.Info("the missing grants were given; writing the compact tables")
	}
	return nil
}
