package enrich

import (
	"fmt"
	"net/netip"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

// hostAt names a LID's host, or else the LID. A nil Mapper knows no hosts.
func (m *Mapper) hostAt(lid uint16) string {
	if m != nil && m.byLID[lid] != nil {
		return m.byLID[lid].HostOrGUID()
	}
	return fmt.Sprintf("lid:%d", lid)
}

func (m *Mapper) destination(packet *schema.Packet) string {
	switch gid := netip.AddrFrom16(packet.DGID); {
	case packet.DLID < topology.FirstMulticastLID || packet.DLID == 0xffff:
		return m.hostAt(packet.DLID)
	case gid.IsMulticast() && !gid.Is4In6():
		return "multicast:" + gid.String()
	default:
		return fmt.Sprintf("multicast:%#x", packet.DLID)
	}
}

// appendPacket adds a row for the port that the packet was sampled at. A sampler of a whole device
// sees all that passes both of the packet's ports, and so gives a row for each.
func (m *Mapper) appendPacket(rows []schema.PacketRow, packet *counters.Packet) []schema.PacketRow {
	row := schema.PacketRow{Packet: packet.Packet, TimeMs: packet.TimeMs, From: m.hostAt(packet.SLID), To: m.destination(&packet.Packet)}
	add := func(ifIndex uint32, outbound bool) {
		attachment, _ := m.locate(counters.Interface{Agent: packet.Agent, IfIndex: ifIndex, InfiniBand: true})
		row.Origin, row.Outbound = schema.Origin{Agent: &packet.Agent.Agent, IfIndex: ifIndex, Attachment: attachment}, outbound
		rows = append(rows, row)
	}
	switch {
	case packet.IfIndex == 0 && packet.Input != 0 && packet.Output != 0:
		add(packet.Input, false)
		add(packet.Output, true)
	case packet.IfIndex == 0:
		add(packet.Input|packet.Output, packet.Output != 0)
	default:
		add(packet.IfIndex, packet.Output == packet.IfIndex && packet.Input != packet.IfIndex)
		// An agent that names neither interface, or the same twice, leaves it to the sender's LID.
		if last := &rows[len(rows)-1]; packet.Input == packet.Output && m != nil && m.byLID[packet.SLID] != nil {
			last.Outbound = m.byLID[packet.SLID].GUID.String() == last.Attachment.Port.GUID
		}
	}
	return rows
}
