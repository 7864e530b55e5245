package counters

import (
	"math"
	"slices"

	"github.com/ibscope/ibscope/schema"
)

// stuckRepeatMs is how often a counter that stays stuck is reported again.
const stuckRepeatMs = 5 * 60_000

// errorBaseline is a port's error counters at its last sample.
type errorBaseline struct {
	values [schema.ErrorCounters]uint64
	// stuck has a bit for each counter that has been reported as stuck.
	stuck uint16
	// wide is set once a counter has passed its narrow maximum, which shows that none will stick there.
	wide bool
}

// set keeps the counters that a poller reads only now and then, while a sample lacks them.
func (b *errorBaseline) set(sample *schema.CounterSample) {
	for i := range b.values {
		switch {
		case sample.HasInfiniband && i < len(sample.Errors):
			b.values[i] = sample.Errors[i]
		case i < schema.StandardErrorCounters:
			b.values[i] = schema.Unknown
		}
		b.wide = b.wide || b.values[i] != schema.Unknown && b.values[i] > schema.ErrorCounter(i).NarrowMax()
	}
	b.wide = b.wide || sample.WideErrors
}

// restart sets a baseline that owes nothing to the counts before a break.
func (b *errorBaseline) restart(sample *schema.CounterSample) {
	for i := range b.values {
		b.values[i] = schema.Unknown
	}
	b.set(sample)
}

// staysAtZero is a short cut for the usual sample, which changes nothing.
func (b *errorBaseline) staysAtZero(sample *schema.CounterSample) bool {
	if !sample.HasInfiniband || len(sample.Errors) != schema.StandardErrorCounters || b.stuck != 0 || sample.WideErrors && !b.wide {
		return false
	}
	var bits uint64
	for i, now := range sample.Errors {
		bits |= now | b.values[i]
	}
	// The counters that the sample lacks keep their values, and one that has a value may be stuck.
	return bits == 0 && !slices.ContainsFunc(b.values[schema.StandardErrorCounters:], func(value uint64) bool { return value != schema.Unknown })
}

// advance adds to the batch each counter that rose or is stuck in its last interval.
func (b *errorBaseline) advance(sample *schema.CounterSample, doubts doubts, batch *Batch) {
	if b.staysAtZero(sample) {
		return
	}
	earlier, wasWide := b.values, b.wide
	b.set(sample)
	interval := &batch.Intervals[len(batch.Intervals)-1]
	repeat := interval.EndMs/stuckRepeatMs != interval.StartMs()/stuckRepeatMs
	for i, now := range b.values {
		before, counter, bit := earlier[i], schema.ErrorCounter(i), uint16(1)<<i
		wasStuck := b.stuck&bit != 0
		b.stuck &^= bit
		if now == 0 || now == schema.Unknown || before == schema.Unknown {
			continue
		}
		if fellFrom := doubts.errorReturnedFrom(i, now); fellFrom != 0 {
			before = fellFrom
		}
		increase := now // After a clear, everything on the counter is new.
		if now >= before {
			increase = now - before
		}
		// Such a reading is no baseline either, and says nothing of the counter's width.
		if increase > doubts.mostBytes {
			b.values[i], b.wide = schema.Unknown, wasWide
			continue
		}
		// Some switches stop counting symbol errors at 8 bits.
		restsAtByte := counter == schema.SymbolErrorCounter && now == math.MaxUint8 && increase == 0
		saturated := (!b.wide || i >= schema.StandardErrorCounters) && (now == counter.NarrowMax() || restsAtByte)
		if saturated {
			b.stuck |= bit
		}
		if increase > 0 || saturated && (!wasStuck || repeat) {
			batch.Errors = append(batch.Errors, ErrorChange{len(batch.Intervals) - 1, counter, increase, saturated})
		}
	}
}
