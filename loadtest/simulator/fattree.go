package simulator

import (
	"fmt"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

// FatTree is the shape of a made-up fabric of leaves and spines.
type FatTree struct {
	Leaves, Spines, HostsPerLeaf int
	// Cables is how many run from each leaf to each spine.
	Cables int
	// Rate is every link's, such as 4xHDR.
	Rate string
	// MorePods is how many more such trees stand beside it, with no cable between them.
	MorePods int
}

type madeNode struct {
	isSwitch    bool
	guid        topology.GUID
	lid         int
	description string
	peers       []madePort
}

type madePort struct {
	node   *madeNode
	number int
}

// Dump returns what ibnetdiscover would print for the fabric.
func (t FatTree) Dump() string {
	var nodes []*madeNode
	add := func(isSwitch bool, base topology.GUID, description string) *madeNode {
		nodes = append(nodes, &madeNode{isSwitch: isSwitch, guid: base + topology.GUID(0x10*len(nodes)), lid: 1 + len(nodes)%(topology.FirstMulticastLID-1), description: description})
		return nodes[len(nodes)-1]
	}
	cable := func(a, b *madeNode) {
		a.peers = append(a.peers, madePort{b, len(b.peers) + 1})
		b.peers = append(b.peers, madePort{a, len(a.peers)})
	}
	const switchBase, adapterBase = 0x0200_00ff_fe10_0000, 0x0200_00ff_fe80_0000 // Locally administered.
	spines := make([]*madeNode, t.Spines)
	for i := range t.Leaves * (1 + t.MorePods) {
		for s := 0; s < t.Spines && i%t.Leaves == 0; s++ {
			spines[s] = add(true, switchBase, fmt.Sprintf("MF0;spine%02d:MQM8700/U1", i/t.Leaves*t.Spines+s+1))
		}
		leaf := add(true, switchBase, fmt.Sprintf("MF0;leaf%02d:MQM8700/U1", i+1))
		for h := range t.HostsPerLeaf {
			cable(leaf, add(false, adapterBase, fmt.Sprintf("cn%04d mlx5_0", i*t.HostsPerLeaf+h+1)))
		}
		for _, spine := range spines {
			for range t.Cables {
				cable(leaf, spine)
			}
		}
	}
	var dump strings.Builder
	dump.WriteString("#\n# Topology file: a made-up fat tree\n#\n")
	for _, node := range nodes {
		node.writeBlock(&dump, t.Rate)
	}
	return dump.String()
}

// Fabric returns the fabric that Dump describes.
func (t FatTree) Fabric() (*topology.Fabric, error) {
	dump, err := topology.ReadDump("fat tree", strings.NewReader(t.Dump()))
	if err != nil {
		return nil, err
	}
	fabric, problems := dump.Build(nil, nil)
	return fabric, topology.Refusal(problems)
}

func (n *madeNode) id() string {
	if n.isSwitch {
		return fmt.Sprintf(`"S-%016x"`, uint64(n.guid))
	}
	return fmt.Sprintf(`"H-%016x"`, uint64(n.guid))
}

func (n *madeNode) port(number int) string {
	if n.isSwitch {
		return fmt.Sprintf("[%d]", number)
	}
	return fmt.Sprintf("[%d](%x) ", number, uint64(n.guid)+uint64(number))
}

func (n *madeNode) writeBlock(dump *strings.Builder, rate string) {
	guid, ownLID := uint64(n.guid), ""
	if n.isSwitch {
		fmt.Fprintf(dump, "\nvendid=0x2c9\ndevid=0xd2f0\nsysimgguid=%#x\nswitchguid=%#[1]x(%[1]x)\n", guid)
		fmt.Fprintf(dump, "Switch\t%d %s\t\t# %q base port 0 lid %d lmc 0\n", len(n.peers), n.id(), n.description, n.lid)
	} else {
		fmt.Fprintf(dump, "\nvendid=0x2c9\ndevid=0x101b\nsysimgguid=%#x\ncaguid=%#[1]x\n", guid)
		fmt.Fprintf(dump, "Ca\t1 %s\t\t# %q\n", n.id(), n.description)
		ownLID = fmt.Sprintf("lid %d lmc 0 ", n.lid)
	}
	for i, peer := range n.peers {
		fmt.Fprintf(dump, "%s\t%s%s\t\t# %s%q lid %d %s\n",
			n.port(i+1), peer.node.id(), peer.node.port(peer.number), ownLID, peer.node.description, peer.node.lid, rate)
	}
}
