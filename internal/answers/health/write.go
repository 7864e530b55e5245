package health

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/schema"
)

const (
	indent = "          "
	minute = timerange.MinuteLayout + " UTC"
)

// tally counts findings by severity, as in "1 critical, 2 muted".
func tally(findings []Finding) string {
	counts, parts := map[string]int{}, []string{}
	for _, f := range findings {
		if f.Muted {
			f.Severity = "muted"
		}
		counts[f.Severity]++
	}
	for _, severity := range []string{"critical", "warning", "unknown", "info", "muted"} {
		if counts[severity] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[severity], severity))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no findings")
}

// namingWorst ends a summary with the first of some findings, which are in a report's order, unless that counts for nothing.
func namingWorst(findings []Finding) string {
	if statusOf(findings) == "ok" {
		return ""
	}
	worst := findings[0]
	where := "at " + worst.whereAmong(spanFabrics(findings))
	if worst.IsAboutFabric() {
		where = "in fabric " + worst.Fabric
	}
	// A monitoring system takes what follows a bar for performance data.
	return "; worst: " + worst.Kind + " " + strings.ReplaceAll(where, "|", `\x7c`)
}

func spanFabrics(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Fabric != findings[0].Fabric })
}

// Write gives the one line that a monitoring system shows, then a paragraph for each finding.
func (r Report) Write(w io.Writer) error {
	var page terminal.Page
	page.Line("%s: %s%s", strings.ToUpper(r.Status), tally(r.Findings), namingWorst(r.Findings))
	shown := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Muted && !r.ShowMuted })
	severalFabrics := spanFabrics(shown)
	for _, f := range shown[:min(len(shown), r.Limit)] {
		f.Write(&page, r.Locations, severalFabrics)
	}
	writeLeftOut(&page, len(shown)-r.Limit)
	if len(r.NotSeen) > 0 {
		page.Line("")
	}
	for _, spot := range r.NotSeen {
		page.Line("%s", spot)
	}
	return page.Flush(w)
}

func (s BlindSpot) String() string {
	return fmt.Sprintf("Not seen in fabric %s: %s.", s.Fabric, s.What)
}

func writeLeftOut(page *terminal.Page, more int) {
	if more > 0 {
		page.Line("")
		page.Line("--limit leaves out %d more.", more)
	}
}

func endName(name, guid string, port uint8, label string) string {
	if label != "" {
		return describe.Port(name, guid, port) + " (panel " + label + ")"
	}
	return describe.Port(name, guid, port)
}

// isOfFabric reports whether the finding's place is worded as its whole fabric. It is narrower than IsAboutFabric,
// since most such findings name a link that is worth showing, such as the subnet manager's.
func (f Finding) isOfFabric() bool { return f.GUID == "" || f.Kind == "fabric_silent" }

// Where words the finding's place: a link's two ends, a node, or the fabric. Names are as the dump has them,
// so pass it through terminal.Safe before it reaches a terminal.
func (f Finding) Where() string {
	switch {
	case f.isOfFabric():
		return "fabric " + f.Fabric
	case f.about() == schema.AboutNode:
		return describe.Port(f.Name, f.GUID, 0)
	case f.PeerGUID == "":
		return endName(f.Name, f.GUID, f.Port, f.Label)
	default:
		return endName(f.Name, f.GUID, f.Port, f.Label) + " - " + endName(f.PeerName, f.PeerGUID, f.PeerPort, f.PeerLabel)
	}
}

func (f Finding) whereAmong(severalFabrics bool) string {
	if severalFabrics && !f.isOfFabric() {
		return f.Where() + " in fabric " + f.Fabric
	}
	return f.Where()
}

// writeHeading starts a paragraph with what was seen, and where.
func (f Finding) writeHeading(page *terminal.Page, locations Locations, severalFabrics bool) {
	page.Line("")
	page.Line("%-9s %s  %s", f.Severity, f.Kind, f.whereAmong(severalFabrics))
	if racks := locations.describe(f); racks != "" {
		page.Line(indent+"%s.", racks)
	}
	page.Line(indent+"%s.", f.Evidence)
}

// Write adds the finding's paragraph to a page.
func (f Finding) Write(page *terminal.Page, locations Locations, severalFabrics bool) {
	f.writeHeading(page, locations, severalFabrics)
	if f.Since != nil {
		page.Line(indent+"Since %s, %s ago.", f.Since.UTC().Format(minute), terminal.Age(time.Since(*f.Since)))
	}
	if f.MutedUntil != nil {
		page.Line(indent+"Muted until %s: %s", f.MutedUntil.UTC().Format(minute), f.MuteReason)
	}
	page.Line(indent+"→ %s.", f.NextStep)
}
