package topology

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// NoRoute is a forwarding table's entry for a LID that it cannot reach.
const NoRoute = 255

// FirstMulticastLID is above every port's own LID.
const FirstMulticastLID = 0xc000

// Tables is each switch's forwarding table: the port that it sends each LID to.
type Tables map[GUID][]byte

// Port returns NoRoute for a switch with no table too.
func (t Tables) Port(node GUID, lid uint16) uint8 {
	if table := t[node]; int(lid) < len(table) {
		return table[lid]
	}
	return NoRoute
}

func (t Tables) equal(other Tables) bool { return maps.EqualFunc(t, other, bytes.Equal) }

// Routes is forwarding tables as their files give them, before they are checked against a dump.
type Routes struct {
	tables []*table
	// owners is the port GUID that the files name for each LID, if they name any.
	owners   map[uint16]GUID
	problems []Problem
}

type table struct {
	portGUID GUID
	ports    []byte
	at       Problem
	// contested is the LIDs that it lists twice, with two ports.
	contested []uint16
}

// Read adds the output of ibroute or dump_fts, or an opensm-lfts.dump. It holds one line at a time.
func (r *Routes) Read(file string, content io.Reader) error {
	if r.owners == nil {
		r.owners = map[uint16]GUID{}
	}
	lines := bufio.NewScanner(textfile.Decoded(content))
	lines.Buffer(nil, textfile.MaxLineBytes)
	var current *table
	number, before := 0, len(r.tables)
	for lines.Scan() {
		number++
		switch c := (cursor{rest: lines.Text()}); {
		case c.accept("0x"):
			if current != nil && !r.readEntry(current, c) && current.at.Message == "" {
				current.at.Line, current.at.Message = number, "a damaged entry, which is left out"
			}
		case c.accept("Multicast mlids"):
			current = nil
		case c.accept("Unicast lids"):
			c.rest = strings.ToLower(c.rest)
			c.until(" guid")
			const mostSwitches = 10_000
			if current = (&table{portGUID: c.guid(), at: Problem{File: file, Line: number}}); c.failed || len(r.tables) >= mostSwitches {
				return Problem{File: file, Line: number, Message: fmt.Sprintf("a table's header with no GUID, or more than %d tables", mostSwitches)}
			}
			r.tables = append(r.tables, current)
		}
	}
	if err := lines.Err(); err != nil {
		return Problem{File: file, Line: number + 1, Message: err.Error()}
	}
	if len(r.tables) == before {
		r.problems = append(r.problems, Problem{File: file, Message: "no forwarding table in it; expected the output of ibroute or dump_fts, or opensm-lfts.dump"})
	}
	return nil
}

func (r *Routes) readEntry(t *table, c cursor) bool {
	lid := uint16(c.number(16, 16))
	if c.accept("unreachable") {
		return !c.failed
	}
	// A port has three digits, so one with fewer is cut off.
	length := len(c.rest)
	port := c.uint8()
	if c.failed || length-len(c.rest) < 3 || lid >= FirstMulticastLID {
		return false
	}
	for len(t.ports) <= int(lid) {
		t.ports = append(t.ports, NoRoute)
	}
	if t.ports[lid] != NoRoute && t.ports[lid] != port && !slices.Contains(t.contested, lid) {
		t.contested = append(t.contested, lid)
	}
	if t.ports[lid] = port; r.owners[lid] == 0 {
		c.until("portguid")
		if guid := c.guid(); !c.failed && c.rest != "" {
			r.owners[lid] = guid
		}
	}
	return !slices.Contains(t.contested, lid)
}

// Match returns the tables that fit a fabric. An entry that is in doubt becomes NoRoute.
func (r *Routes) Match(fabric *Fabric) (Tables, []Problem) {
	nodes, owners := map[GUID]GUID{}, map[uint16]GUID{}
	for _, link := range fabric.Links {
		for _, end := range []End{link.A, link.B} {
			if owners[end.LID] = end.PortGUID; fabric.Node(end.Node).Kind == Switch {
				nodes[end.PortGUID] = end.Node
			}
		}
	}
	var moved []uint16
	for lid, guid := range r.owners {
		if owner, known := owners[lid]; known && owner != guid {
			moved = append(moved, lid)
		}
	}
	tables, problems := Tables{}, slices.Clone(r.problems)
	for _, t := range r.tables {
		problem := t.at
		if node, known := nodes[t.portGUID]; known {
			tables[node] = slices.Clone(t.ports)
			for _, lid := range slices.Concat(moved, t.contested) {
				if int(lid) < len(t.ports) {
					tables[node][lid] = NoRoute
				}
			}
		} else {
			problem.Message = fmt.Sprintf("the dump has no switch %s, so its table is left out", t.portGUID)
		}
		if problem.Message != "" {
			problems = append(problems, problem)
		}
	}
	whole := Problem{File: "the forwarding tables"}
	switch {
	case len(tables) == 0:
		whole.Message, whole.Fatal = "none is of a switch in the dump", true
	case len(moved) > 0:
		whole.Message = fmt.Sprintf("%d LIDs, such as %d, belong to other ports than in the dump; take both at the same time", len(moved), slices.Min(moved))
		whole.Fatal = float64(len(moved)) > maxLostShare*float64(len(owners))
	case len(tables) < len(nodes):
		whole.Message = fmt.Sprintf("%d of the %d switches have none, so paths through them are unknown", len(nodes)-len(tables), len(nodes))
	default:
		return tables, problems
	}
	return tables, append(problems, whole)
}
