// Package describe words the parts of a fabric the same way in every answer.
package describe

import (
	"fmt"
	"io"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

// Counts returns a fabric's size in a line.
func Counts(c topology.Counts) string {
	return fmt.Sprintf("%s, %s on %s, %s, %s (%d between switches)",
		terminal.Count(c.Switches, "switch"), terminal.Count(c.Adapters, "adapter"), terminal.Count(c.Hosts, "host"),
		terminal.Count(c.Routers, "router"), terminal.Count(c.Links, "link"), c.SwitchLinks)
}

// WriteChanges draws a table of changes.
func WriteChanges(w io.Writer, changes []topology.Change) error {
	table := [][]string{{"CHANGE", "WHERE", "BEFORE", "AFTER"}}
	for _, c := range changes {
		var where string
		if c.GUID != 0 {
			where = Port(c.Name, c.GUID.String(), c.Port)
		}
		if c.PeerGUID != 0 {
			where += " - " + Port(c.PeerName, c.PeerGUID.String(), c.PeerPort)
		}
		table = append(table, []string{string(c.Kind), where, c.Before, c.After})
	}
	return terminal.Table(w, table)
}

// Port names a port, or a node if port is 0. A name that many nodes share gives way to the GUID.
func Port(name, guid string, port uint8) string {
	if topology.IsFactoryName(name) {
		name = guid
	}
	if port == 0 {
		return name
	}
	return fmt.Sprintf("%s [%d]", name, port)
}
