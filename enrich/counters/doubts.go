package counters

import (
	"math"

	"github.com/ibscope/ibscope/schema"
)

const (
	// fastestBytesPerMs is the rate of twelve XDR lanes, the fastest link that InfiniBand defines.
	fastestBytesPerMs = 12 * 200e9 / 8 / 1000
	// timingSlackMs allows for counters that were read a little before or after their sample's time.
	timingSlackMs = 1000
	// minTickBytes is what a link could send in the shortest tick of PortXmitWait.
	minTickBytes = 8
)

// fall holds, for each counter that has just gone down, the value that it went down from, and 0 for the others.
// A counter that was cleared and one that was misread look the same. Only a misread one is then back where it was.
type fall struct {
	traffic Traffic
	errors  [schema.ErrorCounters]uint64
}

// next returns what to remember after a new reading, or nil. The receiver may be nil.
func (f *fall) next(earlier, reading *trafficReading, earlierErrors, errors *[schema.ErrorCounters]uint64) *fall {
	var next fall
	for i, now := range reading.values {
		before := earlier.values[i]
		fell, unmoved := now < before, now == before || now == schema.Unknown
		if reading.wraps(i) {
			fell = uint32(now) == 0 && uint32(before) != 0
		}
		// A device that answers wrongly for a while gives the same value each time.
		if f != nil && (fell || unmoved) {
			next.traffic[i] = f.traffic[i]
		}
		if fell && before != schema.Unknown {
			next.traffic[i] = max(next.traffic[i], before)
		}
	}
	for i, now := range errors {
		if before := earlierErrors[i]; now == 0 && before != schema.Unknown {
			next.errors[i] = before
		}
	}
	if next == (fall{}) {
		return nil
	}
	return new(next)
}

// doubts tells the differences of one interval that were counted from those that come from a wrong reading.
type doubts struct {
	// fall is from the sample at the interval's start, and may be nil.
	fall *fall
	// mostBytes is what the fastest link could carry in the interval.
	mostBytes uint64
}

// unlimited is the mostBytes of the first release's rules, which doubt nothing.
const unlimited = math.MaxUint64

func newDoubts(fall *fall, durationMs int64) doubts {
	return doubts{fall, uint64(max(0, durationMs)+timingSlackMs) * fastestBytesPerMs}
}

// sift reports whether an interval can be believed. Waits and 32-bit packet counts go wrong without
// the other counters, so if only they cannot be believed, it makes them unknown and returns true.
func (d doubts) sift(reading *trafficReading, interval *Interval) bool {
	if d.mostBytes == unlimited {
		return true
	}
	for i, delta := range interval.Traffic {
		if delta == 0 || d.believes(i, delta, reading) {
			continue
		}
		if i != XmitWait && !reading.wraps(i) {
			return false
		}
		interval.Traffic[i] = 0
		interval.Known &^= 1 << i
	}
	return true
}

func (d doubts) believes(counter int, delta uint64, reading *trafficReading) bool {
	now, fellFrom := reading.values[counter], uint64(0)
	if d.fall != nil {
		fellFrom = d.fall.traffic[counter]
	}
	if reading.wraps(counter) {
		return uint32(now) != 0 && fellFrom == 0
	}
	bytesEach := Traffic{TxBytes: 1, RxBytes: 1, TxPackets: minPacketBytes, RxPackets: minPacketBytes, XmitWait: minTickBytes}
	return delta <= d.mostBytes/bytesEach[counter] && (fellFrom == 0 || now < fellFrom)
}

// errorReturnedFrom returns the value that an error counter had before a reading of 0, if it is now back
// at that value or a little above. Otherwise it returns 0: the counter was cleared, and all on it is new.
// A return to 1 is too likely a new event.
func (d doubts) errorReturnedFrom(counter int, now uint64) uint64 {
	if d.fall == nil {
		return 0
	}
	if fellFrom := d.fall.errors[counter]; fellFrom > 1 && now >= fellFrom && now-fellFrom < fellFrom {
		return fellFrom
	}
	return 0
}
