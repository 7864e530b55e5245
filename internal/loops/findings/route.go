package findings

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/loops/findings/notices"
	"github.com/ibscope/ibscope/sink/store"
)

// status is what a turn of the loop tells the routes: the board, or that there has been none for long.
type status struct {
	board *notices.Board
	blind *notices.Notice
}

// route serves one target in a goroutine of its own, so that a slow target delays no other and no round.
type route struct {
	*notices.Courier
	db      *store.Store
	log     *zap.Logger
	timeout time.Duration
	// latest holds the newest status that the route has not taken yet.
	latest chan status

	delivered, failures prometheus.Counter
	backlog             prometheus.Gauge
	failure             string
	failingSince        time.Time
	// toldBlind is set from a Blind notice until the Watching one.
	toldBlind bool
}

func (l *Loop) newRoute(target notices.Target) *route {
	return &route{
		Courier: notices.NewCourier(target, l.db), db: l.db, log: l.log.With(zap.String("target", target.Name)), timeout: l.config.Notices.Timeout, latest: make(chan status, 1),
		delivered: l.metrics.delivered.WithLabelValues(target.Name), failures: l.metrics.failures.WithLabelValues(target.Name), backlog: l.metrics.backlog.WithLabelValues(target.Name),
	}
}

// update never blocks. Only the loop's goroutine may call it.
func (r *route) update(next status) {
	select {
	case <-r.latest:
	default:
	}
	r.latest <- next
}

func (r *route) run(ctx context.Context) error {
	// A delivery that is under way at a shutdown is finished and noted, or it would be repeated.
	finishing, cancel := timing.Draining(ctx, r.timeout+5*time.Second)
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return nil
		case next := <-r.latest:
			if next.blind != nil {
				r.tellBlind(finishing, *next.blind)
				continue
			}
			if r.toldBlind {
				r.toldBlind = !r.Target.HoldsAlerts() && r.Target.Send(finishing, notices.AboutLoop(notices.Watching, time.Now(), "")) != nil
			}
			for hasMore := true; hasMore && ctx.Err() == nil; {
				hasMore = r.deliverNext(finishing, next.board)
			}
		}
	}
}

// tellBlind goes around the courier, which needs the database. An alert ends by itself, so it is sent in every turn.
func (r *route) tellBlind(ctx context.Context, n notices.Notice) {
	if r.toldBlind && !r.Target.HoldsAlerts() {
		return
	}
	if err := r.Target.Send(ctx, n); err != nil {
		r.noteFailure(err.Error())
		return
	}
	r.toldBlind = true
}

func (r *route) deliverNext(ctx context.Context, board *notices.Board) (hasMore bool) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout+roundTimeout)
	defer cancel()
	outcome, err := r.DeliverNext(ctx, board)
	r.delivered.Add(float64(outcome.Delivered))
	if err != nil {
		outcome = notices.Outcome{Failure: withGrants(ctx, r.db, err).Error()}
	}
	r.noteFailure(outcome.Failure)
	return outcome.HasMore
}

// noteFailure takes "" for a success. A failure that lasts is logged once.
func (r *route) noteFailure(failure string) {
	switch failure {
	case r.failure:
	case "":
		r.log.Info("notices are delivered again")
	default:
		r.log.Warn("cannot deliver notices; they are kept, and tried again after each round", zap.String("error", failure))
	}
	if r.failure == "" {
		r.failingSince = time.Now()
	}
	r.failure = failure
	if failure == "" {
		r.backlog.Set(0)
		return
	}
	r.failures.Inc()
	r.backlog.Set(time.Since(r.failingSince).Seconds())
}
