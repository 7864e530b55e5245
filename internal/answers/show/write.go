package show

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
)

// Write gives the links, then what is wrong, the jobs, the past, and the commands for a port or a cable.
func (a Answer) Write(w io.Writer) error {
	var page terminal.Page
	page.Line("%s%s %s in fabric %s", strings.ToUpper(a.Kind[:1]), a.Kind[1:], a.Name, a.Fabric)
	a.writeStays(&page)
	isOnePort := a.Kind == "port" || a.Kind == "cable"
	if isOnePort {
		for _, link := range a.Links {
			link.write(&page)
		}
	} else {
		a.writeNodes(&page)
		a.writePorts(&page)
	}
	if slices.ContainsFunc(a.ends(), func(e *End) bool { return e.SendsErrors == nil && e.errorTotal() == "0" }) {
		page.Line("0 errors may also mean that a port's source sends no error counters. The workers' checkpoints would tell, but lack the port or cannot be read.")
	}
	if len(a.Links) > 0 {
		a.writeWaits(&page)
		a.writeFindings(&page)
		a.writeJobs(&page)
	}
	a.writeHistory(&page)
	if cabled := slices.DeleteFunc(slices.Clone(a.Links), func(l Link) bool { return l.Far == nil }); isOnePort {
		writeCommands(&page, a.Links)
	} else if len(cabled) == 1 {
		writeCommands(&page, cabled)
	} else if len(cabled) > 1 {
		page.Line("")
		page.Line(`"ibscope show NODE:PORT" has both ends of a link, and commands for it.`)
	}
	return page.Flush(w)
}

func minute(t time.Time) string { return t.UTC().Format(timerange.MinuteLayout) }

func (a Answer) writeStays(page *terminal.Page) {
	var rows [][]string
	for _, stay := range a.Stays {
		now := "no longer seen"
		if stay.Present {
			now = "plugged in"
		} else if stay.Replaced != nil {
			now = "replaced"
		}
		rows = append(rows, []string{describe.Port(stay.Name, stay.GUID, stay.Port), minute(stay.FirstSeen), minute(stay.LastSeen), now})
	}
	page.Table([]string{"SEEN IN", "FIRST (UTC)", "LAST (UTC)", "NOW"}, rows, len(rows))
	if len(a.Stays) > 0 && len(a.Links) == 0 {
		page.Line("Where it is now is unknown.")
	}
}

func (a Answer) writeNodes(page *terminal.Page) {
	var rows [][]string
	for _, node := range a.Nodes {
		var lids []string
		for _, link := range a.Links {
			if link.Near.Node.GUID == node.GUID && link.Near.LID != nil {
				lids = append(lids, link.Near.lid())
			}
		}
		rows = append(rows, []string{node.Name, node.GUID.String(), cmp.Or(strings.Join(slices.Compact(lids), ", "), unknown), fmt.Sprint(node.Tier), node.place()})
	}
	page.Table([]string{"NODE", "GUID", "LID", "TIER", "PLACE"}, rows, len(rows))
}

// writePorts gives a line to each port but the empty ones, which it only names.
func (a Answer) writePorts(page *terminal.Page) {
	var rows [][]string
	empty := map[topology.GUID][]string{}
	for _, link := range a.Links {
		near, name := link.Near, fmt.Sprint(link.Near.Port)
		if link.Far == nil && (near.Status.State == "Down" || near.Status.State == unknown) && len(near.Errors) == 0 && len(link.Findings) == 0 {
			empty[near.Node.GUID] = append(empty[near.Node.GUID], name)
			continue
		}
		if len(a.Nodes) > 1 {
			name = near.String()
		}
		rows = append(rows, append([]string{name}, link.cells()...))
	}
	page.Table([]string{"PORT", "FAR END", "ITS PLACE", "STATE", "RATE", "OUT", "IN", "ERRORS HERE", "THERE", "CABLE", "FINDINGS"}, rows, len(rows))
	for _, node := range a.Nodes {
		if ports := empty[node.GUID]; ports != nil {
			page.Line("Ports of %s with no link in the snapshot: %s.", describe.Port(node.Name, node.GUID.String(), 0), joinPorts(ports))
		}
	}
	page.Line("OUT and IN are the load from %s. Errors are those counted in the last day. A rate in brackets is the snapshot's.", a.Recent)
}

func (a Answer) writeFindings(page *terminal.Page) {
	for _, f := range a.Findings[:min(len(a.Findings), a.Limit)] {
		f.Write(page, nil, false)
	}
	page.Line("")
	if more := len(a.Findings) - a.Limit; more > 0 {
		page.Line("--limit leaves out %s.", terminal.Count(more, "open finding"))
	}
	page.Line(`%s open here. What shows as unknown can hide more; "ibscope health" ends with all that is not seen.`, terminal.Count(len(a.Findings), "finding"))
	var kinds []string
	for _, f := range a.FabricFindings {
		kinds = append(kinds, fmt.Sprintf("%s (%s)", f.Kind, f.Severity))
	}
	if kinds != nil {
		page.Line("Open for the whole fabric: %s.", strings.Join(kinds, ", "))
	}
}

func (a Answer) writeHistory(page *terminal.Page) {
	h := a.History
	if h == nil {
		page.Line("")
		page.Line("Past findings and repairs are unknown: this user needs GRANT SELECT on all of the database.")
		return
	}
	health.WriteEpisodes(page, "RECORDED FINDING", h.Findings, a.Limit)
	health.WriteRepairs(page, h.Repairs, a.Limit)
	page.Line("")
	if h.RecordedSince == nil {
		page.Line(`Past findings are unknown: neither "ibscope findings" nor "ibscope up" has recorded any round.`)
	} else {
		page.Line("%s recorded here since %s UTC.", terminal.Count(len(h.Findings), "finding"), minute(*h.RecordedSince))
	}
	if len(h.NotRecorded) > 0 {
		latestFirst := slices.Clone(h.NotRecorded)
		slices.Reverse(latestFirst)
		page.Line("Not recorded: %s.", describe.Ranges(latestFirst))
	}
	if len(h.Repairs) == 0 {
		page.Line("No repair is recorded.")
	}
}

func writeCommands(page *terminal.Page, links []Link) {
	var rows [][]string
	canReset := false
	for _, link := range links {
		for _, command := range link.Commands {
			// The command ends the line, since zsh and tcsh take no comment at the prompt.
			rows = append(rows, []string{command.Purpose, command.Line})
			canReset = canReset || strings.HasSuffix(command.Line, " reset")
		}
	}
	page.Table([]string{"PURPOSE", "COMMAND, WITH THE SNAPSHOT'S LIDS"}, rows, len(rows))
	if canReset {
		page.Line("Reset only from a host whose route to that LID avoids this link, or the port stays disabled.")
	}
	if slices.ContainsFunc(links, func(l Link) bool { return len(l.Commands) <= 1 }) {
		page.Line("No end can be queried: each has no LID, or is a dead switch or behind a link that is down.")
	}
}
