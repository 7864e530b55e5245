// Package findings records each finding of link_health from its opening to its closing, and announces it.
//
// A round reads link_health, compares it with the open episodes, and stores the changes and the notices as one numbered row.
// A courier for each target then delivers the notices from there. docs/architecture.md says why that survives kills and several loops.
package findings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/snapshotcache"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/loops/findings/notices"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	// roundTimeout turns a server that hangs into a failure, which is announced.
	roundTimeout = 2 * time.Minute
	// catchUpRounds is the most rounds that a loop reads one by one. One that is further behind starts afresh.
	catchUpRounds = 100
)

var errNoFabric = errors.New(`no fabric has a snapshot yet; run "ibscope topology watch" or "ibscope topology load"`)

// Config is the loop's settings.
type Config struct {
	Every time.Duration
	// Linger is for how long a figure must stay under its threshold before its episode closes.
	Linger  time.Duration
	Notices notices.Config
}

// DefaultConfig announces a fault within 40 s of its being stored.
func DefaultConfig() Config {
	return Config{Every: 20 * time.Second, Linger: 15 * time.Minute, Notices: notices.Config{Timeout: 10 * time.Second}}
}

// Loop is for one goroutine. Any number of them may share a database.
type Loop struct {
	config    Config
	db        *store.Store
	log       *zap.Logger
	metrics   *metrics
	snapshots *snapshotcache.Cache[*topology.Fabric]
	routes    []*route
	// ledger is nil until it is read. ownRound is the last round that this loop stored itself.
	ledger   *ledger
	ownRound uint64
	// failure is why the last turn failed, or empty.
	failure      string
	failingSince time.Time
}

// New returns a loop, or says what is wrong with the settings. The registry may be nil.
func New(config Config, db *store.Store, log *zap.Logger, registry prometheus.Registerer) (*Loop, error) {
	if config.Every < 100*time.Millisecond || config.Every > time.Hour || config.Linger < 0 || config.Linger > 24*time.Hour {
		return nil, errors.New("--findings-every must be from 100ms to 1h, and --findings-linger from 0 to 24h")
	}
	targets, err := config.Notices.Targets()
	if err != nil {
		return nil, err
	}
	l := &Loop{config: config, db: db, log: log, metrics: newMetrics(registry)}
	l.snapshots = snapshotcache.New(0, func(ctx context.Context, id uint32) (*topology.Fabric, string, error) {
		snapshot, err := db.Snapshot(ctx, id)
		if err != nil {
			return nil, "", err
		}
		return snapshot.Fabric, snapshot.FabricName, nil
	})
	for _, target := range targets {
		l.routes = append(l.routes, l.newRoute(target))
	}
	return l, nil
}

// Run takes rounds and delivers their notices until ctx ends.
func (l *Loop) Run(ctx context.Context) error {
	var group errgroup.Group
	var names []string
	for _, r := range l.routes {
		names = append(names, r.Target.Name)
		group.Go(func() error { return r.run(ctx) })
	}
	l.log.Info("recording findings", zap.Strings("targets", names))
	group.Go(func() error {
		return timing.Every(ctx, l.config.Every, func() {
			if board, err := l.takeTurn(ctx); ctx.Err() == nil {
				l.report(board, withGrants(ctx, l.db, err))
			}
		})
	})
	return group.Wait()
}

// report tells the routes and the log how a turn went. A failure that lasts is logged once.
func (l *Loop) report(board *notices.Board, err error) {
	next := status{board: board}
	if err == nil {
		l.failure = ""
	} else {
		l.metrics.roundFailures.Inc()
		if l.failure == "" {
			l.failingSince = time.Now()
		}
		switch {
		case err.Error() == l.failure:
		case errors.Is(err, errNoFabric):
			l.log.Info("there is no snapshot yet, so no findings are recorded")
		default:
			l.log.Warn("cannot record the findings; will retry", zap.Error(err))
		}
		l.failure = err.Error()
		if time.Since(l.failingSince) < calmRounds*l.config.Every {
			return
		}
		next.blind = new(notices.AboutLoop(notices.Blind, l.failingSince, fmt.Sprintf("%.500s", err)))
	}
	for _, r := range l.routes {
		r.update(next)
	}
}

// withGrants adds to a refusal of access the statements that would end it.
func withGrants(ctx context.Context, db *store.Store, err error) error {
	if !store.IsAccessDenied(err) {
		return err
	}
	isOurs := func(table schema.Table) bool { return table.Writer == schema.RoleFindings }
	if missing, _ := db.MissingGrants(ctx, isOurs); len(missing) > 0 { // If that fails too, err still names the table.
		return fmt.Errorf("it needs %s: %w", strings.Join(missing, "; "), err)
	}
	return err
}

// takeTurn takes a round, unless another loop has just done so.
func (l *Loop) takeTurn(ctx context.Context) (*notices.Board, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if err := l.catchUp(ctx); err != nil {
		return nil, err
	}
	// The rules go by ClickHouse's clock, and so all loops agree.
	now, err := store.Value[time.Time](ctx, l.db, "SELECT now64(3, 'UTC')", nil)
	if err != nil {
		return nil, err
	}
	if age := now.Sub(l.ledger.time); l.ledger.round == l.ownRound || age < 0 || age >= l.config.Every {
		err = l.Round(ctx, now)
	}
	return l.ledger.board(), err
}

// catchUp reads the rounds that other loops have stored.
func (l *Loop) catchUp(ctx context.Context) error {
	var rounds []store.StoredFindingRound
	var err error
	if l.ledger != nil {
		if rounds, err = l.db.FindingRoundsFrom(ctx, l.ledger.round, catchUpRounds); err != nil {
			return err
		}
	}
	// If the last round that it knows is not there, the database was restored from a backup or has been replaced.
	isKnown := len(rounds) > 0 && rounds[0].Time.Equal(l.ledger.time)
	if isKnown && len(rounds) < catchUpRounds {
		return l.apply(rounds[1:]...)
	}
	latest, err := l.db.LatestFindingRound(ctx)
	if err != nil {
		return err
	}
	l.ledger = newLedger()
	return l.apply(latest)
}

func (l *Loop) apply(rounds ...store.StoredFindingRound) error {
	for _, round := range rounds {
		if err := l.ledger.apply(round); err != nil {
			return err
		}
		if round.Number > 0 {
			l.metrics.show(l.ledger)
		}
	}
	return nil
}

// Round compares link_health with the open episodes, and stores the result as the round of that time.
// If another loop has stored the next round, this one takes that instead.
func (l *Loop) Round(ctx context.Context, now time.Time) error {
	if l.ledger == nil {
		if err := l.catchUp(ctx); err != nil {
			return err
		}
	}
	// With no snapshot link_health has no rows, which must not be recorded as health.
	if fabrics, err := l.db.Fabrics(ctx); len(fabrics) == 0 {
		return cmp.Or(err, errNoFabric)
	}
	// More threads would cost more CPU than they save time, and nobody waits for this.
	rows, err := health.Findings(store.OnOneThread(ctx), l.db, "")
	if err != nil {
		return err
	}
	var sights []*storedSight
	round := l.ledger.next(l.config, now, rows, func(fabric string) sight {
		sights = append(sights, &storedSight{ctx: ctx, db: l.db, snapshots: l.snapshots, name: fabric, now: now})
		return sights[len(sights)-1]
	})
	for _, s := range sights {
		if s.err != nil {
			return s.err
		}
	}
	kept, err := l.db.ClaimFindingRound(ctx, round)
	if err != nil {
		return err
	}
	if kept.Time.Equal(now) {
		l.ownRound = kept.Number
		l.logNotices(kept)
	}
	return l.apply(kept)
}

func (l *Loop) logNotices(round store.StoredFindingRound) {
	given, _ := notices.Decode(round.Notices) // apply reports the same error.
	for _, n := range given {
		l.log.Info("a notice is due", zap.String("notice", n.ID), zap.String("headline", n.Headline()))
	}
}
