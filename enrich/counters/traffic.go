package counters

import (
	"math"

	"github.com/ibscope/ibscope/schema"
)

// The indexes of Traffic. Bit i of schema.Known says that element i was measured.
const (
	TxBytes = iota
	RxBytes
	TxPackets
	RxPackets
	XmitWait
)

// Traffic is a port's traffic counters.
type Traffic [5]uint64

// minPacketBytes is the length of the shortest InfiniBand packet, rounded down.
const minPacketBytes = 24

// trafficReading is a sample's cumulative traffic counters, any of which may be schema.Unknown.
type trafficReading struct {
	values Traffic
	// shortPackets marks packet counters of 32 bits, which wrap.
	shortPackets bool
}

func unknownTraffic() Traffic {
	return Traffic{schema.Unknown, schema.Unknown, schema.Unknown, schema.Unknown, schema.Unknown}
}

func readTraffic(sample *schema.CounterSample) trafficReading {
	r := trafficReading{values: unknownTraffic()}
	if sample.ReadUnixMs != 0 {
		r.values[XmitWait] = unlessStuck(sample.PortXmitWait)
	}
	if sample.HasInterface {
		r.values[TxBytes], r.values[RxBytes] = unlessStuck(sample.OutOctets), unlessStuck(sample.InOctets)
	}
	if sample.HasInfiniband {
		r.values[TxPackets], r.values[RxPackets] = unlessStuck(sample.PortXmitPkts), unlessStuck(sample.PortRcvPkts)
	}
	if sample.HasInterface && r.values[TxPackets] == schema.Unknown && r.values[RxPackets] == schema.Unknown {
		r.values[TxPackets], r.values[RxPackets], r.shortPackets = sample.OutPackets, sample.InPackets, true
	}
	return r
}

// unlessStuck hides a 32-bit hardware counter, of packets, ticks or 4-byte words, that is at its maximum.
func unlessStuck(value uint64) uint64 {
	if value == math.MaxUint32 || value == 4*math.MaxUint32 || value == schema.Unknown&^3 {
		return schema.Unknown
	}
	return value
}

// wraps reports whether a counter, by its index, has 32 bits.
func (r *trafficReading) wraps(counter int) bool {
	return r.shortPackets && (counter == TxPackets || counter == RxPackets)
}

// since returns what was counted after an earlier reading, or false if a 64-bit counter went down.
func (r *trafficReading) since(earlier *trafficReading) (delta Traffic, known schema.Known, ok bool) {
	for i, now := range r.values {
		before := earlier.values[i]
		isPackets := i == TxPackets || i == RxPackets
		switch {
		case now == schema.Unknown || before == schema.Unknown || isPackets && r.shortPackets != earlier.shortPackets:
			continue
		case isPackets && r.shortPackets:
			// The count is sure only if the bytes are too few for it to have gone all the way round.
			bytes, packets := delta[i-TxPackets], uint64(uint32(now-before))
			if known&(1<<(i-TxPackets)) == 0 || bytes/minPacketBytes > math.MaxUint32 || now < before && packets > bytes {
				continue
			}
			delta[i] = packets
		case now < before && i == XmitWait:
			continue // It is cleared together with the error counters.
		case now < before:
			return Traffic{}, 0, false
		default:
			delta[i] = now - before
		}
		known |= 1 << i
	}
	return delta, known, true
}
