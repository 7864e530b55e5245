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
	"github.com/ibscope/ibscope/schema"
)

// summary is the one line that a monitoring system shows.
func (r Report) summary() string {
	counts, parts := map[string]int{}, []string{}
	for _, f := range r.Findings {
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
	return strings.ToUpper(r.Status) + ": " + cmp.Or(strings.Join(parts, ", "), "no findings")
}

// Write gives the summary, then a paragraph for each finding.
func (r Report) Write(w io.Writer) error {
	lines := []string{r.summary()}
	shown := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Muted && !r.ShowMuted })
	severalFabrics := slices.ContainsFunc(shown, func(f Finding) bool { return f.Fabric != shown[0].Fabric })
	for _, f := range shown[:min(len(shown), r.Limit)] {
		lines = append(append(lines, ""), f.lines(severalFabrics)...)
	}
	if more := len(shown) - r.Limit; more > 0 {
		lines = append(lines, "", fmt.Sprintf("--limit leaves out %d more.", more))
	}
	if len(r.NotSeen) > 0 {
		lines = append(lines, "")
	}
	for _, spot := range r.NotSeen {
		lines = append(lines, fmt.Sprintf("Not seen in fabric %s: %s.", spot.Fabric, spot.What))
	}
	for i := range lines {
		lines[i] = terminal.Safe(lines[i])
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

func endName(name, guid string, port uint8, label string) string {
	if label != "" {
		return describe.Port(name, guid, port) + " (panel " + label + ")"
	}
	return describe.Port(name, guid, port)
}

func (f Finding) lines(nameFabric bool) []string {
	where := endName(f.Name, f.GUID, f.Port, f.Label)
	switch {
	case f.GUID == "" || f.Kind == "fabric_silent":
		where, nameFabric = "fabric "+f.Fabric, false
	case f.about() == schema.AboutNode:
		where = describe.Port(f.Name, f.GUID, 0)
	case f.PeerGUID != "":
		where += " - " + endName(f.PeerName, f.PeerGUID, f.PeerPort, f.PeerLabel)
	}
	if nameFabric {
		where += " in fabric " + f.Fabric
	}
	const indent, minute = "          ", "2006-01-02 15:04 UTC"
	lines := []string{fmt.Sprintf("%-9s %s  %s", f.Severity, f.Kind, where), indent + f.Evidence + "."}
	if f.Since != nil {
		lines = append(lines, fmt.Sprintf("%sSince %s, %s ago.", indent, f.Since.UTC().Format(minute), terminal.Age(time.Since(*f.Since))))
	}
	if f.MutedUntil != nil {
		lines = append(lines, fmt.Sprintf("%sMuted until %s: %s", indent, f.MutedUntil.UTC().Format(minute), f.MuteReason))
	}
	return append(lines, indent+"→ "+f.NextStep+".")
}
