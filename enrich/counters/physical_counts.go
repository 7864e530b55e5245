package counters

import (
	"cmp"
	"math"

	"github.com/ibscope/ibscope/schema"
)

const (
	// mostBitsAMs is twice what 12 XDR lanes carry.
	mostBitsAMs = 5e9
	// fewestRawErrors is how many an interval needs for its rate to be more than chance.
	fewestRawErrors = 10
	// shortestPastMs is how long a link must have been measured to have a past, and longestPastMs about how far that reaches.
	shortestPastMs, longestPastMs = 60 * minuteMs, 7 * 24 * 60 * minuteMs
)

// detail ranks a sample's counts: none, the standard counter alone, or NVIDIA's.
func detail(sample *schema.PhysicalSample) int {
	switch c := sample.Counts; {
	case c != nil && cmp.Or(c.RawErrors, c.EffectiveErrors, c.SymbolErrors) != nil:
		return 2
	case c != nil && c.CorrectedSymbols != nil:
		return 1
	default:
		return 0
	}
}

func hasOnlyStuckCounter(sample *schema.PhysicalSample) bool {
	return sample.Counts.GetCorrectedSymbolsStuck() && sample.Counts.RawErrors == nil && len(sample.FecHistogram) == 0
}

// rise returns nil unless both readings are there, and the counter did not fall.
func rise(before, now *uint64) *uint64 {
	if before == nil || now == nil || *now < *before {
		return nil
	}
	return new(*now - *before)
}

func fell(before, now *uint64) bool { return before != nil && now != nil && *now < *before }

// countedBetween returns false if the counters are absent, were cleared in between, or rose as no link's can.
func countedBetween(earlier, later *schema.PhysicalSample, durationMs int64) (counted schema.BitErrors, ok bool) {
	before, now := cmp.Or(earlier.Counts, &schema.BitCounts{}), cmp.Or(later.Counts, &schema.BitCounts{})
	// A counter that was cleared may have passed its old value again, but its age gives it away.
	isYoung := now.MsSinceClear != nil && float64(*now.MsSinceClear) < 0.9*float64(durationMs)
	if durationMs <= 0 || durationMs > physicalMemoryMs || isYoung || fell(before.MsSinceClear, now.MsSinceClear) || fell(before.ReceivedBits, now.ReceivedBits) ||
		fell(before.RawErrors, now.RawErrors) || fell(before.EffectiveErrors, now.EffectiveErrors) || fell(before.SymbolErrors, now.SymbolErrors) {
		return counted, false
	}
	counted = schema.BitErrors{
		DurationMs: uint32(durationMs), Raw: rise(before.RawErrors, now.RawErrors), Histogram: histogramRise(earlier.FecHistogram, later.FecHistogram),
		Effective: rise(before.EffectiveErrors, now.EffectiveErrors), Symbol: rise(before.SymbolErrors, now.SymbolErrors),
	}
	if counted.Raw == nil {
		if !now.CorrectedSymbolsStuck && !before.CorrectedSymbolsStuck {
			counted.Raw = rise(before.CorrectedSymbols, now.CorrectedSymbols)
		}
		counted.Raw = cmp.Or(counted.Raw, correctedIn(counted.Histogram))
		counted.Approximate = counted.Raw != nil
	}
	if cmp.Or(counted.Raw, counted.Effective, counted.Symbol) == nil && !now.CorrectedSymbolsStuck {
		return counted, false
	}
	most := uint64(mostBitsAMs * (durationMs + 1000))
	if bits := rise(before.ReceivedBits, now.ReceivedBits); bits != nil {
		// A port that received nothing has no rate, least of all a clean one.
		if *bits == 0 || *bits > most {
			return counted, false
		}
		counted.Bits, most = *bits, *bits
	}
	for _, errors := range []*uint64{counted.Raw, counted.Effective, counted.Symbol} {
		if errors != nil && *errors > most {
			return counted, false
		}
	}
	return counted, true
}

func histogramRise(before, now []uint64) []uint64 {
	if len(now) != len(before) || len(now) == 0 {
		return nil
	}
	rises := make([]uint64, len(now))
	for i := range now {
		if now[i] < before[i] {
			return nil
		}
		rises[i] = now[i] - before[i]
	}
	return rises
}

// correctedIn returns the symbols that a histogram says were corrected, or nil if it counted no codeword.
func correctedIn(histogram []uint64) *uint64 {
	var symbols, codewords uint64
	for n, count := range histogram {
		symbols, codewords = symbols+uint64(n)*count, codewords+count
	}
	if codewords == 0 {
		return nil
	}
	return &symbols
}

// followTrend adds the reading's interval to the link's past. The mean is of logarithms, so that a burst hardly moves it.
func (r *PhysicalReading) followTrend(before *schema.BitCounts) {
	state, seconds := r.State, float64(r.DurationMs)/1000
	if r.Raw == nil {
		// The counter filled in this interval. That gives a lower bound, and nothing will follow to confirm it.
		if now := state.Known.Counts; now.GetCorrectedSymbolsStuck() && before != nil {
			if least := rise(before.CorrectedSymbols, now.CorrectedSymbols); least != nil && *least >= fewestRawErrors {
				state.LastingErrors = new(max(state.GetLastingErrors(), float64(*least)/seconds))
			}
		}
		return
	}
	var errors float64
	if *r.Raw >= fewestRawErrors {
		errors = float64(*r.Raw) / seconds
	}
	if state.LastErrors != nil {
		state.LastingErrors = new(min(*state.LastErrors, errors))
	}
	state.LastErrors = &errors
	state.UsualMs = min(state.UsualMs+int64(r.DurationMs), longestPastMs)
	state.UsualLogErrors += (math.Log(float64(*r.Raw+1)/seconds) - state.UsualLogErrors) * float64(r.DurationMs) / float64(state.UsualMs)
}

// UsualErrors returns the raw errors a second in the link's own past, or nil if that is too short.
func (r *PhysicalReading) UsualErrors() *float64 {
	if r.State.UsualMs < shortestPastMs {
		return nil
	}
	return new(math.Exp(r.State.UsualLogErrors))
}
