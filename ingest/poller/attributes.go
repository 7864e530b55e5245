package poller

import (
	"math"

	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/schema"
)

const mostLanes = 12

// counterSupport is what a device's performance agent says that it has.
type counterSupport struct {
	wideTraffic, unicast, xmitWait, qp1Dropped, wideErrors bool
}

func readClassPortInfo(data *mad.Data) counterSupport {
	mask, mask2 := mad.Field(data, 16, 16), mad.Field(data, 32, 27)
	wideTraffic := mask&(1<<9|1<<10) != 0
	return counterSupport{
		wideTraffic: wideTraffic, unicast: mask&(1<<9) != 0, xmitWait: mask&(1<<12) != 0, qp1Dropped: mask&(1<<15) != 0,
		wideErrors: wideTraffic && mask2&(1<<1) != 0,
	}
}

var narrowErrorFields = [schema.StandardErrorCounters][2]uint{
	{32, 16}, {48, 8}, {56, 8}, {64, 16}, {80, 16}, {96, 16}, {112, 16}, {128, 8}, {136, 8}, {152, 4}, {156, 4}, {176, 16},
}

func (r *Reading) readPortCounters(data *mad.Data, support counterSupport) {
	for i, place := range narrowErrorFields {
		r.Errors[i] = mad.Field(data, place[0], place[1])
	}
	r.XmitData, r.RcvData, r.XmitPkts, r.RcvPkts = mad.Field(data, 192, 32), mad.Field(data, 224, 32), mad.Field(data, 256, 32), mad.Field(data, 288, 32)
	if support.xmitWait {
		r.XmitWait = mad.Field(data, 320, 32)
	}
	if support.qp1Dropped {
		r.Extras = append(r.Extras, NamedCounter{"QP1Dropped", mad.Field(data, 160, 16)})
	}
}

func (r *Reading) readPortCountersExtended(data *mad.Data, support counterSupport) {
	word := func(i int) uint64 { return mad.Field(data, 64*uint(i), 64) }
	r.XmitData, r.RcvData, r.XmitPkts, r.RcvPkts = word(1), word(2), word(3), word(4)
	if support.unicast {
		r.Extras = append(r.Extras,
			NamedCounter{"PortUnicastXmitPkts", word(5)}, NamedCounter{"PortUnicastRcvPkts", word(6)},
			NamedCounter{"PortMulticastXmitPkts", word(7)}, NamedCounter{"PortMulticastRcvPkts", word(8)})
	}
	r.WideErrors = support.wideErrors
	if r.WideErrors {
		for i := range schema.StandardErrorCounters {
			r.Errors[i] = word(9 + i)
		}
		r.XmitWait, r.Extras = word(21), append(r.Extras, NamedCounter{"QP1Dropped", word(22)})
	}
}

// readExtendedSpeedsCounters need not know the kind of error correction. One kind counts the blocks
// that it could not correct by lane and the other by port, each where the other has reserved zeros.
func (r *Reading) readExtendedSpeedsCounters(data *mad.Data) {
	uncorrectable := mad.Field(data, 1152, 32)
	for lane := range uint(mostLanes) {
		uncorrectable += mad.Field(data, 736+32*lane, 32)
	}
	r.Errors[schema.SyncHeaderErrorCounter], r.Errors[schema.UnknownBlockCounter] = mad.Field(data, 128, 16), mad.Field(data, 144, 16)
	r.Errors[schema.PortFECUncorrectableBlockCounter] = uncorrectable
}

// readCorrectedSymbols prefers the lanes' counters in PortExtendedSpeedsCounters, which fill more slowly than the port's.
// It returns nil if all are zero. A link with no error correction, or a device that does not count, must not pass for a clean one.
func readCorrectedSymbols(data *mad.Data) *schema.BitCounts {
	var sum, largest uint64
	for lane := range uint(mostLanes) {
		count := mad.Field(data, 352+32*lane, 32)
		sum, largest = sum+count, max(largest, count)
	}
	if sum == 0 {
		sum = mad.Field(data, 1184, 32)
		largest = sum
	}
	if sum == 0 {
		return nil
	}
	return &schema.BitCounts{CorrectedSymbols: &sum, CorrectedSymbolsStuck: largest == math.MaxUint32}
}

// readWaitTick reads PortSamplesControl into the form of Reading.WaitTick.
func readWaitTick(data *mad.Data) uint16 { return uint16(mad.Field(data, 16, 8)) + 1 }
