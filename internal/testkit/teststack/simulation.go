package teststack

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/loadtest/demo"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

// SmallTree has 6 switches, 16 hosts and 32 links.
var SmallTree = simulator.FatTree{Leaves: 4, Spines: 2, HostsPerLeaf: 4, Cables: 2, Rate: "4xHDR"}

// TotalsSQL gives each direction's bytes, keyed as Truth keys them, in each place that has them.
var TotalsSQL = map[string]string{
	"port_samples, sent":     "SELECT guid, port, sum(tx_bytes) FROM port_samples GROUP BY ALL",
	"port_samples, received": "SELECT peer_guid, peer_port, sum(rx_bytes) FROM port_samples GROUP BY ALL",
	"link_usage":             "SELECT src_guid, src_port, sum(bytes) FROM link_usage GROUP BY ALL",
	"link_usage_hourly":      "SELECT src_guid, src_port, sum(bytes) FROM link_usage_hourly GROUP BY ALL",
}

// Fabric returns what a whole dump describes.
func Fabric(tb testing.TB, dump string) *topology.Fabric {
	tb.Helper()
	read, err := topology.ReadDump("dump", strings.NewReader(dump))
	require.NoError(tb, err)
	fabric, problems := read.Build(nil, nil)
	require.NoError(tb, topology.Refusal(problems))
	return fabric
}

// Key returns a port as Numbers keys a row that starts with its GUID and number.
func Key(port topology.Port) string { return fmt.Sprintf("%s %d", port.Node, port.Number) }

// Truth returns what every cabled port sent between two times.
func Truth(source *simulator.Simulator, fabric *topology.Fabric, from, until time.Time) map[string]uint64 {
	truth := map[string]uint64{}
	for _, link := range fabric.Links {
		for _, port := range []topology.Port{link.A.Port, link.B.Port} {
			truth[Key(port)] = source.Bytes(port, from, until)
		}
	}
	return truth
}

// RequireTotals holds the raw rows and both rollups to the truth, to the byte.
func RequireTotals(tb testing.TB, truth map[string]uint64, query func(string) string) {
	tb.Helper()
	for place, totals := range TotalsSQL {
		RequireSame(tb, truth, Numbers[uint64](tb, query(totals)), place)
	}
}

// Scenario is a simulation on SmallTree whose traffic starts and ends inside the run.
type Scenario struct {
	*simulator.Simulator
	Config simulator.Config
	Dump   string
	End    time.Time
}

// SinceScenario is a --since that reaches back to the start of a run from NewScenario, also in the
// next hour, and is short enough to be answered by the minute.
const SinceScenario = "--since=5h55m"

// NewScenario returns a run that started some hours ago at five past, is polled every 20 s, and lasts that long.
func NewScenario(tb testing.TB, length time.Duration, edits ...func(*simulator.Config)) *Scenario {
	tb.Helper()
	return NewScenarioFrom(tb, HoursAgo(4).Add(5*time.Minute), length, edits...)
}

// NewScenarioFrom is NewScenario with a start of the caller's.
func NewScenarioFrom(tb testing.TB, start time.Time, length time.Duration, edits ...func(*simulator.Config)) *Scenario {
	tb.Helper()
	s := &Scenario{Dump: SmallTree.Dump(), End: start.Add(length)}
	s.Config = simulator.Config{
		Fabric: Fabric(tb, s.Dump), Seed: 1, Start: start, Poll: 20 * time.Second,
		TrafficFrom: start.Add(2 * time.Minute), TrafficUntil: s.End.Add(-2 * time.Minute),
	}
	for _, edit := range edits {
		edit(&s.Config)
	}
	s.Simulator = simulator.New(s.Config)
	return s
}

// At returns a time in the run.
func (s *Scenario) At(offset time.Duration) time.Time { return s.Config.Start.Add(offset) }

// Truth returns what every cabled port sends in the whole run.
func (s *Scenario) Truth() map[string]uint64 {
	return Truth(s.Simulator, s.Config.Fabric, s.Config.Start, s.End)
}

// Play loads a scenario's topology, and sends and stores all of it. A worker must be running.
func (p *Pipeline) Play(fabric string, s *Scenario) {
	p.TB.Helper()
	p.Load(fabric, s.Dump, s.AgentMap(), s.Config.Start)
	p.Send(fabric, s.Simulator, s.End)
	p.AwaitStored()
}

// StoreDemo puts the demo's hour into the pipeline, attributed, under the fabric name demo. A nil dump is its own fat tree.
func (p *Pipeline) StoreDemo(dump *topology.Dump) *demo.Demo {
	p.TB.Helper()
	worker := p.StartWorker()
	defer worker.Stop()
	from := time.Now()
	d, err := demo.New(dump, demo.Options{Fabric: "demo", Seed: 1})
	require.NoError(p.TB, err)
	require.NoError(p.TB, d.StoreHistory(p.TB.Context(), p.Kafka, p.Store, zap.NewNop(), io.Discard))
	p.Attribute("demo", from.Add(-min(d.AttributedHistory(), 20*time.Minute)), time.Now())
	return d
}
