// Package attribution keeps link_users, account_usage and leaf_usage up to date: it finds the minutes whose inputs have changed,
// and works them out again.
package attribution

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/internal/base/snapshotcache"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	// settle is how long after its end a minute is first attributed. A poll and a rollup have passed by then.
	settle = 45 * time.Second
	// recent is how far back each round looks. Config.Back is looked at once in that time.
	recent = time.Hour
)

// Config is an Attributor's settings.
type Config struct {
	// Fabric, if set, is the only one attributed.
	Fabric string
	// MaxUsers is the most rows for a link direction in a minute.
	MaxUsers int
	// Back is how old late data may be and still be noticed.
	Back time.Duration
}

// DefaultConfig looks as far back as a topic keeps messages by default.
func DefaultConfig() Config { return Config{MaxUsers: 32, Back: 72 * time.Hour} }

// Attributor is not safe for concurrent use, but several may work on one database.
type Attributor struct {
	config   Config
	store    *store.Store
	log      *zap.Logger
	networks *snapshotcache.Cache[*routing.Network]
	windows  map[string]keptWindow
	// warnedAt is when each warning of a missing grant was last logged.
	warnedAt map[string]time.Time

	done, failures   prometheus.Counter
	backlog, seconds prometheus.Gauge
}

// New returns an Attributor. It starts nothing.
func New(config Config, db *store.Store, log *zap.Logger, registry prometheus.Registerer) (*Attributor, error) {
	if config.MaxUsers < 3 || config.MaxUsers > 1000 {
		return nil, fmt.Errorf("--max-users is %d; give 3 to 1000", config.MaxUsers)
	}
	loadNetwork := func(ctx context.Context, id uint32) (*routing.Network, string, error) {
		snapshot, err := db.Snapshot(ctx, id)
		if err != nil {
			return nil, "", err
		}
		return routing.New(snapshot.Fabric), snapshot.FabricName, nil
	}
	metrics := promauto.With(registry)
	return &Attributor{
		config: config, store: db, log: log, networks: snapshotcache.New(0, loadNetwork),
		windows: map[string]keptWindow{}, warnedAt: map[string]time.Time{},
		done:     metrics.NewCounter(prometheus.CounterOpts{Name: "ibscope_attribute_minutes_total", Help: "Minutes that were attributed, or attributed again."}),
		failures: metrics.NewCounter(prometheus.CounterOpts{Name: "ibscope_attribute_failures_total", Help: "Rounds that ended in an error."}),
		backlog:  metrics.NewGauge(prometheus.GaugeOpts{Name: "ibscope_attribute_backlog_minutes", Help: "Minutes that wait to be attributed."}),
		seconds:  metrics.NewGauge(prometheus.GaugeOpts{Name: "ibscope_attribute_last_minute_seconds", Help: "How long the last minute took."}),
	}, nil
}

// canDoWithout reports whether reading something that only improves estimates worked, or failed for want of a grant.
func (a *Attributor) canDoWithout(err error, what string) bool {
	return a.unlessDenied(err, "cannot read the "+what+", so estimates do without") == nil
}

// unlessDenied returns err, unless a grant is missing. In that case it logs the warning, at most once an hour.
func (a *Attributor) unlessDenied(err error, warning string) error {
	if !store.IsAccessDenied(err) {
		return err
	}
	if !a.warnedLately(warning) {
		a.warnedAt[warning] = time.Now()
		a.log.Warn(warning, zap.Error(err))
	}
	return nil
}

func (a *Attributor) warnedLately(warning string) bool {
	return time.Since(a.warnedAt[warning]) < time.Hour
}
