package sink

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	// settleEvery is how often an idle settler looks for work.
	settleEvery = 20 * time.Second
	// quietMargin is how much longer than RollupWait a period must be unchanged, so that it is normally settled once.
	quietMargin = 15 * time.Second
	// settleTimeout ends an attempt that hangs. An hour of 100,000 ports takes a small part of it.
	settleTimeout = 30 * time.Minute
	// longestSettlePause bounds the pause after failures. It grows because each failed attempt may leave rows on the disk.
	longestSettlePause = 10 * time.Minute
)

// settle settles minutes and hours until ctx ends. One worker is enough for that, so it is the owner of partition 0.
// A failure holds up no batch, and the views are right meanwhile.
func (w *Worker) settle(ctx context.Context) {
	defer w.metrics.showBacklog(store.SettlingBacklog{})
	settler := w.store.NewSettler(w.config.RollupWait + quietMargin)
	for pause, afterFailure := settleEvery, settleEvery; timing.Sleep(ctx, pause); {
		if w.lacksGrants.Load() {
			continue
		}
		started := time.Now()
		limited, cancel := context.WithTimeout(ctx, settleTimeout)
		backlog, err := settler.SettleNewest(limited)
		cancel()
		w.metrics.showBacklog(backlog)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			w.metrics.settleErrors.Inc()
			w.log.Warn("cannot settle minutes and hours; will retry, and the usage views are slower until then", zap.Error(err))
			pause, afterFailure = afterFailure, min(2*afterFailure, longestSettlePause)
		case backlog == store.SettlingBacklog{}:
			pause, afterFailure = settleEvery, settleEvery
		default:
			// A rebuild rests for as long as it works, to leave room for ingest.
			pause, afterFailure = min(time.Since(started), settleEvery), settleEvery
		}
	}
}
