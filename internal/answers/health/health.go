// Package health reports what the view link_health finds, and changes its mutes and thresholds.
package health

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/findings.sql
var findingsSQL string

// The exit statuses of a monitoring check.
const (
	StatusOK = iota
	StatusWarning
	StatusCritical
	StatusUnknown
)

// Kinds returns the name of every kind of finding.
func Kinds() []string {
	return strings.Fields(`switch_down host_down link_down link_missing link_not_active link_flapping host_rebooted symbol_errors
		link_recoveries receive_errors remote_physical_errors integrity_errors buffer_overruns block_errors discards vl15_drops
		constraint_violations counter_stuck degraded congestion uneven_segment uneven_uplinks mtu_low multicast_mtu
		silent fabric_silent unwatched sweep_failed`)
}

// Finding is a row of link_health.
type Finding struct {
	Fabric     string     `ch:"fabric" json:"fabric"`
	Severity   string     `ch:"severity" json:"severity"`
	Kind       string     `ch:"finding" json:"finding"`
	GUID       string     `ch:"guid" json:"guid"`
	Port       uint8      `ch:"port" json:"port"`
	Label      string     `ch:"label" json:"label"`
	Name       string     `ch:"name" json:"name"`
	PeerGUID   string     `ch:"peer_guid" json:"peer_guid"`
	PeerPort   uint8      `ch:"peer_port" json:"peer_port"`
	PeerLabel  string     `ch:"peer_label" json:"peer_label"`
	PeerName   string     `ch:"peer_name" json:"peer_name"`
	Since      *time.Time `ch:"since" json:"since"`
	Evidence   string     `ch:"evidence" json:"evidence"`
	NextStep   string     `ch:"next_step" json:"next_step"`
	Muted      bool       `ch:"muted" json:"muted"`
	MutedUntil *time.Time `ch:"muted_until" json:"muted_until"`
	MuteReason string     `ch:"mute_reason" json:"mute_reason"`
}

// IsAbout reports whether the finding concerns the link at a port. One about a whole fabric names a link only as an example.
func (f Finding) IsAbout(port topology.Port) bool {
	at := store.PortOf(f.GUID, f.Port)
	return f.Kind != "unwatched" && f.Kind != "fabric_silent" && (at == port || f.Kind == "switch_down" && at.Node == port.Node)
}

// Report is the findings, worst first, with the muted ones last.
type Report struct {
	// Status is the worst severity that is not muted: ok, unknown, warning or critical.
	Status   string    `json:"status"`
	Findings []Finding `json:"findings"`
	// Limit is the most findings that Write shows, and ShowMuted has it show muted ones too.
	Limit     int  `json:"-"`
	ShowMuted bool `json:"-"`
}

// Examine asks about one fabric, or about all if the name is empty.
func Examine(ctx context.Context, db *store.Store, fabric string) (Report, error) {
	refs, err := db.SnapshotsAfter(ctx, 0)
	if err != nil {
		return Report{}, err
	}
	if !slices.ContainsFunc(refs, func(ref enrich.SnapshotRef) bool { return ref.Fabric == cmp.Or(fabric, ref.Fabric) }) {
		return Report{}, errors.New(`no such fabric has a snapshot, so nothing is known of its health; see "ibscope doctor"`)
	}
	r := Report{Status: "ok"}
	r.Findings, err = store.Select[Finding](ctx, db, findingsSQL, store.Params{"fabric": fabric})
	if len(r.Findings) > 0 && !r.Findings[0].Muted && r.Findings[0].Severity != "info" {
		r.Status = r.Findings[0].Severity
	}
	return r, err
}

// ExitStatus returns the status as a monitoring check gives it.
func (r Report) ExitStatus() int {
	return map[string]int{"ok": StatusOK, "warning": StatusWarning, "critical": StatusCritical, "unknown": StatusUnknown}[r.Status]
}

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
	case f.Kind == "switch_down":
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
