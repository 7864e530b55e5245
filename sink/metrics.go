package sink

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// incident is something that the worker cannot put right by retrying.
type incident uint8

const (
	offsetsLost incident = iota
	logReplaced
	groupOffsetIgnored
	retryTooOld
	newerMessage
	newerPlan
	plansExpired
	incidents
)

var incidentNames = [incidents]string{"offsets_lost", "log_replaced", "group_offset_ignored", "retry_too_old", "newer_message", "newer_plan", "plans_expired"}

type metrics struct {
	read, foreign, damaged prometheus.Counter
	impossible             prometheus.Counter
	samples, packets       [len(counters.Tally{})]prometheus.Counter
	mapped, unmapped       prometheus.Counter
	incidents              [incidents]prometheus.Counter
	insertErrors           prometheus.Counter
	insertSeconds          prometheus.Histogram
	storedAt               prometheus.Gauge
	lag, ports             *prometheus.GaugeVec
	settleErrors           prometheus.Counter
	unsettled              *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("ibscope_worker_", registry))
	labelled := func(name, label, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	byPartition := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"partition"})
	}
	messages := labelled("messages_total", "result", "Kafka messages read, or skipped as foreign or damaged.")
	rows := labelled("rows_total", "mapping", "Raw rows sent to ClickHouse.")
	m := &metrics{
		read: messages.WithLabelValues("read"), foreign: messages.WithLabelValues("foreign"), damaged: messages.WithLabelValues("damaged"),
		mapped: rows.WithLabelValues("mapped"), unmapped: rows.WithLabelValues("unmapped"),
		insertErrors: factory.NewCounter(prometheus.CounterOpts{Name: "insert_errors_total", Help: "Failed attempts to store a batch or a checkpoint."}),
		insertSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "insert_seconds", Help: "How long ClickHouse took over a batch's rows.", Buckets: prometheus.ExponentialBuckets(0.01, 2, 12),
		}),
		storedAt: factory.NewGauge(prometheus.GaugeOpts{Name: "last_batch_timestamp_seconds", Help: "When a batch was last stored, as Unix time."}),
		lag:      byPartition("lag_messages", "Messages that were waiting at the last fetch."),
		ports:    byPartition("ports", "Ports that have a baseline."),
	}
	m.settleErrors = factory.NewCounter(prometheus.CounterOpts{Name: "settle_errors_total", Help: "Failed attempts to settle minutes or an hour."})
	m.unsettled = factory.NewGaugeVec(prometheus.GaugeOpts{Name: "unsettled_periods", Help: "Minutes and hours that are ready to be settled, and wait for it."}, []string{"period"})
	m.showBacklog(store.SettlingBacklog{})
	samples := labelled("samples_total", "outcome", "Counter samples, by whether they gave a row, were a break, or were dropped.")
	packets := labelled("packet_samples_total", "outcome", "Packet samples, by whether they gave a row or were dropped.")
	for outcome := range m.samples {
		m.packets[outcome] = packets.WithLabelValues(counters.Outcome(outcome).String())
		m.samples[outcome] = samples.WithLabelValues(counters.Outcome(outcome).String())
	}
	m.impossible = samples.WithLabelValues("impossible_difference")
	incidentCounts := labelled("incidents_total", "kind", "Events that retrying cannot put right. Each has a log line.")
	for kind, name := range incidentNames {
		m.incidents[kind] = incidentCounts.WithLabelValues(name)
	}
	return m
}

func (m *metrics) countMessage(err error) {
	switch {
	case err == nil:
		m.read.Inc()
	case errors.Is(err, schema.ErrForeignRecord):
		m.foreign.Inc()
	default:
		m.damaged.Inc()
	}
}

func (m *metrics) countSamples(batch *counters.Batch) {
	m.impossible.Add(float64(batch.Impossible))
	for outcome, count := range batch.Tally {
		m.packets[outcome].Add(float64(batch.PacketTally[outcome]))
		m.samples[outcome].Add(float64(count))
	}
}

func (m *metrics) countRows(rows *schema.Rows, took time.Duration) {
	unmapped := 0
	for i := range rows.Samples {
		if rows.Samples[i].Attachment.Port.GUID == "" {
			unmapped++
		}
	}
	m.mapped.Add(float64(len(rows.Samples) - unmapped))
	m.unmapped.Add(float64(unmapped))
	m.insertSeconds.Observe(took.Seconds())
	m.storedAt.SetToCurrentTime()
}

func (m *metrics) showBacklog(backlog store.SettlingBacklog) {
	m.unsettled.WithLabelValues("minute").Set(float64(backlog.Minutes))
	m.unsettled.WithLabelValues("hour").Set(float64(backlog.Hours))
}

func (m *metrics) forgetPartition(label string) {
	m.lag.DeleteLabelValues(label)
	m.ports.DeleteLabelValues(label)
}
