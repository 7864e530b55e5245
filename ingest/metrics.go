package ingest

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ibscope/ibscope/ingest/sflow"
)

// metrics account for every datagram: what was received is sent, queued or dropped for one reason.
type metrics struct {
	received, sent, kafkaErrors prometheus.Counter
	counterSamples, flowSamples prometheus.Counter
	socketBuffer                prometheus.Gauge

	kernelDrops, notAllowed, noCounters, queueFull, refused, shutdown prometheus.Counter
	skipped                                                           [sflow.Reasons]prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, queue *queue) *metrics {
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("ibscope_receiver_", registry))
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	labelled := func(name, label, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	dropped := labelled("dropped_datagrams_total", "reason", "Datagrams that did not reach Kafka.")
	skipped := labelled("skipped_total", "reason", "Samples and records passed over in datagrams that were otherwise read.")
	samples := labelled("samples_total", "type", "Samples in the datagrams read.")
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "queue_bytes", Help: "Memory held for datagrams that wait for Kafka."},
		func() float64 { return float64(queue.size()) })

	m := &metrics{
		received:       counter("datagrams_total", "Datagrams read from the sockets."),
		sent:           counter("sent_datagrams_total", "Datagrams that Kafka acknowledged."),
		kafkaErrors:    counter("kafka_errors_total", "Failed attempts to write to Kafka."),
		counterSamples: samples.WithLabelValues("counter"),
		flowSamples:    samples.WithLabelValues("flow"),
		socketBuffer:   factory.NewGauge(prometheus.GaugeOpts{Name: "socket_buffer_bytes", Help: "The buffer that the kernel granted each socket."}),
		kernelDrops:    dropped.WithLabelValues("kernel"),
		notAllowed:     dropped.WithLabelValues("not_allowed"),
		noCounters:     dropped.WithLabelValues("nothing_to_store"),
		queueFull:      dropped.WithLabelValues("queue_full"),
		refused:        dropped.WithLabelValues("refused_by_kafka"),
		shutdown:       dropped.WithLabelValues("shutdown"),
	}
	for reason := range sflow.Reasons {
		if reason.DropsDatagram() {
			m.skipped[reason] = dropped.WithLabelValues(reason.String())
		} else {
			m.skipped[reason] = skipped.WithLabelValues(reason.String())
		}
	}
	return m
}

func (m *metrics) addDecoded(stats *sflow.Stats) {
	m.counterSamples.Add(float64(stats.CounterSamples))
	m.flowSamples.Add(float64(stats.FlowSamples))
	for reason, count := range stats.Skipped {
		if count > 0 {
			m.skipped[reason].Add(float64(count))
		}
	}
}
