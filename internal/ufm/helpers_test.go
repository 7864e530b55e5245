package ufm_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/ufm"
	"github.com/ibscope/ibscope/schema"
)

const labels = `source="0x0002c90300f172a0", node_guid="2c90300f172a0", port_guid="2c90300f172a2", port_num="2"`

// lines writes "NAME=VALUE" pairs of one port, in the form of the example in UFM Telemetry's manual.
func lines(at time.Time, pairs string, values ...any) string {
	var text strings.Builder
	for pair := range strings.FieldsSeq(fmt.Sprintf(pairs, values...)) {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&text, "# TYPE %s counter\n%[1]s{%s} %s %d\n", name, labels, value, at.UnixMilli())
	}
	return text.String()
}

func serve(t *testing.T, body string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	t.Cleanup(server.Close)
	return server.URL
}

func newReader(t testing.TB, config ufm.Config) (*ufm.Reader, *observer.ObservedLogs) {
	t.Helper()
	core, logs := observer.New(zap.WarnLevel)
	if config.Every = 10 * time.Second; config.Timeout == 0 {
		config.Timeout = time.Minute
	}
	reader, err := ufm.New(config, zap.New(core), prometheus.NewRegistry())
	require.NoError(t, err)
	return reader, logs
}

// readOne returns the one node that an answer has.
func readOne(t *testing.T, config ufm.Config, body string) (poller.NodeReading, *observer.ObservedLogs) {
	t.Helper()
	config.URLs = []string{serve(t, body)}
	reader, logs := newReader(t, config)
	var nodes []poller.NodeReading
	require.NoError(t, reader.Once(t.Context(), func(node poller.NodeReading) { nodes = append(nodes, node) }))
	require.Len(t, nodes, 1)
	return nodes[0], logs
}

// site is a UFM, a poller and a worker's tracker with no sockets between them, so that they can run on synctest's clock.
type site struct {
	t     *testing.T
	start time.Time
	// paths gives each endpoint's answer. An empty one is a failure, and "hang" is none at all.
	paths map[string]func() string
	logs  *observer.ObservedLogs

	mu       sync.Mutex
	asked    map[string]int
	tracker  *counters.Tracker
	batch    counters.Batch
	physical []int64
}

func newSite(t *testing.T) *site {
	return &site{t: t, start: time.Now(), paths: map[string]func() string{}, asked: map[string]int{}, tracker: counters.NewTracker(counters.DefaultSettings())}
}

// latest returns the time of the last sample of a set that is sampled so often, and how many seconds after the start that is.
func (s *site) latest(every, phase time.Duration) (time.Time, uint64) {
	at := time.Now().Add(-phase).Truncate(every).Add(phase)
	return at, uint64(at.Sub(s.start)/time.Second + 1000)
}

func (s *site) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	s.asked[request.URL.Path]++
	s.mu.Unlock()
	response := httptest.NewRecorder()
	switch body := s.paths[request.URL.Path](); body {
	case "":
		response.WriteHeader(http.StatusServiceUnavailable)
	case "hang":
		<-request.Context().Done()
		return nil, context.Cause(request.Context())
	default:
		_, _ = response.WriteString(body)
	}
	return response.Result(), nil
}

func (s *site) Write(payload []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := &schema.Datagram{}
	assert.True(s.t, (&sflow.Decoder{Enterprise: 77}).Decode(payload, netip.Addr{}, d))
	d.ReceivedUnixMs = time.Now().UnixMilli()
	for _, sample := range d.Physical {
		s.physical = append(s.physical, sample.ReadUnixMs)
	}
	s.tracker.Observe(d, &s.batch)
	return len(payload), nil
}

// poll runs a new poller for a time.
func (s *site) poll(length time.Duration, paths ...string) {
	config := ufm.Config{Transport: s}
	for _, path := range paths {
		config.URLs = append(config.URLs, "http://127.0.0.1"+path)
	}
	var reader *ufm.Reader
	reader, s.logs = newReader(s.t, config)
	sender := poller.NewSender(s, "f", 77, zap.NewNop(), prometheus.NewRegistry())
	sender.UseClockOf(reader.Source())
	ctx, cancel := context.WithTimeout(s.t.Context(), length)
	defer cancel()
	require.NoError(s.t, reader.Run(ctx, sender.Send))
}

// requireSteady holds the rows to a port that sends at rate, with no break, for so many seconds.
func (s *site) requireSteady(seconds int) {
	s.t.Helper()
	var ms uint64
	for _, row := range s.batch.Intervals {
		require.NotZero(s.t, row.Known&schema.KnownTxBytes)
		require.InDelta(s.t, 4*rate*uint64(row.DurationMs)/1000, row.Traffic[counters.TxBytes], 4*rate/1000+1)
		ms += uint64(row.DurationMs)
	}
	require.EqualValues(s.t, 1000*seconds, ms)
	require.Equal(s.t, 4*rate*uint64(seconds), s.bytes())
}

func (s *site) bytes() (bytes uint64) {
	for _, row := range s.batch.Intervals {
		bytes += row.Traffic[counters.TxBytes]
	}
	return bytes
}

// watchedUntil returns when a status runs out, by the rule of the view port_status.
func watchedUntil(status counters.Status) time.Time {
	return time.UnixMilli(status.ConfirmedMs + max(180_000, 60_000+3*int64(status.PeriodMs)))
}

func (s *site) requireNeverSilent() {
	s.t.Helper()
	statuses := s.batch.Statuses
	for i, next := range statuses[1:] {
		require.Less(s.t, next.ConfirmedMs+10_000, watchedUntil(statuses[i]).UnixMilli())
	}
	require.True(s.t, watchedUntil(statuses[len(statuses)-1]).After(time.Now()))
}

func (s *site) errors() map[string]uint64 {
	rises := map[string]uint64{}
	for _, change := range s.batch.Errors {
		rises[change.Counter.String()] += change.Increase
	}
	return rises
}
