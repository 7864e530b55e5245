package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/loops/findings/notices"
)

// mostExported bounds the series of ibscope_finding, which an outage could otherwise make one for each port.
const mostExported = 500

var (
	findingMetric = prometheus.NewDesc("ibscope_finding", "An open finding that is not muted.", []string{"fabric", "finding", "severity", "guid", "port", "name"}, nil)
	openMetric    = prometheus.NewDesc("ibscope_findings_open", "Open findings that are not muted.", []string{"fabric", "severity"}, nil)
	leftOutMetric = prometheus.NewDesc("ibscope_findings_left_out", "Open findings that ibscope_finding has no room for.", nil, nil)
)

type metrics struct {
	// ofFindings is replaced whole, so that a scrape never sees half a round.
	ofFindings          atomic.Pointer[[]prometheus.Metric]
	lastRound           prometheus.Gauge
	roundFailures       prometheus.Counter
	delivered, failures *prometheus.CounterVec
	backlog             *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory, target := promauto.With(registry), []string{"target"}
	m := &metrics{
		lastRound:     factory.NewGauge(prometheus.GaugeOpts{Name: "ibscope_findings_last_round_timestamp_seconds", Help: "When the last round read link_health, or 0."}),
		roundFailures: factory.NewCounter(prometheus.CounterOpts{Name: "ibscope_findings_round_failures_total", Help: "Rounds that ended in an error."}),
		delivered:     factory.NewCounterVec(prometheus.CounterOpts{Name: "ibscope_notices_delivered_total", Help: "Notices that a target took."}, target),
		failures:      factory.NewCounterVec(prometheus.CounterOpts{Name: "ibscope_notice_failures_total", Help: "Rounds after which a target's last attempt had failed."}, target),
		backlog:       factory.NewGaugeVec(prometheus.GaugeOpts{Name: "ibscope_notice_backlog_seconds", Help: "For how long a target has been failing, or 0."}, target),
	}
	m.ofFindings.Store(&[]prometheus.Metric{})
	if registry != nil {
		registry.MustRegister(m)
	}
	return m
}

func (m *metrics) Describe(to chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{findingMetric, openMetric, leftOutMetric} {
		to <- description
	}
}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	for _, metric := range *m.ofFindings.Load() {
		to <- metric
	}
}

func (m *metrics) show(l *ledger) {
	type labels [6]string
	var series []labels
	counts := map[[2]string]float64{}
	for _, e := range l.open {
		// Until it is due, a link that is out may turn out to be a dead switch, which should be one alert.
		if e.Latest.Muted || isOut(e.Latest) && e.Announced == nil && e.DueSince.IsZero() {
			continue
		}
		// A series keeps the labels that were announced, since Prometheus would take a change for the end of the fault.
		entry := e.entry(notices.Opened, &topology.Fabric{})
		if e.Announced != nil {
			entry = e.Announced.Entry
		}
		var end notices.End
		if len(entry.Ends) > 0 {
			end = entry.Ends[0]
		}
		counts[[2]string{e.Latest.Fabric, entry.Severity}]++
		series = append(series, labels{e.Latest.Fabric, entry.Finding, entry.Severity, end.GUID, fmt.Sprint(end.Port), strings.ToValidUTF8(end.Name, "?")})
	}
	rank := func(s labels) int { return 2*notices.Rank(s[2]) + map[string]int{"switch_down": 1}[s[1]] }
	slices.SortFunc(series, func(a, b labels) int { return cmp.Or(rank(b)-rank(a), slices.Compare(a[:], b[:])) })
	series = slices.Compact(series)
	shown := series[:min(len(series), mostExported)]
	all := []prometheus.Metric{prometheus.MustNewConstMetric(leftOutMetric, prometheus.GaugeValue, float64(len(series)-len(shown)))}
	for _, s := range shown {
		all = append(all, prometheus.MustNewConstMetric(findingMetric, prometheus.GaugeValue, 1, s[:]...))
	}
	for key, count := range counts {
		all = append(all, prometheus.MustNewConstMetric(openMetric, prometheus.GaugeValue, count, key[:]...))
	}
	m.ofFindings.Store(&all)
	m.lastRound.Set(float64(l.time.UnixMilli()) / 1000)
}
