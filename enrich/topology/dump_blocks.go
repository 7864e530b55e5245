package topology

import "strings"

// blockReader reads the default form and its relatives: a header a node, then a line a linked port.
type blockReader struct {
	dump *Dump
	seen bool
	// self is the present block's node, with the LID and port GUID that all of a switch's ports share.
	self   End
	inside bool
	// preamble is the line of a vendid= whose header has not come yet, or 0.
	preamble   int
	switchGUID GUID
}

// read takes one line, and reports whether it belongs to this form.
func (b *blockReader) read(number int, line string) bool {
	c := cursor{rest: line}
	switch {
	case startsPortLine(line):
		b.readPort(number, c)
	case isBlockHeader(line):
		b.readHeader(number, c)
	case c.accept("vendid="):
		b.finish()
		b.preamble, b.inside = number, false
	case c.accept("switchguid="):
		c.guid()
		if c.accept("(") {
			b.switchGUID = c.guid()
		}
	default:
		return false
	}
	return true
}

func (b *blockReader) finish() {
	if b.preamble != 0 {
		b.dump.refuse(b.preamble, "a node's block starts here and has no Switch, Ca or Rt line; the dump is cut off")
	}
}

func startsPortLine(line string) bool {
	c := cursor{rest: line}
	c.expect("[")
	c.number(10, 32)
	c.expect("]")
	// A shell reports its jobs as "[1] 4242" and "[1]+ Done".
	return !c.failed && (c.rest == "" || c.accept(`"`) || c.accept("(") || c.accept("["))
}

func acceptBlockKind(c *cursor) NodeKind {
	switch {
	case c.accept("Switch"):
		return Switch
	case c.accept("Ca"):
		return Adapter
	case c.accept("Rt"), c.accept("Router"):
		return Router
	}
	return ""
}

func isBlockHeader(line string) bool {
	c := cursor{rest: line}
	kind := acceptBlockKind(&c)
	c.number(10, 32)
	return kind != "" && c.accept(`"`) && !c.failed
}

// readHeader reads: Switch 41 "S-guid" # "description" enhanced port 0 lid 13 lmc 0
func (b *blockReader) readHeader(number int, c cursor) {
	node := Node{Kind: acceptBlockKind(&c), Ports: c.uint8()}
	_, node.GUID = readNodeID(&c)
	c.expect("#")
	node.Description = c.quoted(`"`)
	b.self = End{Port: Port{Node: node.GUID}}
	if node.Kind == Switch {
		c.word()
		c.expect("port 0")
		b.self.LID, b.self.LMC = readLID(&c)
		b.self.PortGUID = b.switchGUID
		if b.switchGUID == 0 {
			b.self.PortGUID = node.GUID
		}
	}
	b.seen, b.inside, b.preamble, b.switchGUID = true, !c.failed, 0, 0
	if c.failed {
		b.dump.refuse(number, "cannot read this node line; it is cut off or damaged")
		return
	}
	b.dump.nodes = append(b.dump.nodes, nodeSighting{Node: node, line: number})
}

// readPort reads: [1](portguid) "S-guid"[24] # lid 28 lmc 0 "description" lid 13 4xEDR
func (b *blockReader) readPort(number int, c cursor) {
	if !b.inside {
		b.dump.refuse(number, "a port line outside any node's block; the dump's start or a node line is missing")
		return
	}
	cable := cableSighting{near: b.self, line: number}
	onSwitch := b.self.PortGUID != 0
	readPortID(&c, &cable.near, onSwitch)
	cable.farNode.Kind, cable.farNode.GUID = readNodeID(&c)
	cable.far.Node = cable.farNode.GUID
	readPortID(&c, &cable.far, cable.farNode.Kind == Switch)
	c.expect("#")
	if !onSwitch {
		cable.near.LID, cable.near.LMC = readLID(&c)
	}
	cable.farNode.Description = c.quoted(`"`)
	c.expect("lid")
	cable.far.LID = c.uint16()
	rate, ok := ParseRate(c.word())
	if c.failed || !ok {
		b.dump.refuse(number, "cannot read this port line; it is cut off or damaged")
		return
	}
	cable.rate = rate
	b.dump.cables = append(b.dump.cables, cable)
}

func readNodeID(c *cursor) (NodeKind, GUID) {
	var kind NodeKind
	switch {
	case c.accept(`"S-`):
		kind = Switch
	case c.accept(`"H-`):
		kind = Adapter
	default:
		c.expect(`"R-`)
		kind = Router
	}
	guid := c.guid()
	c.expect(`"`)
	return kind, guid
}

// readPortID reads [1], then any of [ext 13], (label) and, off a switch, a last (portguid).
func readPortID(c *cursor, end *End, onSwitch bool) {
	c.expect("[")
	end.Number = c.uint8()
	c.expect("]")
	var last string
	for !c.failed {
		if c.accept("[ext") {
			end.Label = strings.TrimSpace(c.until("]"))
			continue
		}
		if !c.accept("(") {
			break
		}
		if last != "" {
			end.Label = last
		}
		last = c.until(")")
	}
	switch {
	case last == "":
	case onSwitch:
		end.Label = last
	default:
		guid := cursor{rest: last}
		end.PortGUID = guid.guid()
		c.failed = c.failed || guid.failed
	}
}

func readLID(c *cursor) (lid uint16, lmc uint8) {
	c.expect("lid")
	lid = c.uint16()
	c.expect("lmc")
	return lid, c.uint8()
}
