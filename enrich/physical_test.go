package enrich_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

// polledPort is a port on a 4xHDR link, which signals 6.375e13 bits in five minutes.
type polledPort struct {
	t       *testing.T
	mapper  *enrich.Mapper
	port    topology.Port
	tracker *counters.Tracker
	builder enrich.RowBuilder
	poller  uint32
}

func newPolledPort(t *testing.T) *polledPort {
	t.Helper()
	dump, err := topology.ReadDump("dump", strings.NewReader(simulator.FatTree{Leaves: 2, Spines: 1, HostsPerLeaf: 1, Cables: 1, Rate: "4xHDR"}.Dump()))
	require.NoError(t, err)
	fabric, _ := dump.Build(nil, nil)
	return &polledPort{t: t, mapper: enrich.NewMapper(&topology.Snapshot{ID: 1, Fabric: fabric}), port: fabric.Links[0].A.Port, tracker: counters.NewTracker(counters.DefaultSettings())}
}

func minuteMs(minute int) int64 { return time.Date(2026, 3, 1, 0, minute, 0, 0, time.UTC).UnixMilli() }

// send passes the tracker through a checkpoint each time, as a worker that is killed after each batch would.
func (p *polledPort) send(minute int, d *schema.Datagram) *schema.Rows {
	p.t.Helper()
	d.Fabric, d.NodeGuid, d.SubAgent, d.ReceivedUnixMs = "f", uint64(p.port.Node), p.poller, minuteMs(minute)
	var batch counters.Batch
	p.tracker.Observe(d, &batch)
	saved, err := p.tracker.Checkpoint()
	require.NoError(p.t, err)
	p.tracker, err = counters.RestoreTracker(counters.DefaultSettings(), saved)
	require.NoError(p.t, err)
	rows, err := p.builder.Build(&batch, enrich.NewHistory([]enrich.SnapshotRef{{ID: 1, Fabric: "f"}}), func(uint32) (*enrich.Mapper, error) { return p.mapper, nil })
	require.NoError(p.t, err)
	return rows
}

// read returns the sample's row, or nil if it was dropped.
func (p *polledPort) read(minute int, sample *schema.PhysicalSample) *schema.PhysicalRow {
	p.t.Helper()
	if sample.Port = uint32(p.port.Number); sample.ReadUnixMs == 0 {
		sample.ReadUnixMs = minuteMs(minute)
	}
	if rows := p.send(minute, &schema.Datagram{Physical: []*schema.PhysicalSample{sample}}); len(rows.Physical) > 0 {
		return &rows.Physical[0]
	}
	return nil
}

func corrected(symbols uint64) *schema.PhysicalSample {
	return &schema.PhysicalSample{Counts: &schema.BitCounts{CorrectedSymbols: &symbols, CorrectedSymbolsStuck: symbols == math.MaxUint32}}
}

func registers(ageMinutes, raw, symbol uint64) *schema.PhysicalSample {
	return &schema.PhysicalSample{Counts: &schema.BitCounts{MsSinceClear: new(ageMinutes * 60_000), ReceivedBits: new(ageMinutes * 1e13), RawErrors: &raw, SymbolErrors: &symbol}}
}

func TestCorrectedSymbolsGiveARateThatOutlastsTheirCounter(t *testing.T) {
	p := newPolledPort(t)
	assert.Nil(t, p.read(0, corrected(2e9)).Raw, "what was counted before is no rate")
	row := p.read(5, corrected(2e9+637_500_000))
	assert.Equal(t, schema.BitErrors{DurationMs: 300_000, Bits: 6.375e13, Raw: new(uint64(637_500_000)), Approximate: true}, row.BitErrors, "at the snapshot's rate")
	assert.Nil(t, row.LastingRawBER, "one interval may be a link that trained")
	assert.InEpsilon(t, 1e-5, *p.read(10, corrected(4e9)).LastingRawBER, 1e-6)
	for minute := 15; minute < 300; minute += 5 {
		row = p.read(minute, corrected(math.MaxUint32))
		require.True(t, row.Stuck)
		require.Nil(t, row.Raw)
		require.InEpsilon(t, 1e-5, *row.LastingRawBER, 1e-6)
	}
	assert.Zero(t, p.read(300, corrected(100)).BitErrors, "cleared")
	assert.Zero(t, *p.read(305, corrected(105)).LastingRawBER, "five errors make no rate")
	assert.Greater(t, *p.read(310, corrected(math.MaxUint32)).LastingRawBER, float32(6e-5), "it filled in one interval")
}

func TestRegistersLoseNoErrorToALostReplyAndInventNoneAtAClear(t *testing.T) {
	p := newPolledPort(t)
	p.read(0, registers(1, 1000, 7))
	assert.Zero(t, p.read(5, corrected(5)).DurationMs)
	assert.Equal(t, schema.BitErrors{DurationMs: 600_000, Bits: 1e14, Raw: new(uint64(500)), Symbol: new(uint64(2))}, p.read(10, registers(11, 1500, 9)).BitErrors)
	assert.Nil(t, p.read(60, registers(20, 9000, 30)).Raw, "cleared, and past the old values again")
	assert.Nil(t, p.read(65, registers(25, 1<<60, 30)).Raw, "more errors than bits")
	assert.Nil(t, p.read(70, registers(30, 9100, 30)).Raw)
	assert.Equal(t, uint64(50), *p.read(75, registers(35, 9150, 30)).Raw)

	repeated := registers(35, 9150, 30)
	repeated.ReadUnixMs = minuteMs(75)
	assert.Nil(t, p.read(200, repeated), "a scrape that found the same sample")
}

func TestAnAverageSinceTheClearIsNoRate(t *testing.T) {
	p := newPolledPort(t)
	sample := func(histogram ...uint64) *schema.PhysicalSample {
		return &schema.PhysicalSample{Counts: &schema.BitCounts{MeanRawBer: new(1e-3), EffectiveErrors: new(uint64(0))}, FecHistogram: histogram}
	}
	p.read(0, sample())
	row := p.read(5, sample(100, 10, 1))
	assert.Nil(t, row.Raw)
	assert.InEpsilon(t, 1e-3, *row.MeanRawBER, 1e-6)
	row = p.read(10, sample(1100, 40, 6))
	assert.Equal(t, []uint64{1000, 30, 5}, row.Histogram)
	assert.Equal(t, uint64(40), *row.Raw)
	assert.True(t, row.Approximate)
}

func TestAPortFollowsOnePollerAndPrefersTheOneThatReadsMore(t *testing.T) {
	p := newPolledPort(t)
	from := func(poller uint32, minute int, sample *schema.PhysicalSample) *schema.PhysicalRow {
		p.poller = poller
		return p.read(minute, sample)
	}
	from(1, 0, corrected(0))
	assert.Nil(t, from(2, 1, corrected(10)))
	assert.Nil(t, from(3, 2, registers(2, 20, 0)).Raw, "the two clocks may differ")
	for minute := uint64(7); minute < 30; minute += 5 {
		assert.Nil(t, from(1, int(minute)-2, corrected(10*minute)))
		assert.Nil(t, from(4, int(minute)-1, registers(minute-1, 10*minute-10, 0)))
		assert.Equal(t, uint64(50), *from(3, int(minute), registers(minute, 10*minute, 0)).Raw)
	}
	assert.Equal(t, uint64(90), *from(4, 36, registers(36, 360, 0)).Raw, "it takes over from one that missed its turn")
}

func TestANewCableStartsWithNoPastAndADevicesTextIsCleaned(t *testing.T) {
	p := newPolledPort(t)
	with := func(minute uint64, cable *schema.Cable) *schema.PhysicalRow {
		sample := registers(minute+1, minute*12_750, 0)
		sample.Cable = cable
		return p.read(int(minute), sample)
	}
	for minute := uint64(0); minute < 60; minute += 5 {
		assert.Nil(t, with(minute, &schema.Cable{Serial: "A"}).UsualRawBER)
	}
	row := with(60, nil)
	assert.InEpsilon(t, 1e-9, *row.UsualRawBER, 1e-3)
	assert.Equal(t, []any{"A", false, minuteMs(0)}, []any{row.Cable.Serial, row.CableRead, row.CableSinceMs})

	nan := float32(math.NaN())
	row = with(65, &schema.Cable{Serial: " B\x1b\xff ", Vendor: strings.Repeat("v", 999), TemperatureC: &nan, RxPowerMw: []float32{1, nan}})
	assert.Equal(t, []any{"B", 64, minuteMs(65)}, []any{row.Cable.Serial, len(row.Cable.Vendor), row.CableSinceMs})
	for _, unknown := range []any{row.UsualRawBER, row.LastingRawBER, row.Raw, row.Cable.TemperatureC, row.Cable.RxPowerMw} {
		assert.Nil(t, unknown)
	}
}

func TestASwitchsOwnWaitTickComesBeforeThatOfItsRate(t *testing.T) {
	p, minute := newPolledPort(t), 0
	bitsATick := func(waitTick uint32) uint16 {
		minute++
		assert.NotNil(t, p.read(minute, corrected(0)), "physical records in between")
		rows := p.send(minute, &schema.Datagram{Counters: []*schema.CounterSample{{Ifindex: uint32(p.port.Number), HasInterface: true, ReadUnixMs: minuteMs(minute), WaitTick: waitTick}}})
		if len(rows.Samples) == 0 {
			return 0
		}
		return rows.Samples[0].WaitTickBits
	}
	assert.Equal(t, []uint16{0, 64, 64, 1024, 64, 64}, []uint16{bitsATick(0), bitsATick(0), bitsATick(8), bitsATick(32), bitsATick(3), bitsATick(256 + 32)})
	p.builder.IgnoresDevices = true
	assert.EqualValues(t, 64, bitsATick(32), "a plan of the version before")
}

func TestTheSumOfAnAdaptersPlanesIsNotTheFirstPlanesTraffic(t *testing.T) {
	dump, err := topology.ReadDump("xdr", strings.NewReader(testfiles.Read(t, testfiles.Reference(t, "cases/xdr-planes.txt"))))
	require.NoError(t, err)
	fabric, _ := dump.Build(nil, nil)
	for lanes, want := range map[uint8]uint64{1: 1000, 4: 0} {
		p := newPolledPort(t)
		p.mapper, p.port = enrich.NewMapper(&topology.Snapshot{ID: 1, Fabric: fabric}), topology.Port{Node: 0x0200000000000050, Number: 1}
		var rows *schema.Rows
		for minute := range 2 {
			sample := &schema.CounterSample{Ifindex: 1, HasInterface: true, ReadUnixMs: minuteMs(minute), IfSpeed: uint64(lanes) * 200e9, OutOctets: 1000 * uint64(minute)}
			sample.SetInfo(schema.PortInfo{State: schema.Active, Width: 1 << lanes, Speed: schema.SpeedNamed("XDR")})
			rows = p.send(minute, &schema.Datagram{Counters: []*schema.CounterSample{sample}})
		}
		assert.Equal(t, want, rows.Samples[0].TxBytes)
		assert.Equal(t, want != 0, rows.Samples[0].Known&schema.KnownTxBytes != 0)
	}
}
