package standin

import (
	"fmt"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
)

type counterField struct {
	name     string
	at, bits int
}

var portCounters = []counterField{
	{"SymbolErrorCounter", 32, 16}, {"LinkErrorRecoveryCounter", 48, 8}, {"LinkDownedCounter", 56, 8}, {"PortRcvErrors", 64, 16},
	{"PortRcvRemotePhysicalErrors", 80, 16}, {"PortRcvSwitchRelayErrors", 96, 16}, {"PortXmitDiscards", 112, 16},
	{"PortXmitConstraintErrors", 128, 8}, {"PortRcvConstraintErrors", 136, 8}, {"LocalLinkIntegrityErrors", 152, 4},
	{"ExcessiveBufferOverrunErrors", 156, 4}, {"VL15Dropped", 176, 16},
	{"PortXmitData", 192, 32}, {"PortRcvData", 224, 32}, {"PortXmitPkts", 256, 32}, {"PortRcvPkts", 288, 32}, {"PortXmitWait", 320, 32},
}

func extendedCounters(withErrors bool) (fields []counterField) {
	for i, traffic := range portCounters[12:16] {
		fields = append(fields, counterField{traffic.name, 64 + 64*i, 64})
	}
	if !withErrors {
		return fields
	}
	for i, errors := range portCounters[:12] {
		fields = append(fields, counterField{errors.name, 576 + 64*i, 64})
	}
	return append(fields, counterField{"PortXmitWait", 1344, 64})
}

// extendedSpeedsCounters is the layout under Reed-Solomon error correction.
var extendedSpeedsCounters = func() []counterField {
	fields := []counterField{
		{"SyncHeaderErrorCounter", 128, 16}, {"UnknownBlockCounter", 144, 16},
		{"PortFECCorrectableBlockCtr", 1120, 32}, {"PortFECUncorrectableBlockCtr", 1152, 32}, {"PortFECCorrectedSymbolCtr", 1184, 32},
	}
	for lane := range 12 {
		fields = append(fields, counterField{fmt.Sprint("FECCorrectableSymbolCtrLane", lane), 352 + 32*lane, 32})
	}
	return fields
}()

func performanceAgent(entry *Port, r Request, data []byte) (status uint16) {
	const extendedWidth, xmitWait, additionalExtended = 1 << 9, 1 << 12, 1 << 1
	node, number := entry.Node, data[1]
	wideErrors := !node.NarrowErrors
	var fields []counterField
	switch clear(data); {
	case slices.Contains(node.Ignores, r.Attribute):
		return silence
	case slices.Contains(node.Refuses, r.Attribute):
		return statusUnsupported
	case r.Attribute == 0x01:
		data[0], data[1] = 1, 1
		put(data, 16, 16, xmitWait|extendedWidth)
		put(data, 32, 27, additionalExtended*bit(wideErrors))
		put(data, 59, 5, 19)
		return statusOK
	case int(number) >= len(node.Ports) || number == 0 && node.Kind != topology.Switch:
		return statusBadValue
	case r.Attribute == 0x10:
		data[2] = node.Tick
	case r.Attribute == 0x12:
		fields = portCounters
	case r.Attribute == 0x1d:
		fields = extendedCounters(wideErrors)
	case r.Attribute == 0x1f:
		fields = extendedSpeedsCounters
	default:
		return statusUnsupported
	}
	data[1] = number
	if port := node.Ports[number]; port.Counters != nil {
		counters := port.Counters(r.At)
		for _, field := range fields {
			put(data, field.at, field.bits, min(counters[field.name], 1<<field.bits-1)) // A counter sticks at its maximum.
		}
	}
	return statusOK
}
