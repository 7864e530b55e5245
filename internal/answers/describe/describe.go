// Package describe words the parts of a fabric the same way in every answer.
package describe

import (
	"fmt"
	"io"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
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

// Rack says where a node stands, such as "rack A3, unit 40". It is empty if the labels give neither.
func Rack(rack, unit string) string {
	var parts []string
	if rack != "" {
		parts = append(parts, "rack "+rack)
	}
	if unit != "" {
		parts = append(parts, "unit "+unit)
	}
	return strings.Join(parts, ", ")
}

// SomeOf lists the first few items, and counts the rest.
func SomeOf(items []string) string {
	const mostListed = 4
	if len(items) <= mostListed {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:mostListed], ", "), len(items)-mostListed)
}

// Ranges lists the first few stretches of time, and counts the rest.
func Ranges(ranges []timerange.Range) string {
	var texts []string
	for _, span := range ranges {
		texts = append(texts, span.String())
	}
	return SomeOf(texts)
}
