package sink_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink"
)

func TestMain(m *testing.M) { teststack.Main(m) }

// run is a scenario whose topology is loaded and whose traffic is still to be sent.
type run struct {
	*teststack.Pipeline
	*teststack.Scenario
	t *testing.T
}

func newRun(t *testing.T, p *teststack.Pipeline, edits ...func(*simulator.Config)) run {
	t.Helper()
	steady := func(c *simulator.Config) { c.SteadyUtilization = 0.5 }
	r := run{p, teststack.NewScenario(t, 30*time.Minute, append(edits, steady)...), t}
	p.Load("f", r.Dump, r.AgentMap(), r.Config.Start)
	return r
}

func (r run) sendUntil(minute time.Duration) { r.Send("f", r.Simulator, r.At(minute*time.Minute)) }

func (r run) storeUntil(minute time.Duration) {
	r.sendUntil(minute)
	r.AwaitStored()
}

func (r run) requireExact() {
	r.t.Helper()
	teststack.RequireTotals(r.t, r.Truth(), r.Query)
}

// requireShortByAtMost allows each direction to lack the traffic of that long, and to have none twice.
func (r run) requireShortByAtMost(lost time.Duration) {
	r.t.Helper()
	allowance := teststack.Truth(r.Simulator, r.Config.Fabric, r.Config.TrafficFrom, r.Config.TrafficFrom.Add(lost))
	for place, query := range teststack.TotalsSQL {
		got := teststack.Numbers[uint64](r.t, r.Query(query))
		for key, truth := range r.Truth() {
			// A usage view may change its source at the gap, which moves up to an interval either way.
			if strings.HasPrefix(place, "port_samples") {
				require.LessOrEqual(r.t, got[key], truth, "%s %s", place, key)
			}
			require.InDelta(r.t, truth, got[key], float64(allowance[key]+4), "%s %s", place, key)
		}
	}
	r.requireMinutesMatchSamples()
}

func (r run) requireMinutesMatchSamples() {
	r.t.Helper()
	require.Equal(r.t, r.Query("SELECT sum(tx_bytes + rx_bytes) FROM port_samples"), r.Query("SELECT sum(bytes) FROM rollup_minutes"))
}

// requireIncident waits for an incident's metric, and requires its log line.
func requireIncident(t *testing.T, w *teststack.Worker, kind string) {
	t.Helper()
	teststack.Eventually(t, "the worker reports "+kind, func() bool {
		return teststack.Metric(t, w.Metrics, "ibscope_worker_incidents_total", kind) > 0 && w.Log.FilterField(zap.String("incident", kind)).Len() > 0
	})
}

func awaitLog(t *testing.T, w *teststack.Worker, message string, times int) {
	t.Helper()
	teststack.Eventually(t, "the worker says "+message, func() bool { return w.Log.FilterMessage(message).Len() >= times })
}

func TestWorkersHandOverWithoutLosingAnInterval(t *testing.T) {
	r := newRun(t, teststack.New(t))
	for minute := time.Duration(5); minute <= 30; minute += 5 {
		w := r.StartWorker(func(c *sink.Config) { c.BatchRows = int(minute) * 10 })
		r.storeUntil(minute)
		w.Stop()
		assert.Zero(t, teststack.Metric(t, w.Metrics, "ibscope_worker_incidents_total"))
	}
	r.requireExact()
}

func TestForeignAndDamagedMessagesAreCountedAndSkipped(t *testing.T) {
	r := newRun(t, teststack.New(t))
	w := r.StartWorker()
	r.sendUntil(10)
	for _, value := range [][]byte{[]byte(`{"not":"ours"}`), nil, (&schema.Datagram{Fabric: "f"}).AppendValue(nil)} {
		r.Write(time.Now(), value)
	}
	r.storeUntil(30)
	r.requireExact()
	assert.EqualValues(t, 2, teststack.Metric(t, w.Metrics, "ibscope_worker_messages_total", "foreign"))
	assert.EqualValues(t, 1, teststack.Metric(t, w.Metrics, "ibscope_worker_messages_total", "damaged"))
}

func TestANewerMessageHoldsItsPartitionAndNoOther(t *testing.T) {
	r := newRun(t, teststack.New(t))
	w := r.StartWorker()
	r.storeUntil(10)
	held, err := r.Kafka.Progress(t.Context())
	require.NoError(t, err)
	newer, err := proto.Marshal(&schema.Envelope{Magic: 0x43534249, Format: 99})
	require.NoError(t, err)
	r.Write(time.Now(), newer)
	r.sendUntil(30)

	requireIncident(t, w, "newer_message")
	teststack.Eventually(t, "the other partition is stored", func() bool {
		progress, err := r.Kafka.Progress(t.Context())
		require.NoError(t, err)
		require.Equal(t, held[0].End, progress[0].Committed)
		return progress[1].Lag() == 0
	})
}

// refuse makes the server refuse every insert into a table.
func (r run) refuse(table string) (mend func()) {
	r.Query("ALTER TABLE " + table + " ADD CONSTRAINT fails CHECK fabric = ''")
	return func() { r.Query("ALTER TABLE " + table + " DROP CONSTRAINT fails") }
}

func awaitFailures(t *testing.T, w *teststack.Worker, count float64) {
	t.Helper()
	teststack.Eventually(t, "inserts have failed", func() bool { return teststack.Metric(t, w.Metrics, "ibscope_worker_insert_errors_total") >= count })
}

func TestAWorkerStopsReadingWhileItCannotStore(t *testing.T) {
	r := newRun(t, teststack.New(t))
	mend := r.refuse("node_polls")
	r.sendUntil(30)
	w := r.StartWorker(func(c *sink.Config) { c.BatchRows = 100 })
	awaitFailures(t, w, 6)
	assert.Less(t, teststack.Metric(t, w.Metrics, "ibscope_worker_messages_total"), 200.0, "of over 2,000")
	assert.False(t, w.Ready())
	mend()
	r.AwaitStored()
	teststack.Eventually(t, "the worker is ready", w.Ready)
	r.requireExact()
}

func TestARetryKeepsItsSettingsAndItsSnapshot(t *testing.T) {
	t.Parallel()
	r := newRun(t, teststack.New(t), func(c *simulator.Config) {
		c.Faults.Silences = []simulator.Silence{{Node: c.Fabric.Nodes[0].GUID, From: c.Start.Add(5 * time.Minute), Until: c.Start.Add(15 * time.Minute)}}
	})
	mend := r.refuse("rollup_minutes")
	r.sendUntil(30)
	// Each partition's messages make one batch, which the worker tries to store as it stops.
	first := r.StartWorker(func(c *sink.Config) { c.BatchWait = time.Hour })
	progress, err := r.Kafka.Progress(t.Context())
	require.NoError(t, err)
	teststack.Eventually(t, "the worker has read it all", func() bool {
		return int64(teststack.Metric(t, first.Metrics, "ibscope_worker_messages_total")) == progress[0].End+progress[1].End
	})
	first.Stop()
	require.Equal(t, "2\t0", r.Query("SELECT (SELECT uniqExact(partition) FROM batch_plans), count() FROM rollup_minutes"), "both batches must be planned and unfinished")

	r.Load("f", strings.ReplaceAll(r.Dump, "HDR", "NDR"), "", r.Config.Start)
	mend()
	r.StartWorker(func(c *sink.Config) { c.Counters.MaxGap = time.Minute })
	r.AwaitStored()
	r.requireShortByAtMost(0)
	assert.Equal(t, "200000000000", r.Query("SELECT DISTINCT capacity_bps FROM link_usage"))
}

func TestARetryOlderThanTheWindowIsLoudAndDoublesNothing(t *testing.T) {
	t.Parallel()
	r := newRun(t, teststack.New(t))
	r.Query("ALTER TABLE node_polls MODIFY SETTING non_replicated_deduplication_window = 0")
	mend := r.refuse("rollup_minutes")
	r.sendUntil(30)
	// Another topic's batches seem to have pushed every token out.
	r.Query("INSERT INTO batch_plans (topic, number, parts, planned_at) SELECT 'other', 1, 20000, now() + 3600")
	w := r.StartWorker()
	requireIncident(t, w, "retry_too_old")
	mend()
	r.AwaitStored()
	r.requireExact()
}
