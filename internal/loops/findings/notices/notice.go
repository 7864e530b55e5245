// Package notices words what the findings loop has to say, and delivers it.
package notices

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Event is what a notice, or one finding in it, tells of.
type Event string

// The events. A finding has one of the first three.
const (
	Opened   Event = "opened"
	Worsened Event = "worsened"
	Closed   Event = "closed"
	// Summary stands for several findings, each with an event of its own.
	Summary Event = "summary"
	Test    Event = "test"
	// Blind says that the loop cannot read the fabric's health, and Watching that it can again.
	Blind    Event = "blind"
	Watching Event = "watching"
)

// mostListed keeps a summary within what webhooks take, at about 1 kB a finding.
const mostListed = 100

// Notice is the JSON that a webhook or a command gets.
type Notice struct {
	// ID is the same whenever the notice is sent again, and for every target.
	ID     string    `json:"id"`
	Event  Event     `json:"event"`
	Time   time.Time `json:"time"`
	Fabric string    `json:"fabric"`
	// Severity is the worst among the findings that are open. If all have closed, it is the worst that they reached.
	Severity string `json:"severity"`
	// Text and URL are filled in on delivery.
	Text string `json:"text"`
	URL  string `json:"url"`
	// Findings are the worst ones, with those that have closed last. Counts is of all of them.
	Findings []Entry `json:"findings"`
	Counts   []Count `json:"counts"`
	// Cause is why the loop is blind.
	Cause string `json:"cause,omitempty"`
}

// Entry is one finding in a notice.
type Entry struct {
	Event    Event    `json:"event"`
	Episode  string   `json:"episode"`
	Finding  string   `json:"finding"`
	Kinds    []string `json:"kinds"`
	Severity string   `json:"severity"`
	Where    string   `json:"where"`
	// Ends has both ends of a link, the one that saw the fault first. It has one for a node, and none for a fabric.
	Ends     []End      `json:"ends"`
	Opened   time.Time  `json:"opened"`
	Closed   *time.Time `json:"closed"`
	Evidence string     `json:"evidence"`
	NextStep string     `json:"next_step"`
	URL      string     `json:"url"`
	// Unannounced marks the closing of one that came and went while its opening waited for a storm to pass.
	Unannounced bool `json:"unannounced,omitempty"`
}

// End is a node, or one port of it.
type End struct {
	GUID  string `json:"guid"`
	Port  uint8  `json:"port"`
	Label string `json:"label"`
	Name  string `json:"name"`
	// Kind is switch, adapter or router. It and the fields below are empty if the snapshot does not say.
	Kind string `json:"kind"`
	Host string `json:"host"`
	Rack string `json:"rack"`
	Unit string `json:"unit"`
}

// Count is how many of a notice's findings have one event and kind.
type Count struct {
	Event   Event  `json:"event"`
	Finding string `json:"finding"`
	Count   int    `json:"count"`
}

// Rank orders severities from info, which is 0, to critical.
func Rank(severity string) int {
	return slices.Index([]string{"info", "unknown", "warning", "critical"}, severity)
}

// IDOf returns an id that depends on its parts alone.
func IDOf(parts ...string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// New returns the notice for one finding, or the summary of several.
func New(id, fabric string, at time.Time, entries []Entry) Notice {
	urgency := func(e Entry) int {
		if e.Event == Closed {
			return Rank(e.Severity)
		}
		return Rank(e.Severity) + Rank("critical") + 1
	}
	entries = slices.SortedFunc(slices.Values(entries), func(a, b Entry) int {
		// A dead switch explains more than any one link, and has only one end.
		return cmp.Or(urgency(b)-urgency(a), len(a.Ends)-len(b.Ends), strings.Compare(a.Where, b.Where), strings.Compare(a.Episode, b.Episode))
	})
	n := Notice{ID: id, Event: Summary, Time: at.UTC(), Fabric: fabric, Severity: entries[0].Severity, Findings: entries[:min(len(entries), mostListed)]}
	if len(entries) == 1 {
		n.Event = entries[0].Event
	}
	for _, e := range entries {
		n.add(Count{e.Event, e.Finding, 1})
	}
	return n
}

// merged returns the summary of several notices of one fabric.
func merged(id string, at time.Time, parts []Notice) Notice {
	var entries []Entry
	var all Notice
	for _, part := range parts {
		entries = append(entries, part.Findings...)
		for _, c := range part.Counts {
			all.add(c)
		}
	}
	n := New(id, parts[0].Fabric, at, entries)
	n.Counts = all.Counts
	return n
}

func (n *Notice) add(more Count) {
	if i := slices.IndexFunc(n.Counts, func(c Count) bool { return c.Event == more.Event && c.Finding == more.Finding }); i >= 0 {
		n.Counts[i].Count += more.Count
	} else {
		n.Counts = append(n.Counts, more)
	}
}

// AboutLoop returns a notice that is about no finding: Test, Blind or Watching.
func AboutLoop(event Event, at time.Time, cause string) Notice {
	n := Notice{ID: IDOf(string(event), at.UTC().String()), Event: event, Time: at.UTC(), Severity: "info", Findings: []Entry{}, Counts: []Count{}, Cause: cause}
	if event == Blind {
		n.Severity = "critical"
	}
	return n
}

func (n Notice) total() (findings int) {
	for _, c := range n.Counts {
		findings += c.Count
	}
	return findings
}
