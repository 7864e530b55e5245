package enrich_test

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

const epochMs = 1_800_000_000_000

var start = time.UnixMilli(epochMs)

// stage is enrich from datagram to rows, on one snapshot of a simulated fat tree.
type stage struct {
	simulator *simulator.Simulator
	history   enrich.History
	mapper    *enrich.Mapper
	tracker   *counters.Tracker
	batch     counters.Batch
	builder   enrich.RowBuilder
	rollup    enrich.Rollup
}

func newStage(tb testing.TB, tree simulator.FatTree) *stage {
	tb.Helper()
	fabric, err := tree.Fabric()
	require.NoError(tb, err)
	s := &stage{
		simulator: simulator.New(simulator.Config{Fabric: fabric, Start: start, Poll: 20 * time.Second}),
		history:   enrich.NewHistory([]enrich.SnapshotRef{{ID: 1, Fabric: "f"}}), tracker: counters.NewTracker(counters.DefaultSettings()),
	}
	agents, err := topology.ReadAgentMap("agents", strings.NewReader(s.simulator.AgentMap()))
	require.NoError(tb, err)
	s.mapper = enrich.NewMapper(&topology.Snapshot{ID: 1, Fabric: fabric, Agents: agents.Rules})
	return s
}

func (s *stage) build(tb testing.TB) *schema.Rows {
	rows, err := s.builder.Build(&s.batch, s.history, func(uint32) (*enrich.Mapper, error) { return s.mapper, nil })
	if err != nil {
		tb.Fatal(err)
	}
	s.rollup.Reset()
	s.rollup.Add(rows.Samples)
	return rows
}

func (s *stage) buildWithRollups(tb testing.TB) *schema.Rows {
	rows := s.build(tb)
	s.rollup.Fill(rows)
	return rows
}

// sweep returns a function that enriches one more poll of every port, and how many ports there are.
func (s *stage) sweep(tb testing.TB) (func(), int) {
	tb.Helper()
	var datagrams []*schema.Datagram
	var decoder sflow.Decoder
	require.NoError(tb, s.simulator.Advance(start.Add(20*time.Second), func(sent simulator.Datagram) error {
		d := &schema.Datagram{}
		require.True(tb, decoder.Decode(sent.Payload, sent.Agent, d))
		d.Fabric, d.ReceivedUnixMs, datagrams = "f", sent.Arrival.UnixMilli(), append(datagrams, d)
		return nil
	}))
	return func() {
		s.batch.Reset()
		for _, d := range datagrams {
			d.ReceivedUnixMs, d.UptimeMs = d.ReceivedUnixMs+20_000, d.UptimeMs+20_000
			for _, sample := range d.Counters {
				sample.Sequence, sample.OutOctets, sample.InOctets = sample.Sequence+1, sample.OutOctets+1e9, sample.InOctets+1e9
			}
			s.tracker.Observe(d, &s.batch)
		}
		s.build(tb)
	}, int(decoder.Stats.CounterSamples)
}

var smallTree = simulator.FatTree{Leaves: 4, Spines: 2, HostsPerLeaf: 8, Cables: 2, Rate: "4xHDR"}

func TestEnrichingAllocatesNothing(t *testing.T) {
	s := newStage(t, smallTree)
	sweep, ports := s.sweep(t)
	for range 200 { // Until the buffers have seen a sweep that crosses an hour.
		sweep()
	}
	assert.Zero(t, testing.AllocsPerRun(50, sweep))
	assert.Len(t, s.build(t).Samples, ports)
}

func BenchmarkEnrich(b *testing.B) {
	sweep, ports := newStage(b, simulator.FatTree{Leaves: 200, Spines: 32, HostsPerLeaf: 32, Cables: 1, Rate: "4xHDR"}).sweep(b)
	for range 5 {
		sweep()
	}
	b.ReportAllocs()
	for b.Loop() {
		sweep()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*ports), "ns/sample")
}

func firstSpinePort(endMs int64, durationMs uint32, bytes uint64) counters.Interval {
	return counters.Interval{
		Interface: counters.Interface{Agent: &counters.Agent{Agent: schema.Agent{Fabric: "f"}, IP: netip.MustParseAddr("198.18.0.1")}, IfIndex: 1},
		EndMs:     endMs, DurationMs: durationMs, Traffic: counters.Traffic{counters.TxBytes: bytes}, Known: schema.KnownTxBytes,
	}
}

func TestRollupsSpreadInProportionAndLoseNoByte(t *testing.T) {
	s, random := newStage(t, smallTree), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		interval := firstSpinePort(epochMs+random.Int64N(7_200_000), 1+random.Uint32N(900_000), random.Uint64()>>random.IntN(64))
		s.batch.Intervals = []counters.Interval{interval}
		rows := s.buildWithRollups(t)
		for periodMs, parts := range map[int64][]schema.LinkUsage{60_000: rows.Minutes, 3_600_000: rows.Hours} {
			var total uint64
			for _, part := range parts {
				overlap := min(interval.EndMs, part.StartS*1000+periodMs) - max(interval.StartMs(), part.StartS*1000)
				share := float64(interval.Traffic[counters.TxBytes]) * float64(overlap) / float64(interval.DurationMs)
				require.EqualValues(t, overlap, part.ByteMs)
				require.InDelta(t, share, float64(part.Bytes), 1+share*1e-12)
				total += part.Bytes
			}
			require.Equal(t, interval.Traffic[counters.TxBytes], total)
		}
	}
}

func TestARateAboveCapacityIsNotClamped(t *testing.T) {
	s := newStage(t, smallTree)
	s.batch.Intervals = []counters.Interval{firstSpinePort(epochMs+10_000, 10_000, 500e9), firstSpinePort(epochMs+30_000, 20_000, 100e9)}
	s.batch.Intervals[1].Agent = s.batch.Intervals[0].Agent
	minutes := s.buildWithRollups(t).Minutes
	require.Len(t, minutes, 1)
	assert.InDelta(t, 2, minutes[0].PeakUtilization, 1e-12)
	assert.EqualValues(t, 10_000, minutes[0].BusyMs)
}

func TestWhatCannotBeMappedIsKept(t *testing.T) {
	s := newStage(t, smallTree)
	s.batch.Intervals = []counters.Interval{firstSpinePort(epochMs, 1000, 7), firstSpinePort(epochMs, 1000, 8), firstSpinePort(epochMs, 1000, 9)}
	s.batch.Intervals[0].Agent.Fabric, s.batch.Intervals[0].IfSpeed = "mistyped", 100e9
	s.batch.Intervals[1].Agent.IP = netip.MustParseAddr("10.9.9.9")
	s.batch.Intervals[2].IfIndex = math.MaxUint32
	rows := s.buildWithRollups(t)
	for i, want := range []schema.Mapping{schema.NoSnapshot, schema.UnknownAgent, schema.NoSuchPort} {
		assert.Equal(t, want, rows.Samples[i].Mapping)
		assert.EqualValues(t, 7+i, rows.Samples[i].TxBytes)
	}
	assert.EqualValues(t, uint64(100e9), rows.Samples[0].CapacityBps)
	assert.Empty(t, rows.Minutes)
}

func TestHistory(t *testing.T) {
	history := enrich.NewHistory([]enrich.SnapshotRef{
		{ID: 1, Fabric: "a", ValidFromMs: 200}, {ID: 2, Fabric: "b"}, {ID: 3, Fabric: "a", ValidFromMs: 100},
		{ID: 4, Fabric: "a", ValidFromMs: 200}, {ID: 5, Fabric: "a", ValidFromMs: 300},
	})
	for at, want := range map[int64]uint32{0: 3, 199: 3, 200: 4, 299: 4, 300: 5} {
		assert.Equal(t, want, history.At("a", at), "at %d", at)
	}
	assert.Zero(t, history.At("c", 500))
}
