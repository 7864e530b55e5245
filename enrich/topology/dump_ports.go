package topology

import "strings"

// readPortsLine reads a line of ibnetdiscover -p, and passes over any other:
//
//	CA 134 1 0xguid 4x EDR - SW 1719 10 0xguid ( 'near' - 'far' )
//	SW 478 22 0xguid 4x QDR 'a port with no link'
func (d *Dump) readPortsLine(number int, line string) {
	c := cursor{rest: line}
	kind := acceptPortsKind(&c)
	c.skipBlanks()
	if kind == "" || c.rest == "" || !isDigit(c.rest[0], 10) {
		return
	}
	cable := cableSighting{near: readPortsEnd(&c), line: number}
	near := Node{GUID: cable.near.Node, Kind: kind, Ports: cable.near.Number}
	rate, ok := ParseRate(c.word() + c.word())
	linked := c.accept("-")
	if linked {
		cable.farNode.Kind = acceptPortsKind(&c)
		cable.far = readPortsEnd(&c)
		cable.farNode.GUID = cable.far.Node
		c.expect("(")
		nearText, farText, split := strings.Cut(c.quoted("'"), "' - '")
		near.Description, cable.farNode.Description = strings.TrimSpace(nearText), strings.TrimSpace(farText)
		c.expect(")")
		ok = ok && split && cable.farNode.Kind != ""
	} else {
		near.Description = c.quoted("'")
	}
	if c.failed || !ok {
		d.refuse(number, "cannot read this port line; it is cut off or damaged")
		return
	}
	d.portsForm = true
	d.nodes = append(d.nodes, nodeSighting{Node: near, line: number})
	if linked {
		cable.rate = rate
		d.cables = append(d.cables, cable)
	}
}

func acceptPortsKind(c *cursor) NodeKind {
	switch {
	case c.accept("SW"):
		return Switch
	case c.accept("CA"):
		return Adapter
	case c.accept("RT"):
		return Router
	}
	return ""
}

// readPortsEnd takes the port GUID for the node's too, until a stored snapshot says otherwise.
func readPortsEnd(c *cursor) End {
	var end End
	end.LID = c.uint16()
	end.Number = c.uint8()
	end.PortGUID = c.guid()
	end.Node = end.PortGUID
	return end
}

// withNodeGUIDs returns a -p dump with what that form leaves out taken from an earlier fabric:
// node GUIDs, port counts, labels and LMCs.
func (d *Dump) withNodeGUIDs(earlier *Fabric) *Dump {
	type portID struct {
		guid   GUID
		number uint8
	}
	owners, ends := map[GUID]GUID{}, map[portID]End{}
	for _, link := range earlier.Links {
		for _, end := range []End{link.A, link.B} {
			owners[end.PortGUID], ends[portID{end.PortGUID, end.Number}] = end.Node, end
		}
	}
	resolveNode := func(node *Node) {
		if owner, known := owners[node.GUID]; known {
			node.GUID, node.Ports = owner, max(node.Ports, earlier.Node(owner).Ports)
		}
	}
	resolveEnd := func(end *End) {
		old := ends[portID{end.PortGUID, end.Number}]
		end.Label, end.LMC = old.Label, old.LMC
		if owner, known := owners[end.PortGUID]; known {
			end.Node = owner
		}
	}
	resolved := &Dump{file: d.file, portsForm: true, problems: d.problems}
	for _, sighting := range d.nodes {
		resolveNode(&sighting.Node)
		resolved.nodes = append(resolved.nodes, sighting)
	}
	for _, cable := range d.cables {
		resolveNode(&cable.farNode)
		resolveEnd(&cable.near)
		resolveEnd(&cable.far)
		resolved.cables = append(resolved.cables, cable)
	}
	return resolved
}
