package poller

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ibscope/ibscope/ingest/umad"
)

func factoryOn(registry prometheus.Registerer) promauto.Factory {
	return promauto.With(prometheus.WrapRegistererWithPrefix("ibscope_poller_", registry))
}

// results counts by the error that something ended with.
type results map[error]prometheus.Counter

func newResults(factory promauto.Factory, name, help string, labels map[error]string) results {
	counters, r := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"result"}), results{}
	for err, label := range labels {
		r[err] = counters.WithLabelValues(label)
	}
	return r
}

// count reports whether err is one of the results.
func (r results) count(err error) bool {
	if err == nil {
		r[nil].Inc()
		return true
	}
	for known, counter := range r {
		if errors.Is(err, known) {
			counter.Inc()
			return true
		}
	}
	return false
}

type metrics struct {
	queries, visits results
	visitSeconds    prometheus.Histogram
	devices         prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := factoryOn(registry)
	return &metrics{
		queries: newResults(factory, "queries_total", "Management queries.", map[error]string{nil: "ok", umad.ErrNoAnswer: "no_answer", umad.ErrRefused: "refused"}),
		visits: newResults(factory, "visits_total", "Attempts to read a switch or an adapter's port.", map[error]string{
			nil: "ok", umad.ErrNoAnswer: "no_answer", umad.ErrRefused: "refused", errWrongNode: "wrong_node", errNoLID: "no_lid",
		}),
		visitSeconds: factory.NewHistogram(prometheus.HistogramOpts{Name: "visit_seconds", Help: "How long a visit took.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8)}),
		devices:      factory.NewGauge(prometheus.GaugeOpts{Name: "devices", Help: "The switches and adapter ports that this poller reads."}),
	}
}

func registerRepeats(registry prometheus.Registerer, port asker) {
	for cause, count := range map[string]func(unanswered, busy uint64) uint64{
		"no_answer": func(unanswered, _ uint64) uint64 { return unanswered },
		"busy":      func(_, busy uint64) uint64 { return busy },
	} {
		options := prometheus.CounterOpts{Name: "repeats_total", Help: "Queries that were sent again.", ConstLabels: prometheus.Labels{"cause": cause}}
		factoryOn(registry).NewCounterFunc(options, func() float64 { return float64(count(port.Repeats())) })
	}
}

func (m *metrics) countVisit(err error, took time.Duration) bool {
	m.visitSeconds.Observe(took.Seconds())
	return m.visits.count(err)
}
