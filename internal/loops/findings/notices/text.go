package notices

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
)

// A summary's text has up to mostInFull findings as their own notices would. Of more, it has a line for the first mostWorded.
const mostInFull, mostWorded = 3, 12

// Chat tools take <!channel>, @all and [text](address) for markup, and a host chooses its own name.
var chatMarkup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(")

// finished returns the notice with its links to the map, and its text.
func (n Notice) finished(mapURL string) Notice {
	n.Findings, n.URL = slices.Clone(n.Findings), linkTo(mapURL, n.Fabric, nil)
	for i := range n.Findings {
		n.Findings[i].URL = linkTo(mapURL, n.Fabric, n.Findings[i].Ends)
	}
	if len(n.Findings) > 0 && n.total() <= mostInFull {
		n.URL = n.Findings[0].URL
	}
	n.Text = strings.TrimSpace(chatMarkup.Replace(strings.TrimSpace(n.Headline()+"\n"+n.details())) + "\n" + n.URL)
	return n
}

// linkTo opens the page of a link, or of a node, whose port is 0.
func linkTo(mapURL, fabric string, ends []End) string {
	view := url.Values{"fabric": {fabric}}
	if mapURL == "" || fabric == "" {
		return mapURL
	}
	if len(ends) > 0 {
		view.Set("show", strings.TrimSuffix(fmt.Sprint(ends[0].GUID, ":", ends[0].Port), ":0"))
	}
	return mapURL + "#" + view.Encode()
}

// Headline is the first line of the text.
func (n Notice) Headline() string {
	switch n.Event {
	case Test:
		return "This is a test of ibscope's notices. Nothing is wrong."
	case Blind:
		return "CRITICAL: ibscope cannot read the health of its fabrics, so no fault is announced"
	case Watching:
		return "ibscope reads the health of its fabrics again"
	case Summary:
		var parts []string
		for _, c := range n.Counts {
			parts = append(parts, fmt.Sprintf("%d %s %s", c.Count, c.Finding, c.Event))
		}
		return fmt.Sprintf("%s: %s in fabric %s: %s", n.Findings[0].status(), terminal.Count(n.total(), "finding"), n.Fabric, strings.Join(parts, ", "))
	}
	e := n.Findings[0]
	line := terminal.Safe(e.title())
	if e.Where != "fabric "+n.Fabric {
		line += " in fabric " + n.Fabric
	}
	return line
}

func (e Entry) title() string { return fmt.Sprintf("%s: %s at %s", e.status(), e.Finding, e.Where) }

func (e Entry) brief() string {
	line := e.title() + ", since " + e.Opened.UTC().Format(timerange.MinuteLayout)
	if e.Closed != nil {
		line = fmt.Sprintf("%s, for %s from %s", e.title(), terminal.Age(e.Closed.Sub(e.Opened)), e.Opened.UTC().Format(timerange.MinuteLayout))
	}
	line += " UTC"
	for _, end := range e.Ends {
		if rack := describe.Rack(end.Rack, end.Unit); rack != "" {
			line += fmt.Sprintf("; %s is in %s", describe.Port(end.Name, end.GUID, 0), rack)
		}
	}
	return line
}

func (e Entry) status() string {
	switch e.Event {
	case Closed:
		return "CLOSED"
	case Worsened:
		return "WORSE, " + strings.ToUpper(e.Severity)
	default:
		return strings.ToUpper(e.Severity)
	}
}

func (n Notice) details() string {
	var lines []string
	switch {
	case n.Event == Summary && n.total() <= mostInFull:
		for _, e := range n.Findings {
			lines = slices.Concat(lines, []string{"", e.title()}, e.lines())
		}
	case n.Event == Summary:
		for _, e := range n.Findings[:min(len(n.Findings), mostWorded)] {
			lines = append(lines, e.brief())
		}
		if more := n.total() - mostWorded; more > 0 {
			lines = append(lines, fmt.Sprintf(`And %d more, which "ibscope health --since 1h" lists.`, more))
		}
		if first := n.Findings[0]; first.Event != Closed {
			lines = append(lines, "The first: "+first.Evidence+".", "Next step: "+first.NextStep+".")
		}
	case len(n.Findings) == 1:
		lines = n.Findings[0].lines()
	case n.Cause != "":
		lines = []string{n.Cause, `Next step: Run "ibscope doctor".`}
	}
	for i := range lines {
		lines[i] = terminal.Safe(lines[i])
	}
	return strings.Join(lines, "\n")
}

func (e Entry) lines() []string {
	opened := e.Opened.UTC().Format(timerange.MinuteLayout) + " UTC"
	lines := []string{e.Evidence + ".", "Since " + opened + "."}
	if e.Closed != nil {
		lines = []string{fmt.Sprintf("No longer found. It lasted %s from %s.", terminal.Age(e.Closed.Sub(e.Opened)), opened), "At its worst (" + e.Severity + "): " + e.Evidence + "."}
	}
	for _, end := range e.Ends {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s: %s, %s", describe.Port(end.Name, end.GUID, end.Port), end.GUID, describe.Rack(end.Rack, end.Unit)), ", "))
	}
	if e.Closed == nil {
		lines = append(lines, "Next step: "+e.NextStep+".")
	}
	return lines
}
