package counters_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/schema"
)

const (
	epochMs  = 1_800_000_000_000
	second   = 1000
	minute   = 60 * second
	hour     = 60 * minute
	day      = 24 * hour
	maxGapMs = 15 * minute
)

// reading is one sample of one port. Its times are in milliseconds, and at counts from epochMs.
type reading struct {
	at, uptime, sequence int64
	bytes                uint64
}

func (r reading) datagram() *schema.Datagram {
	return &schema.Datagram{
		Fabric: "f", Agent: []byte{10, 0, 0, 1}, ReceivedUnixMs: epochMs + r.at, UptimeMs: uint32(r.uptime),
		Counters: []*schema.CounterSample{{
			Ifindex: 1, Sequence: uint32(r.sequence), HasInterface: true, OutOctets: r.bytes,
			HasInfiniband: true, Errors: make([]uint64, schema.ErrorCounters),
		}},
	}
}

// steady is the nth sample of a port that is polled every 20 s, and sends a byte a millisecond.
func steady(n int64) reading {
	return reading{at: n * 20 * second, uptime: day + n*20*second, sequence: 500 + n, bytes: uint64(1e9 + n*20*second)}
}

func (r reading) delayed(ms int64) reading {
	r.at += ms
	return r
}

type port struct {
	*counters.Tracker
	counters.Batch
}

func newPort() *port { return &port{Tracker: counters.NewTracker(counters.DefaultSettings())} }

func (p *port) observe(d *schema.Datagram) counters.Outcome {
	p.Tally = counters.Tally{}
	p.Observe(d, &p.Batch)
	return counters.Outcome(slices.Index(p.Tally[:], 1))
}

func (p *port) see(readings ...reading) []string {
	var outcomes []string
	for _, r := range readings {
		outcomes = append(outcomes, p.observe(r.datagram()).String())
	}
	return outcomes
}

func (p *port) bytes() (total uint64) {
	for _, interval := range p.Intervals {
		total += interval.Traffic[counters.TxBytes]
	}
	return total
}

func TestOutcomes(t *testing.T) {
	rebooted := func(at, uptime, sequence int64) reading { return reading{at, uptime, sequence, uint64(uptime)} }
	for name, c := range map[string]struct {
		readings []reading
		want     []string
		bytes    uint64
	}{
		"a lost datagram is spanned": {[]reading{steady(3)}, []string{"row"}, 60_000},
		"a repeat":                   {[]reading{steady(1), steady(1).delayed(50), steady(2)}, []string{"row", "duplicate", "row"}, 40_000},
		"late":                       {[]reading{steady(2), steady(1).delayed(25 * second), steady(3)}, []string{"row", "late", "row"}, 60_000},
		"late by hours":              {[]reading{steady(2), steady(1).delayed(3 * hour), steady(3)}, []string{"row", "late", "row"}, 60_000},
		"the longest gap":            {[]reading{steady(45)}, []string{"row"}, maxGapMs},
		"a longer one":               {[]reading{steady(46), steady(47)}, []string{"silence", "row"}, 20_000},
		"a restart": {
			[]reading{rebooted(90*second, 30*second, 1), rebooted(110*second, 50*second, 2)}, []string{"restart", "row"}, 20_000,
		},
		"one from before a restart": {
			[]reading{rebooted(90*second, 30*second, 1), steady(1).delayed(80 * second), rebooted(110*second, 50*second, 2)},
			[]string{"restart", "late", "row"}, 20_000,
		},
		"a young agent's late sample is no second restart": {
			[]reading{rebooted(90*second, 5*second, 1), rebooted(130*second, 45*second, 3), rebooted(160*second, 25*second, 2), rebooted(170*second, 85*second, 5)},
			[]string{"restart", "row", "restart", "row"}, 80_000,
		},
		"a young agent's second restart": {
			[]reading{rebooted(90*second, 5*second, 1), rebooted(130*second, 45*second, 3), rebooted(160*second, 5*second, 1), rebooted(180*second, 25*second, 2)},
			[]string{"restart", "row", "restart", "row"}, 60_000,
		},
		"a restart that keeps the hardware's counters": {
			[]reading{{20 * second, 5 * second, 1, 2e9}, {40 * second, 25 * second, 2, 2e9 + 7}}, []string{"restart", "row"}, 7,
		},
		"a sequence reset": {
			[]reading{{20 * second, day + 20*second, 1, 2e9}, {40 * second, day + 40*second, 2, 2e9 + 7}}, []string{"sequence_reset", "row"}, 7,
		},
		"a cleared counter": {
			[]reading{{20 * second, day + 20*second, 501, 5}, {40 * second, day + 40*second, 502, 12}}, []string{"counter_decrease", "row"}, 7,
		},
	} {
		p := newPort()
		require.Equal(t, []string{"first_sample"}, p.see(steady(0)))
		assert.Equal(t, c.want, p.see(c.readings...), name)
		assert.Equal(t, c.bytes, p.bytes(), name)
	}
}

func TestRowsTileTimeThroughDelaysRepeatsAndWraps(t *testing.T) {
	tiled := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var arrivals []reading
		for n := range int64(100) {
			r := steady(n)
			r.uptime, r.sequence = r.uptime-day-1000*second, n-50
			for range random.IntN(3) {
				delay := random.Int64N(8 * second)
				if n > 5 && n < 95 && random.IntN(20) == 0 {
					delay += 30 * second
				}
				arrivals = append(arrivals, r.delayed(delay))
			}
		}
		slices.SortStableFunc(arrivals, func(a, b reading) int { return int(a.at - b.at) })
		p := newPort()
		p.see(arrivals...)

		newest := slices.MaxFunc(arrivals, func(a, b reading) int { return int(a.sequence - b.sequence) })
		require.Equal(t, newest.bytes-arrivals[0].bytes, p.bytes(), "seed %d", seed)
		end := epochMs + arrivals[0].at
		for _, row := range p.Intervals {
			require.EqualValues(t, row.DurationMs, row.Traffic[counters.TxBytes], "seed %d: the rate is wrong", seed)
			if arrivals[0].at%(20*second) < 8*second && arrivals[0].sequence < -44 {
				require.Equal(t, end, row.StartMs(), "seed %d", seed)
				tiled++
			}
			end = row.EndMs
		}
	}
	assert.Greater(t, tiled, 10_000, "most runs must start on time, or their rows' ends go unchecked")
}

func TestRowsFollowReceiveTimeWhenTheAgentsClockIsWrong(t *testing.T) {
	for name, uptime := range map[string]func(int64) int64{
		"stands still":      func(int64) int64 { return 0 },
		"counts in seconds": func(ms int64) int64 { return ms / 1000 },
		"runs 1% fast":      func(ms int64) int64 { return ms + ms/100 },
		"runs 1% slow":      func(ms int64) int64 { return ms - ms/100 },
	} {
		p := newPort()
		for n := range int64(1000) {
			r := steady(n)
			r.uptime = uptime(r.uptime)
			p.see(r)
		}
		assert.Equal(t, steady(999).bytes-steady(0).bytes, p.bytes(), name)
		for i, row := range p.Intervals {
			require.InEpsilon(t, 20*second, row.DurationMs, 0.011, "%s, row %d", name, i)
			require.InDelta(t, epochMs+steady(int64(i+1)).at, row.EndMs, 17*second, "%s, row %d", name, i)
		}
	}
}

func TestAReceiverClockThatWasAnHourOffSilencesNoPortForLong(t *testing.T) {
	for _, offset := range []int64{hour, -hour} {
		for _, uptimeAtStart := range []int64{minute, 40 * minute, day} {
			for _, wrongFrom := range []int64{0, 10} {
				p := newPort()
				for n := range int64(100) {
					r := steady(n)
					if r.uptime += uptimeAtStart - day; n >= wrongFrom && n < 20 {
						r.at += offset
					}
					p.see(r)
				}
				right := slices.DeleteFunc(slices.Clone(p.Intervals), func(row counters.Interval) bool {
					return row.EndMs <= epochMs+steady(20).at || row.EndMs > epochMs+steady(99).at
				})
				require.NotEmpty(t, right)
				assert.LessOrEqual(t, right[0].StartMs(), epochMs+steady(20).at+maxGapMs)
				assert.Equal(t, epochMs+steady(99).at, right[len(right)-1].EndMs)
				for _, row := range p.Intervals {
					assert.EqualValues(t, row.DurationMs, row.Traffic[counters.TxBytes], "offset %d, uptime %d, from %d", offset, uptimeAtStart, wrongFrom)
				}
			}
		}
	}
}

func TestAPortFollowsOnePollerUntilThatMissesThreeSweeps(t *testing.T) {
	p := newPort()
	read := func(poller uint32, sweepSeconds, atSeconds int64) string {
		d := reading{at: atSeconds * second, bytes: uint64(atSeconds)}.datagram()
		d.NodeGuid, d.SubAgent, d.SweepMs = 7, poller, uint32(sweepSeconds*second)
		d.Counters[0].ReadUnixMs = epochMs + atSeconds*second + int64(poller)*hour
		return p.observe(d).String()
	}
	assert.Equal(t,
		[]string{"first_sample", "other_poller", "row", "duplicate", "late", "other_poller", "row", "other_poller", "row"},
		[]string{read(0, 10, 0), read(1, 10, 5), read(0, 10, 10), read(0, 10, 10), read(0, 10, 0), read(1, 10, 40), read(1, 10, 45), read(0, 10, 50), read(2, 5, 51)})
	assert.EqualValues(t, 51, p.bytes())
	assert.EqualValues(t, epochMs+51*second, p.Intervals[2].EndMs, "the pollers' clocks are hours apart")
}

func TestUnknownIsNotZero(t *testing.T) {
	const all = schema.KnownTxBytes | schema.KnownRxBytes | schema.KnownTxPackets | schema.KnownRxPackets
	for name, c := range map[string]struct {
		edit func(*schema.CounterSample)
		want schema.Known
	}{
		"all there":           {func(*schema.CounterSample) {}, all},
		"no interface record": {func(s *schema.CounterSample) { s.HasInterface = false }, schema.KnownTxPackets | schema.KnownRxPackets},
		"unsupported":         {func(s *schema.CounterSample) { s.InOctets = schema.Unknown }, all &^ schema.KnownRxBytes},
		"32-bit words, stuck": {func(s *schema.CounterSample) { s.OutOctets = 4 * math.MaxUint32 }, all &^ schema.KnownTxBytes},
		"32-bit packets that may have gone round": {
			func(s *schema.CounterSample) { s.HasInfiniband, s.OutOctets = false, s.OutOctets<<24 }, all &^ schema.KnownTxPackets,
		},
	} {
		p := newPort()
		for n := range int64(2) {
			d := steady(n).datagram()
			c.edit(d.Counters[0])
			p.observe(d)
		}
		require.Len(t, p.Intervals, 1, name)
		assert.Equal(t, c.want, p.Intervals[0].Known, name)
	}
}

func TestErrorCounters(t *testing.T) {
	type change struct {
		sample    int
		increase  uint64
		saturated bool
	}
	for name, c := range map[string]struct {
		values []uint64
		want   []change
	}{
		"old errors are not new": {[]uint64{7, 7, 9}, []change{{2, 2, false}}},
		"cleared":                {[]uint64{200, 3, 0}, []change{{1, 3, false}}},
		"runs into its maximum":  {[]uint64{250, 255, 255}, []change{{1, 5, true}}},
		"found stuck":            {[]uint64{255, 255, 255}, []change{{1, 0, true}}},
		"a wide one passes it":   {[]uint64{300, 0, 255}, []change{{2, 255, false}}},
		"unsupported":            {[]uint64{schema.Unknown, schema.Unknown, 4}, nil},
	} {
		p := newPort()
		for n, value := range c.values {
			d := steady(int64(n)).datagram()
			d.Counters[0].Errors[schema.LinkDownedCounter] = value
			p.observe(d)
		}
		var got []change
		for _, e := range p.Errors {
			require.Equal(t, schema.LinkDownedCounter, e.Counter)
			got = append(got, change{e.Interval + 1, e.Increase, e.Saturated})
		}
		assert.Equal(t, c.want, got, name)
		assert.EqualValues(t, 40_000, p.bytes(), "%s: errors are no break", name)
	}
}

func TestLimitsRefuseNewcomersAndFreeUpAgain(t *testing.T) {
	p := &port{Tracker: counters.NewTracker(counters.Settings{MaxGap: 15 * time.Minute, MaxAgents: 2, MaxPorts: 3})}
	stranger := func(n int64, subAgent, ifIndex uint32) counters.Outcome {
		d := steady(n).datagram()
		d.SubAgent, d.Counters[0].Ifindex = subAgent, ifIndex
		return p.observe(d)
	}
	p.see(steady(0))
	assert.Equal(t, []counters.Outcome{counters.FirstSample, counters.TooManyAgents, counters.FirstSample, counters.TooManyPorts},
		[]counters.Outcome{stranger(0, 1, 1), stranger(0, 2, 1), stranger(0, 1, 2), stranger(0, 1, 3)})
	for n := range int64(1100) {
		require.Equal(t, []string{"row"}, p.see(steady(n+1)))
	}
	assert.Equal(t, 1, p.Ports())
	assert.Equal(t, counters.FirstSample, stranger(1101, 2, 1))
}

// wild returns a datagram in which anything may have happened to the clocks and counters.
func wild(random *rand.Rand, n int64) *schema.Datagram {
	r := steady(n / 4)
	for _, field := range []*int64{&r.at, &r.uptime, &r.sequence} {
		if random.IntN(12) == 0 {
			*field += []int64{-hour, hour, -day, 17 * second, -600}[random.IntN(5)]
		}
	}
	d := r.datagram()
	d.SubAgent, d.HostName = random.Uint32N(4), []string{"", "", "a", "b"}[random.IntN(4)]
	d.Counters[0].Errors[random.IntN(schema.ErrorCounters)] = []uint64{0, 15, 255, 300}[random.IntN(4)]
	if d.SubAgent >= 2 {
		d.NodeGuid, d.SweepMs, d.Counters[0].ReadUnixMs, d.Counters[0].PortXmitWait = 7, 5000, epochMs+r.uptime-day, r.bytes
		d.Counters[0].SetInfo(schema.PortInfo{State: schema.PortState(random.IntN(5)), MTU: 2048})
	}
	d.Counters[0].HasInfiniband = random.IntN(10) > 0
	return d
}

func TestARestoredTrackerGoesOnExactlyAsTheOriginal(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 1))
		original, restored := newPort(), newPort()
		for n := range int64(2500) {
			d := wild(random, n)
			require.Equal(t, original.observe(d), restored.observe(d), "seed %d, datagram %d", seed, n)
			state, err := restored.Checkpoint()
			require.NoError(t, err)
			restored.Tracker, err = counters.RestoreTracker(counters.DefaultSettings(), state)
			require.NoError(t, err)
		}
		require.Equal(t, original.Batch, restored.Batch)
		for _, row := range original.Intervals {
			require.True(t, row.DurationMs > 0 && row.DurationMs <= maxGapMs)
		}
	}
}

func TestAPortsTimeAsActiveSpansNoRestartAndNoSilence(t *testing.T) {
	const up, down = 3, 1
	for resumes, wantSince := range map[int64]int64{8: 0, 15: 5 * minute} {
		p := newPort()
		for _, n := range []int64{0, 1, 2, resumes} {
			d := steady(n).datagram()
			d.Counters[0].IfStatus = up
			p.observe(d)
		}
		assert.Equal(t, epochMs+wantSince, p.Statuses[len(p.Statuses)-1].SinceMs, resumes)
	}
	for ifStatus, wantSince := range map[uint32]int64{up: 5 * minute, down: 0} {
		p := newPort()
		for _, r := range []reading{steady(0), steady(1), {at: 5 * minute, uptime: 30 * second, sequence: 1}, {at: 5*minute + 20*second, uptime: 50 * second, sequence: 2}} {
			d := r.datagram()
			d.Counters[0].IfStatus = ifStatus
			p.observe(d)
		}
		assert.Equal(t, epochMs+wantSince, p.Statuses[len(p.Statuses)-1].SinceMs, ifStatus)
	}
}
