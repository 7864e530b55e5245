package poller

import (
	"encoding/binary"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/umad"
	"github.com/ibscope/ibscope/schema"
)

// The attributes of the subnet class, then of the performance class.
const (
	nodeInfo = 0x11
	portInfo = 0x15

	classPortInfo              = 0x01
	portCounters               = 0x12
	portCountersExtended       = 0x1d
	portExtendedSpeedsCounters = 0x1f
)

// field returns bits bits from bit at on, counted as the specification does. None crosses 8 bytes.
func field(data *umad.Data, at, bits uint) uint64 {
	start := min(at/8, uint(len(data))-8)
	return binary.BigEndian.Uint64(data[start:]) << (at - 8*start) >> (64 - bits)
}

type identity struct {
	node, portGUID topology.GUID
	port           uint8
}

func readNodeInfo(data *umad.Data) identity {
	return identity{topology.GUID(field(data, 96, 64)), topology.GUID(field(data, 160, 64)), uint8(field(data, 288, 8))}
}

// counterSupport is what a device's performance agent says that it has.
type counterSupport struct {
	wideTraffic, unicast, xmitWait, qp1Dropped, wideErrors bool
}

func readClassPortInfo(data *umad.Data) counterSupport {
	mask, mask2 := field(data, 16, 16), field(data, 32, 27)
	wideTraffic := mask&(1<<9|1<<10) != 0
	return counterSupport{
		wideTraffic: wideTraffic, unicast: mask&(1<<9) != 0, xmitWait: mask&(1<<12) != 0, qp1Dropped: mask&(1<<15) != 0,
		wideErrors: wideTraffic && mask2&(1<<1) != 0,
	}
}

var narrowErrorFields = [schema.StandardErrorCounters][2]uint{
	{32, 16}, {48, 8}, {56, 8}, {64, 16}, {80, 16}, {96, 16}, {112, 16}, {128, 8}, {136, 8}, {152, 4}, {156, 4}, {176, 16},
}

func (r *Reading) readPortCounters(data *umad.Data, support counterSupport) {
	for i, place := range narrowErrorFields {
		r.Errors[i] = field(data, place[0], place[1])
	}
	r.XmitData, r.RcvData, r.XmitPkts, r.RcvPkts = field(data, 192, 32), field(data, 224, 32), field(data, 256, 32), field(data, 288, 32)
	if support.xmitWait {
		r.XmitWait = field(data, 320, 32)
	}
	if support.qp1Dropped {
		r.Extras = append(r.Extras, NamedCounter{"QP1Dropped", field(data, 160, 16)})
	}
}

func (r *Reading) readPortCountersExtended(data *umad.Data, support counterSupport) {
	word := func(i int) uint64 { return field(data, 64*uint(i), 64) }
	r.XmitData, r.RcvData, r.XmitPkts, r.RcvPkts = word(1), word(2), word(3), word(4)
	if support.unicast {
		r.Extras = append(r.Extras,
			NamedCounter{"PortUnicastXmitPkts", word(5)}, NamedCounter{"PortUnicastRcvPkts", word(6)},
			NamedCounter{"PortMulticastXmitPkts", word(7)}, NamedCounter{"PortMulticastRcvPkts", word(8)})
	}
	if r.WideErrors = support.wideErrors; r.WideErrors {
		for i := range schema.StandardErrorCounters {
			r.Errors[i] = word(9 + i)
		}
		r.XmitWait, r.Extras = word(21), append(r.Extras, NamedCounter{"QP1Dropped", word(22)})
	}
}

// readExtendedSpeedsCounters need not know the kind of error correction. One kind counts the blocks
// that it could not correct by lane and the other by port, each where the other has reserved zeros.
func (r *Reading) readExtendedSpeedsCounters(data *umad.Data) {
	const lanes = 12
	uncorrectable := field(data, 1152, 32)
	for lane := range uint(lanes) {
		uncorrectable += field(data, 736+32*lane, 32)
	}
	r.Errors[schema.SyncHeaderErrorCounter], r.Errors[schema.UnknownBlockCounter] = field(data, 128, 16), field(data, 144, 16)
	r.Errors[schema.PortFECUncorrectableBlockCounter] = uncorrectable
}

// speedSupport says which of PortInfo's speed fields count. A switch says so on its port 0.
type speedSupport struct {
	extended bool
	// newer is for speeds above NDR, whose fields we do not read.
	newer bool
}

func readSpeedSupport(data *umad.Data) speedSupport {
	mask := field(data, 160, 32)
	return speedSupport{extended: mask&(1<<14) != 0, newer: mask&(1<<15) != 0 && field(data, 480, 16)&(1<<11) != 0}
}

func readPortInfo(data *umad.Data, support speedSupport) schema.PortInfo {
	widths := func(at uint) (set schema.Widths) {
		for bit, lanes := range []uint{1, 4, 8, 12, 2} {
			set |= schema.Widths(field(data, at, 8)>>bit&1) << lanes
		}
		return set
	}
	speeds := func(baseAt, extendedAt uint) schema.Speeds {
		const sdrToQDR, fdrBit = 7, 4
		set := schema.Speeds(field(data, baseAt, 4) & sdrToQDR)
		if support.extended {
			set |= schema.Speeds(field(data, extendedAt, 4)) << fdrBit
		}
		return set
	}
	info := schema.PortInfo{
		State: schema.PortState(field(data, 260, 4)), PhysicalState: uint8(field(data, 264, 4)), LinkDownDefault: uint8(field(data, 268, 4)),
		MTU: topology.MTUBytes(uint8(field(data, 288, 4))), MTUCap: topology.MTUBytes(uint8(field(data, 332, 4))),
		Width: widths(248), WidthsEnabled: widths(232), WidthsSupported: widths(240),
	}
	if !support.newer {
		info.Speed, info.SpeedsEnabled, info.SpeedsSupported = schema.SpeedNamed(speeds(280, 496).Fastest()), speeds(284, 508), speeds(256, 500)
	}
	return info
}
