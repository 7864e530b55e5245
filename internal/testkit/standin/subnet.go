package standin

import (
	"bytes"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
)

func (f *Fabric) subnetAgent(entry *Port, r Request, data []byte) (status uint16) {
	node := entry.Node
	clear(data)
	switch isSwitch := node.Kind == topology.Switch; {
	case r.Attribute == 0x10:
		copy(data, node.Description)
	case r.Attribute == 0x11:
		nodeInfo(entry, data)
	case r.Attribute == 0x12 && isSwitch:
		put(data, 0, 16, topology.FirstMulticastLID)
		put(data, 48, 16, uint64(max(1, len(node.Table))-1))
		put(data, 93, 1, bit(node.PortStateChanged))
	case r.Attribute == 0x15 || r.Attribute == 0xff90:
		number := int(r.Modifier &^ (1 << 31)) // The top bit says that the asker knows extended speeds.
		if number == 0 && !isSwitch {
			number = int(entry.Number)
		}
		if number >= len(node.Ports) {
			return statusBadValue
		}
		if port := node.Ports[number]; r.Attribute == 0x15 {
			f.portInfo(port, entry, data)
		} else {
			data[7], data[11], data[15] = 1, 1, byte(bit(port.Rate.Speed == "FDR10"))
		}
	case r.Attribute == 0x19 && isSwitch:
		copy(data, bytes.Repeat([]byte{255}, 64))
		copy(data, node.Table[min(64*int(r.Modifier), len(node.Table)):])
	case r.Attribute == 0x20:
		// A manager is a program, so without one nothing answers.
		manager := entry.addressed().Manager
		if manager == nil || manager.Hung {
			return silence
		}
		put(data, 0, 64, uint64(entry.addressed().GUID))
		put(data, 128, 32, uint64(r.At.Sub(manager.Started).Seconds()))
		put(data, 160, 4, uint64(manager.Priority))
		put(data, 164, 4, uint64(manager.State))
	default:
		return statusUnsupported
	}
	return statusOK
}

func nodeInfo(entry *Port, data []byte) {
	const nvidia = 0x02c9
	node := entry.Node
	data[0], data[1], data[3] = 1, 1, byte(len(node.Ports)-1)
	data[2] = map[topology.NodeKind]byte{topology.Adapter: 1, topology.Switch: 2, topology.Router: 3}[node.Kind]
	put(data, 32, 64, uint64(node.GUID))
	put(data, 96, 64, uint64(node.GUID))
	put(data, 160, 64, uint64(entry.addressed().GUID))
	put(data, 240, 16, map[topology.NodeKind]uint64{topology.Adapter: 0x1021, topology.Switch: 0xd2f2}[node.Kind])
	put(data, 288, 8, uint64(entry.Number))
	put(data, 296, 24, nvidia)
}

// speedCodes has each speed's bit in LinkSpeed, LinkSpeedExt and LinkSpeedExt2. A faster link still fills the older fields.
var speedCodes = map[string][3]uint64{
	"SDR": {1}, "DDR": {2}, "QDR": {4}, "FDR10": {4}, "FDR": {4, 1}, "EDR": {4, 2}, "HDR": {4, 4}, "NDR": {4, 8}, "XDR": {4, 0, 1},
}

func (f *Fabric) portInfo(port, entry *Port, data []byte) {
	const isSM, hasExtendedSpeeds, hasSecondMask, hasExtendedSpeeds2 = 1 << 1, 1 << 14, 1 << 15, 1 << 11
	if port == port.addressed() {
		hasXDR := slices.ContainsFunc(port.Node.Ports, func(p *Port) bool { return p != nil && p.Rate.Speed == "XDR" })
		put(data, 128, 16, uint64(port.LID))
		put(data, 144, 16, uint64(f.MasterLID))
		put(data, 160, 32, isSM*bit(port.Manager != nil)|hasExtendedSpeeds|hasSecondMask)
		put(data, 277, 3, uint64(port.LMC))
		put(data, 480, 16, hasExtendedSpeeds2*bit(hasXDR))
	}
	put(data, 224, 8, uint64(entry.Number))
	state, physical := uint64(1), uint64(2)
	if port.Number == 0 || port.linkIsUp() {
		state, physical = 4, 5
	}
	put(data, 260, 4, state)
	put(data, 264, 4, physical)
	put(data, 268, 4, 2)
	put(data, 288, 4, 5)
	put(data, 332, 4, 5)
	put(data, 419, 5, 19) // 2.15 s.

	width, speed := map[uint8]uint64{1: 1, 4: 2, 8: 4, 12: 8, 2: 16}[port.Rate.Lanes], speedCodes[port.Rate.Speed]
	put(data, 232, 8, width|1)
	put(data, 240, 8, width|1|2|16)
	put(data, 248, 8, width)
	// Every speed up to the link's is supported and enabled.
	base, extended := max(1, 2*speed[0])-1, max(1, 2*speed[1])-1|15*bit(speed[2] != 0)
	for _, field := range []struct {
		at, bits int
		value    uint64
	}{
		{280, 4, speed[0]}, {256, 4, base}, {284, 4, base},
		{496, 4, speed[1]}, {500, 4, extended}, {507, 5, extended},
		{449, 2, speed[2]}, {451, 2, speed[2]}, {453, 3, speed[2]},
	} {
		put(data, field.at, field.bits, field.value)
	}
}
