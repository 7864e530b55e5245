package simulator

import (
	"math"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

// Decay adds to the raw error rate of what a port receives. It starts at a rate, and grows until it reaches Worst.
// From 3e-4 on, error correction is overwhelmed, and there are symbol errors.
type Decay struct {
	Port         topology.Port
	From         time.Time
	Start, Worst float64
	TenfoldEvery time.Duration
}

// reaches returns when the decay has grown to a rate.
func (d Decay) reaches(ber float64) time.Time {
	return d.From.Add(time.Duration(math.Log10(ber/d.Start) * float64(d.TenfoldEvery)))
}

// upTo returns the integral of its rate, in errors for each bit a second.
func (d Decay) upTo(t time.Time) float64 {
	growth, worstAt := math.Ln10/d.TenfoldEvery.Seconds(), d.reaches(d.Worst)
	growing := max(0, min(t.Sub(d.From), worstAt.Sub(d.From)).Seconds())
	return d.Start*math.Expm1(growth*growing)/growth + d.Worst*max(0, t.Sub(worstAt).Seconds())
}

func (s *Simulator) applyDecays() {
	const overwhelming = 3e-4
	for _, decay := range s.config.Faults.Decays {
		if d := s.network.byPort[decay.Port]; decay.Worst >= overwhelming {
			d.errors = append(d.errors, Errors{Port: decay.Port, Counter: schema.SymbolErrorCounter, From: decay.reaches(overwhelming), PerSecond: 0.5})
		}
	}
}

type chip struct {
	laneBps, medianBER float64
	fecMode, nm        uint32
}

// chips has the speeds with error correction.
var chips = map[string]chip{
	"EDR": {25.78125e9, 1e-13, 2, 16}, "HDR": {53.125e9, 4e-9, 13, 16}, "NDR": {106.25e9, 4e-9, 14, 7}, "XDR": {212.5e9, 4e-9, 14, 0},
}

func (d *direction) signalBps() float64 {
	return float64(d.active.Lanes) * chips[d.active.Speed].laneBps
}

// signal is how well a healthy port receives.
type signal struct{ rawBER, effectiveBER, phase float64 }

// signalAt follows a real site's 30,458 ports: the 99th percentile of the raw rate is 25 times the median,
// and half have effective errors. It leaves out the worst thousandth, which were not healthy.
func (s *Simulator) signalAt(d *direction) signal {
	const sigma, mostSigmas = 1.384, 3
	dice := s.diceOf(d.from)
	return signal{
		rawBER:       chips[d.active.Speed].medianBER * math.Exp(sigma*min(dice.NormFloat64(), mostSigmas)),
		effectiveBER: max(0, 2*dice.Float64()-1) * 2e-14,
		phase:        2 * math.Pi * dice.Float64(),
	}
}

// RawErrors returns the wrong bits that a cabled port truly received between two times.
// A healthy rate swings by half, as with the temperature.
func (s *Simulator) RawErrors(port topology.Port, from, until time.Time) uint64 {
	const swing, radiansASecond = 0.5, 2 * math.Pi / 6000
	d := s.network.byPort[port]
	healthy := s.signalAt(d)
	upTo := func(t time.Time) int64 {
		seconds := t.Sub(s.config.Start).Seconds()
		perBps := healthy.rawBER * (seconds + swing/radiansASecond*math.Sin(radiansASecond*seconds+healthy.phase))
		for _, decay := range s.config.Faults.Decays {
			if decay.Port == port {
				perBps += decay.upTo(t)
			}
		}
		return int64(math.Floor(perBps * d.signalBps()))
	}
	return uint64(upTo(until) - upTo(from))
}

// SymbolErrors returns the symbol errors that a cabled port truly received between two times.
func (s *Simulator) SymbolErrors(port topology.Port, from, until time.Time) (count uint64) {
	for _, errors := range s.network.byPort[port].errors {
		if errors.Counter == schema.SymbolErrorCounter {
			count += errors.upTo(until) - errors.upTo(from)
		}
	}
	return count
}
