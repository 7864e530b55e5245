package counters_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/schema"
)

const (
	samples   = 12
	bytesEach = 20_000_000_000 // In each interval of 20 s, which is 8 Gb/s.
	// The counters start so low that a rise from 0 to their true value is one that a link could carry.
	startedAt = 10
)

// trueSample returns the nth sample of a port whose counters all rise steadily, but for an old count of errors.
func trueSample(n int64, shortPackets bool) *schema.Datagram {
	d, total := steady(n).datagram(), uint64(startedAt+n)
	s := d.Counters[0]
	s.OutOctets, s.InOctets = total*bytesEach, total*bytesEach
	s.PortXmitPkts, s.PortRcvPkts, s.OutPackets, s.InPackets = total*5e6, total*5e6, total*5e6, total*5e6
	if shortPackets {
		s.PortXmitPkts, s.PortRcvPkts = schema.Unknown, schema.Unknown
	}
	s.ReadUnixMs, s.PortXmitWait, s.Errors[schema.SymbolErrorCounter] = d.ReceivedUnixMs, total*1000, 900
	return d
}

func TestWrongReadingsCostOnlyTheIntervalsBesideThem(t *testing.T) {
	counterOf := map[string]func(*schema.CounterSample) []*uint64{
		"bytes sent":     func(s *schema.CounterSample) []*uint64 { return []*uint64{&s.OutOctets} },
		"bytes received": func(s *schema.CounterSample) []*uint64 { return []*uint64{&s.InOctets} },
		"packets":        func(s *schema.CounterSample) []*uint64 { return []*uint64{&s.PortXmitPkts} },
		"short packets":  func(s *schema.CounterSample) []*uint64 { return []*uint64{&s.OutPackets} },
		"waits":          func(s *schema.CounterSample) []*uint64 { return []*uint64{&s.PortXmitWait} },
		"errors":         func(s *schema.CounterSample) []*uint64 { return []*uint64{&s.Errors[schema.SymbolErrorCounter]} },
		"all": func(s *schema.CounterSample) []*uint64 {
			return []*uint64{&s.OutOctets, &s.InOctets, &s.PortXmitPkts, &s.PortRcvPkts, &s.PortXmitWait, &s.Errors[schema.SymbolErrorCounter]}
		},
	}
	want := counters.Traffic{bytesEach, bytesEach, 5e6, 5e6, 1000}
	for name, spoiled := range counterOf {
		for _, value := range []uint64{0, 1 << 63} {
			t.Run(fmt.Sprint(name, " read as ", value), func(t *testing.T) {
				p := newPort()
				for n := range int64(samples) {
					d := trueSample(n, name == "short packets")
					for _, counter := range spoiled(d.Counters[0]) {
						if n == 5 {
							*counter = value
						}
					}
					p.Observe(d, &p.Batch)
					// A worker may be replaced between any two samples.
					checkpoint, err := p.Checkpoint()
					require.NoError(t, err)
					p.Tracker, err = counters.RestoreTracker(p.Settings, checkpoint)
					require.NoError(t, err)
				}
				for counter, each := range want {
					measured := 0
					for _, interval := range p.Intervals {
						if interval.Known&(1<<counter) != 0 {
							measured++
							assert.Equal(t, each, interval.Traffic[counter], "counter %d", counter)
						}
					}
					assert.GreaterOrEqual(t, measured, samples-1-2, "counter %d", counter)
				}
				assert.Empty(t, p.Errors, "no error happened")
				assert.EqualValues(t, samples-1, p.Tally[counters.Row]+p.Tally[counters.CounterDecrease]+p.Impossible, "every sample is counted")
			})
		}
	}
}

func TestWhichRisesAreBelieved(t *testing.T) {
	const fastestIn20s, longUsed = 2.4e12 / 8 * 20, 1e15
	for name, c := range map[string]struct {
		counts       []uint64
		firstRelease bool
		want         []uint64
		impossible   uint64
	}{
		"the fastest link's rate":      {counts: []uint64{1, 1 + fastestIn20s}, want: []uint64{fastestIn20s}},
		"a tenth more":                 {counts: []uint64{1, 1.1 * fastestIn20s, 1.1*fastestIn20s + 7}, want: []uint64{7}, impossible: 1},
		"a first reading of 0":         {counts: []uint64{0, longUsed, longUsed + 7}, want: []uint64{7}, impossible: 1},
		"a stale reading":              {counts: []uint64{5000, 4000, 6000, 6007}, want: []uint64{7}, impossible: 1},
		"several readings of 0":        {counts: []uint64{5000, 0, 0, 0, 9000, 9007}, want: []uint64{0, 0, 7}, impossible: 1},
		"a true clear costs one":       {counts: []uint64{5000, 0, 3000, 6000, 9000}, want: []uint64{3000, 3000, 3000}},
		"a true clear of an idle port": {counts: []uint64{5000, 0, 0, 70, 9000}, want: []uint64{0, 70, 8930}},
		"the first release's rules":    {counts: []uint64{5000, 0, 6000, 1 << 63}, firstRelease: true, want: []uint64{6000, 1<<63 - 6000}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPort()
			p.Settings.FirstRelease = c.firstRelease
			for n, count := range c.counts {
				r := steady(int64(n))
				r.bytes = count
				p.Observe(r.datagram(), &p.Batch)
			}
			var got []uint64
			for _, interval := range p.Intervals {
				got = append(got, interval.Traffic[counters.TxBytes])
			}
			assert.Equal(t, c.want, got)
			assert.Equal(t, c.impossible, p.Impossible)
		})
	}
}

func TestErrorsAfterAReadingOfZero(t *testing.T) {
	for name, c := range map[string]struct {
		counts []uint64
		want   uint64
	}{
		"back where it was":        {[]uint64{900, 0, 900}, 0},
		"back, with three more":    {[]uint64{900, 0, 903}, 3},
		"cleared, and a few more":  {[]uint64{900, 0, 40}, 40},
		"cleared, and far more":    {[]uint64{900, 0, 5000}, 5000},
		"cleared, and more later":  {[]uint64{900, 0, 0, 900}, 900},
		"one, cleared and another": {[]uint64{1, 0, 1}, 1},
	} {
		p := newPort()
		for n, count := range c.counts {
			d := steady(int64(n)).datagram()
			d.Counters[0].Errors[schema.PortRcvErrors] = count
			p.Observe(d, &p.Batch)
		}
		var got uint64
		for _, change := range p.Errors {
			got += change.Increase
		}
		assert.Equal(t, c.want, got, name)
	}
}
