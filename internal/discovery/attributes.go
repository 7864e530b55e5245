package discovery

import (
	"bytes"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/schema"
)

// nodeInfo is who answered, and by which port the query came in.
type nodeInfo struct {
	guid, portGUID, systemGUID topology.GUID
	// kind is empty for a type that the specification does not have.
	kind        topology.NodeKind
	ports, port uint8
	vendor      uint32
	device      uint16
}

var nodeKinds = map[uint64]topology.NodeKind{1: topology.Adapter, 2: topology.Switch, 3: topology.Router}

func readNodeInfo(data *mad.Data) nodeInfo {
	identity := mad.ReadIdentity(data)
	return nodeInfo{
		guid: topology.GUID(identity.NodeGUID), portGUID: topology.GUID(identity.PortGUID), systemGUID: topology.GUID(mad.Field(data, 32, 64)),
		kind: nodeKinds[mad.Field(data, 16, 8)], ports: uint8(mad.Field(data, 24, 8)), port: identity.Port,
		vendor: uint32(mad.Field(data, 296, 24)), device: uint16(mad.Field(data, 240, 16)),
	}
}

func readDescription(data *mad.Data) string {
	text, _, _ := bytes.Cut(data[:64], []byte{0})
	return printable(string(text))
}

// printable replaces what is not printable ASCII with blanks, as ibnetdiscover does. So a description
// can neither start a line of a dump nor steer a terminal.
func printable(description string) string {
	text := []byte(description)
	for i, c := range text {
		if c < ' ' || c > '~' {
			text[i] = ' '
		}
	}
	return string(text)
}

type switchInfo struct {
	// hasSwitchInfo is false until the switch has answered.
	hasSwitchInfo bool
	topLID        uint16
	enhancedPort0 bool
	// portStateChange is set when a link goes up or down, and is cleared by the subnet manager as it sweeps.
	portStateChange bool
}

func readSwitchInfo(data *mad.Data) switchInfo {
	return switchInfo{
		hasSwitchInfo: true, topLID: min(uint16(mad.Field(data, 48, 16)), topology.FirstMulticastLID-1),
		portStateChange: mad.Field(data, 93, 1) == 1, enhancedPort0: mad.Field(data, 132, 1) == 1,
	}
}

// address is what PortInfo says only of an end port.
type address struct {
	// hasAddress is false until the port has answered.
	hasAddress     bool
	lid, masterLID uint16
	lmc            uint8
	// runsManager is the capability IsSM. The kernel clears it when the subnet manager's process ends.
	runsManager bool
}

func readAddress(data *mad.Data) address {
	const isSM = 1 << 1
	return address{
		hasAddress: true, lid: uint16(mad.Field(data, 128, 16)), masterLID: uint16(mad.Field(data, 144, 16)),
		lmc: uint8(mad.Field(data, 277, 3)), runsManager: mad.Field(data, 160, 32)&isSM != 0,
	}
}

func readLink(data *mad.Data, fields mad.SpeedFields) (linkState, topology.Rate) {
	info := mad.ReadPortInfo(data, fields)
	if info.PhysicalState != schema.LinkUp {
		return down, topology.Rate{}
	}
	return up, topology.Rate{Lanes: info.Width.Widest(), Speed: info.Speed.Fastest()}
}

// mayRunFDR10 reports the device ids of ConnectX-3, SwitchX and what followed them. Older devices may not answer the question.
func mayRunFDR10(device uint16) bool {
	return device >= 0x1003 && device < 0x2000 || device >= 0xa2d2 && device < 0xa300 || device >= 0xc738
}

func readsFDR10(nvidiaPortInfo *mad.Data) bool { return mad.Field(nvidiaPortInfo, 127, 1) == 1 }

// The states of a subnet manager that matter here. In the others it is starting, or switched off.
const (
	standbyState = 2
	masterState  = 3
)

func readManager(smInfo *mad.Data) Manager {
	return Manager{
		GUID: topology.GUID(mad.Field(smInfo, 0, 64)), Activity: uint32(mad.Field(smInfo, 128, 32)),
		Priority: uint8(mad.Field(smInfo, 160, 4)), state: uint8(mad.Field(smInfo, 164, 4)),
	}
}
