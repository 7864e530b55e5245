package discovery

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"strconv"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
)

const lidsInABlock = 64

// Switches returns every switch's GUID.
func (s *Survey) Switches() (guids []topology.GUID) {
	for _, n := range s.nodes {
		if n.isSwitch() {
			guids = append(guids, n.guid)
		}
	}
	return guids
}

// ReadTables reads the forwarding tables of some of the survey's switches. One that cannot be read whole is left out, with a warning.
func (s *Survey) ReadTables(ctx context.Context, switches []topology.GUID) (topology.Tables, error) {
	tables := topology.Tables{}
	err := inParallel(ctx, s, switches, func(ctx context.Context, guid topology.GUID) error {
		table, err := s.readTable(ctx, s.byGUID[guid])
		if err != nil {
			s.warn("cannot read the forwarding table of %s: %v", s.byGUID[guid], err)
			return fatal(err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		tables[guid] = table
		return nil
	})
	return tables, err
}

func (s *Survey) readTable(ctx context.Context, n *node) ([]byte, error) {
	if n.silent || !n.hasSwitchInfo {
		return nil, mad.ErrNoAnswer
	}
	table := make([]byte, 0, int(n.topLID)+lidsInABlock)
	var data mad.Data
	for block := range n.topLID/lidsInABlock + 1 {
		if err := s.ask(ctx, &n.ports[0], mad.Query{Attribute: mad.LinearForwardingTable, Block: block}, &data); err != nil {
			return nil, err
		}
		table = append(table, data[:lidsInABlock]...)
	}
	table = table[:n.topLID+1]
	for lid, exit := range table {
		if int(exit) >= len(n.ports) {
			table[lid] = topology.NoRoute
		}
	}
	return table, nil
}

// RoutingSignature changes with all that shows, short of reading the tables, that the subnet manager has routed anew or is about to.
func (s *Survey) RoutingSignature() (signature uint64) {
	for _, n := range s.nodes {
		text := binary.BigEndian.AppendUint64(nil, uint64(n.guid))
		text = strconv.AppendBool(binary.BigEndian.AppendUint16(text, n.topLID), n.portStateChange)
		for i := range n.ports {
			if p := &n.ports[i]; p.peer != nil {
				text = append(text, p.number, p.peer.number, p.endPort().lmc)
				text = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(text, uint64(p.peer.node.guid)), p.endPort().lid)
			}
		}
		hash := fnv.New64a()
		_, _ = hash.Write(text)
		signature += hash.Sum64() // A sum does not depend on the order in which the nodes were found.
	}
	return signature
}

// WriteTables prints the tables of the survey's switches as dump_fts does.
func (s *Survey) WriteTables(w io.Writer, tables topology.Tables) error {
	return s.writeTables(w, tables, s.destinations())
}

// Routes returns the tables of the survey's switches as if they had been read from a file.
func (s *Survey) Routes(name string, tables topology.Tables) (*topology.Routes, error) {
	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()
	go func() {
		writer.CloseWithError(s.writeTables(writer, tables, func(int) string { return "\n" }))
	}()
	routes := &topology.Routes{}
	return routes, routes.Read(name, reader)
}

// destinations returns what ends each LID's line.
func (s *Survey) destinations() func(lid int) string {
	kinds := map[topology.NodeKind]string{topology.Switch: "Switch", topology.Adapter: "Channel Adapter", topology.Router: "Router"}
	endings := slices.Repeat([]string{": (node info not available fabric scan)\n"}, 1<<16)
	for _, end := range s.endPorts() {
		for lid := range (topology.End{LID: end.lid, LMC: end.lmc}).LIDs() {
			if lid == end.lid {
				endings[lid] = fmt.Sprintf(": (%s portguid %s: '%s')\n", kinds[end.node.kind], end.guid, end.node.description)
			} else {
				endings[lid] = fmt.Sprintf(": (path #%d out of %d: portguid %s)\n", lid-end.lid+1, 1<<end.lmc, end.guid)
			}
		}
	}
	return func(lid int) string { return endings[lid] }
}

func (s *Survey) writeTables(w io.Writer, tables topology.Tables, ending func(lid int) string) error {
	const hex = "0123456789abcdef"
	out := bufio.NewWriterSize(w, 1<<16)
	var text []byte
	for _, n := range slices.Backward(s.nodes) {
		table, known := tables[n.guid]
		if !known {
			continue
		}
		text = fmt.Appendf(text[:0], "Unicast lids [0x0-%#x] of switch DR path slid 0; dlid 0; 0", max(0, len(table)-1))
		for _, exit := range []byte(n.route.exits) {
			text = fmt.Appendf(text, ",%d", exit)
		}
		text = fmt.Appendf(text, " guid %s (%s):\n  Lid  Out   Destination\n       Port     Info \n", n.guid, n.description)
		routed := 0
		for lid, exit := range table {
			if exit != topology.NoRoute {
				routed++
				// A large fabric has millions of these lines, which is too many for fmt.
				text = append(text, '0', 'x', hex[lid>>12], hex[lid>>8&15], hex[lid>>4&15], hex[lid&15], ' ', '0'+exit/100, '0'+exit/10%10, '0'+exit%10, ' ')
				text = append(text, ending(lid)...)
			}
		}
		text = fmt.Appendf(text, "%d valid lids dumped \n", routed)
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return out.Flush()
}
