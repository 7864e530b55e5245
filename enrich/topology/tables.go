package topology

import (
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
	// guid is the header's: the switch's node GUID, or its port GUID.
	guid  GUID
	ports []byte
	at    Problem
	// contested is the LIDs that it lists twice, with two ports.
	contested []uint16
}

// Read adds the output of ibroute or dump_fts, an opensm-lfts.dump, or the .fdbs file of ibdiagnet or
// OpenSM. It holds one line at a time.
func (r *Routes) Read(file string, content io.Reader) error {
	if r.owners == nil {
		r.owners = map[uint16]GUID{}
	}
	var current *table
	before := len(r.tables)
	err := textfile.EachLine(file, content, func(number int, line string) error {
		switch c := (cursor{rest: line}); {
		case c.accept("0x"):
			if current != nil && !r.readEntry(current, c) && current.at.Message == "" {
				current.at.Line, current.at.Message = number, "a damaged entry, which is left out"
			}
		case c.accept("Multicast mlids"):
			current = nil
		case acceptTableHeader(&c):
			const mostSwitches = 10_000
			current = (&table{guid: c.guid(), at: Problem{File: file, Line: number}})
			if c.failed || len(r.tables) >= mostSwitches {
				return Problem{File: file, Line: number, Message: fmt.Sprintf("a table's header with no GUID, or more than %d tables", mostSwitches)}
			}
			r.tables = append(r.tables, current)
		}
		return nil
	})
	if err == nil && len(r.tables) == before {
		r.problems = append(r.problems, Problem{File: file, Message: "no forwarding table in it; expected the output of ibroute or dump_fts, opensm-lfts.dump or ibdiagnet2.fdbs"})
	}
	return err
}

// acceptTableHeader consumes a table's header up to its GUID.
func acceptTableHeader(c *cursor) bool {
	switch {
	case c.accept("Unicast lids"):
		c.rest = strings.ToLower(c.rest)
		c.until(" guid")
	case c.accept("osm_ucast_mgr_dump_ucast_routes:"), c.accept("dump_ucast_routes:"):
		c.expect("Switch")
	default:
		return false
	}
	return true
}

func (r *Routes) readEntry(t *table, c cursor) bool {
	lid := uint16(c.number(16, 16))
	c.accept(":")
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
	t.ports[lid] = port
	if r.owners[lid] == 0 {
		c.until("portguid")
		if guid := c.guid(); !c.failed && c.rest != "" {
			r.owners[lid] = guid
		}
	}
	return !slices.Contains(t.contested, lid)
}

// switchOf returns the switch that a table is of. A dump in the -p form knows a switch only by its port
// GUID, which the table gives in its entry for port 0.
func (r *Routes) switchOf(t *table, switches map[GUID]GUID) (GUID, bool) {
	if node, known := switches[t.guid]; known {
		return node, true
	}
	ownLID := bytes.IndexByte(t.ports, 0)
	if ownLID < 0 || r.owners[uint16(ownLID)] == 0 {
		return 0, false
	}
	portGUID := r.owners[uint16(ownLID)]
	return portGUID, switches[portGUID] == portGUID
}

// Match returns the tables that fit a fabric. An entry that is in doubt becomes NoRoute.
func (r *Routes) Match(fabric *Fabric) (Tables, []Problem) {
	// switches gives the node GUID for both a switch's node GUID and its port GUID.
	switches, owners, tableless := map[GUID]GUID{}, map[uint16]GUID{}, map[GUID]bool{}
	for _, link := range fabric.Links {
		for _, end := range []End{link.A, link.B} {
			isSwitch := fabric.Node(end.Node).Kind == Switch
			if isSwitch {
				switches[end.PortGUID], switches[end.Node] = end.Node, end.Node
			}
			// What is missing needs no table, and its LID may be another port's by now.
			if link.IsMissing() {
				continue
			}
			owners[end.LID] = end.PortGUID
			if isSwitch {
				tableless[end.Node] = true
			}
		}
	}
	liveSwitches := len(tableless)
	var moved []uint16
	for lid, guid := range r.owners {
		if owner, known := owners[lid]; known && owner != guid {
			moved = append(moved, lid)
		}
	}
	tables, problems := Tables{}, slices.Clone(r.problems)
	for _, t := range r.tables {
		problem := t.at
		if node, known := r.switchOf(t, switches); known {
			delete(tableless, node)
			tables[node] = slices.Clone(t.ports)
			for _, lid := range slices.Concat(moved, t.contested) {
				if int(lid) < len(t.ports) {
					tables[node][lid] = NoRoute
				}
			}
		} else {
			problem.Message = fmt.Sprintf("the dump has no switch %s, so its table is left out", t.guid)
		}
		if problem.Message != "" {
			problems = append(problems, problem)
		}
	}
	whole := Problem{File: "the forwarding tables"}
	switch {
	case len(tables) == 0:
		whole.Message, whole.Fatal = "none is of a switch in the dump", true
		if len(problems) > 0 {
			problems[0].Fatal = true // So that the refusal names a file, and what is wrong with it.
		}
	case len(moved) > 0:
		whole.Message = fmt.Sprintf("%d LIDs, such as %d, belong to other ports than in the dump; take both at the same time", len(moved), slices.Min(moved))
		whole.Fatal = float64(len(moved)) > maxLostShare*float64(len(owners))
	case len(tableless) > 0:
		whole.Message = fmt.Sprintf("%d of the %d switches have none, so paths through them are unknown", len(tableless), liveSwitches)
	default:
		return tables, problems
	}
	return tables, append(problems, whole)
}
