package discovery

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// dumpWords is what a dump calls a kind of node: in its block's header, in its id, and before its GUID.
var dumpWords = map[topology.NodeKind]struct{ header, letter, guid string }{
	topology.Switch:  {"Switch", "S", "switchguid"},
	topology.Adapter: {"Ca", "H", "caguid"},
	topology.Router:  {"Rt", "R", "rtguid"},
}

// Dump returns the fabric as if it had been read from a file with that name.
func (s *Survey) Dump(name string) (*topology.Dump, error) {
	var text bytes.Buffer
	if err := s.WriteDump(&text, time.Now()); err != nil {
		return nil, err
	}
	return topology.ReadDump(name, &text)
}

// WriteDump prints the fabric in ibnetdiscover's default form: switches, adapters and routers, each with the farthest first.
func (s *Survey) WriteDump(w io.Writer, now time.Time) error {
	out := bufio.NewWriterSize(w, 1<<16)
	origin := s.origins[0]
	text := fmt.Appendf(nil, "#\n# Topology file: generated on %s\n#\n# Initiated from node %016x port %016x\n",
		now.Format(time.ANSIC), uint64(origin.node.guid), uint64(origin.guid))
	_, _ = out.Write(text) // Flush reports the error.
	for _, kind := range []topology.NodeKind{topology.Switch, topology.Adapter, topology.Router} {
		for _, n := range slices.Backward(s.nodes) {
			if n.kind == kind {
				_, _ = out.Write(n.appendBlock(text[:0]))
			}
		}
	}
	return out.Flush()
}

func (n *node) appendID(text []byte) []byte {
	return fmt.Appendf(text, `"%s-%016x"`, dumpWords[n.kind].letter, uint64(n.guid))
}

func (n *node) appendBlock(text []byte) []byte {
	words, own := dumpWords[n.kind], &n.ports[0]
	text = fmt.Appendf(text, "\nvendid=%#x\ndevid=%#x\n", n.vendor, n.device)
	if n.systemGUID != 0 {
		text = fmt.Appendf(text, "sysimgguid=%#x\n", uint64(n.systemGUID))
	}
	text = fmt.Appendf(text, "%s=%#x", words.guid, uint64(n.guid))
	if n.isSwitch() {
		text = fmt.Appendf(text, "(%x)", uint64(own.guid))
	}
	text = n.appendID(fmt.Appendf(text, "\n%s\t%d ", words.header, len(n.ports)-1))
	text = fmt.Appendf(text, "\t\t# \"%s\"", n.description)
	if n.isSwitch() {
		kind := "base"
		if n.enhancedPort0 {
			kind = "enhanced"
		}
		text = fmt.Appendf(text, " %s port 0 lid %d lmc %d", kind, own.lid, own.lmc)
	}
	text = append(text, '\n')
	for i := range n.ports {
		if p := &n.ports[i]; p.peer != nil {
			text = p.appendLine(text)
		}
	}
	return text
}

func (p *port) appendLine(text []byte) []byte {
	far, onSwitch := p.peer, p.node.isSwitch()
	text = fmt.Appendf(text, "[%d]", p.number)
	if !onSwitch {
		text = fmt.Appendf(text, "(%x) ", uint64(p.guid))
	}
	text = fmt.Appendf(far.node.appendID(append(text, '\t')), "[%d]", far.number)
	if !far.node.isSwitch() {
		if !onSwitch {
			text = append(text, ' ')
		}
		text = fmt.Appendf(text, "(%x) ", uint64(far.guid))
	}
	text = append(text, "\t\t# "...)
	if !onSwitch {
		text = fmt.Appendf(text, "lid %d lmc %d ", p.lid, p.lmc)
	}
	return fmt.Appendf(text, "\"%s\" lid %d %s\n", far.node.description, far.endPort().lid, p.rate)
}
