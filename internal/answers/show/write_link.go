package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/hostlist"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

const unknown = "unknown"

// write sets the link's ends side by side, and then gives their errors.
func (l *Link) write(page *terminal.Page) {
	var rows [][]string
	add := func(title string, cell func(*End) string) {
		row := []string{title}
		for _, end := range l.ends() {
			row = append(row, cmp.Or(cell(end), unknown))
		}
		rows = append(rows, row)
	}
	add("", (*End).String)
	add("Node GUID", func(e *End) string { return e.Node.GUID.String() })
	add("Port GUID", func(e *End) string { return known("%s", e.PortGUID) })
	add("LID", (*End).lid)
	if slices.ContainsFunc(l.ends(), func(e *End) bool { return e.Label != "" }) {
		add("Panel", func(e *End) string { return e.Label })
	}
	add("Place", func(e *End) string { return e.Node.place() })
	add("Heard from", func(e *End) string { return e.Status.heard() })
	add("State", func(e *End) string { return e.Status.describe() })
	add("Rate", func(e *End) string { return e.Status.rate() })
	add("MTU", func(e *End) string { return known("%d", e.Status.MTU) })
	add(fmt.Sprintf("Sent, %s", terminal.Age(recently)), func(e *End) string { return e.Sent.describe() })
	add("Waiting", (*End).waiting)
	add("Errors, 24 h", (*End).errorSummary)
	add("Raw BER, 1 h", func(e *End) string { return known("%.1e", e.RawBER) })
	add("Cable", func(e *End) string { return e.Cable.identity() })
	if slices.ContainsFunc(l.ends(), func(e *End) bool { return e.Cable != nil }) {
		add("Make", func(e *End) string { return e.Cable.make() })
		add("Heat and light", func(e *End) string { return e.Cable.sensors() })
		add("Cable read", func(e *End) string { return e.Cable.age() })
	}
	page.Table(rows[0], rows[1:], len(rows))
	switch {
	case l.Far == nil:
		page.Line("The snapshot has no link at this port.")
	case l.MissingSince != nil:
		page.Line("Sweeps have not found the link since %s UTC. It ran at %s.", minute(*l.MissingSince), cmp.Or(known("%s", l.Rate), "an unknown rate"))
	case l.Rate != nil:
		page.Line("The snapshot has the link at %s, %s.", *l.Rate, terminal.SI(float64(*l.CapacityBps), "b/s"))
	}
	l.writeErrors(page)
}

func (l *Link) writeErrors(page *terminal.Page) {
	var rows [][]string
	for _, end := range l.ends() {
		for _, count := range end.Errors {
			rose := "-"
			if count.LastRose != nil {
				rose = minute(*count.LastRose)
			}
			if count.Full {
				rose += "; it is full, and hides new errors"
			}
			rows = append(rows, []string{count.Counter, end.String(), fmt.Sprint(count.LastHour), fmt.Sprint(count.LastDay), rose})
		}
	}
	page.Table([]string{"COUNTER", "AT", "1 H", "24 H", "LAST ROSE (UTC)"}, rows, len(rows))
}

// cells returns the link's line in a table of ports.
func (l *Link) cells() []string {
	far, farName := &End{}, "none known"
	if l.Far != nil {
		far, farName = l.Far, l.Far.String()
	}
	rate := l.status().shortRate()
	if rate == "" && l.Rate != nil {
		rate = "(" + *l.Rate + ")"
	}
	serial := ""
	for _, end := range []*End{far, l.Near} {
		if end.Cable != nil && end.Cable.Present {
			serial = end.Cable.Serial
		}
	}
	place := strings.Trim(far.Node.Rack+"/"+far.Node.Unit, "/")
	return []string{
		farName, cmp.Or(place, "-"), l.State, cmp.Or(rate, unknown), l.Near.Sent.share(), far.Sent.share(),
		l.Near.errorTotal(), far.errorTotal(), cmp.Or(serial, unknown), strings.Join(l.Findings, ", "),
	}
}

// known is empty for nil.
func known[T any](format string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(format, *value)
}

func joinKnown(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func joinPorts(numbers []string) string { return strings.Trim(hostlist.Compress(numbers), "[]") }

func (n Node) place() string { return cmp.Or(describe.Rack(n.Rack, n.Unit), "not labelled") }

func (e *End) lid() string { return known("%d", e.LID) }

func (e *End) waiting() string {
	if e.Sent == nil {
		return ""
	}
	return terminal.Percent(e.Sent.WaitShare)
}

// errorTotal ends in a plus if more may have gone uncounted.
func (e *End) errorTotal() string {
	switch {
	case e.ErrorTotal == nil:
		return unknown
	case e.ErrorsArePartial:
		return fmt.Sprint(*e.ErrorTotal, "+")
	}
	return fmt.Sprint(*e.ErrorTotal)
}

func (e *End) errorSummary() string {
	total := e.errorTotal()
	if first := e.Status.FirstSeen; total != unknown && first != nil && time.Since(*first) < errorsReach {
		return fmt.Sprintf("%s in the %s since it was first heard", total, terminal.Age(time.Since(*first)))
	}
	return total
}

func (s Status) heard() string {
	if s.LastSeen == nil {
		return "never"
	}
	if s.Watch == "silent" {
		return "not since " + minute(*s.LastSeen) + " UTC"
	}
	return terminal.Age(time.Since(*s.LastSeen)) + " ago, by the " + known("%s", s.MeasuredBy)
}

func (s Status) describe() string {
	if s.State == unknown || s.Since == nil {
		return s.State
	}
	return joinKnown(s.State, known("%s", s.PhysicalState)) + " for " + terminal.Age(time.Since(*s.Since))
}

// shortRate is empty unless the port reports a rate at which it runs.
func (s Status) shortRate() string {
	switch {
	case s.State == "Down":
		return ""
	case s.Lanes != nil && s.Speed != nil:
		return topology.Rate{Lanes: *s.Lanes, Speed: *s.Speed}.String()
	case s.SpeedBps != nil:
		return terminal.SI(float64(*s.SpeedBps), "b/s")
	}
	return ""
}

func (s Status) rate() string {
	if s.State == "Down" {
		return "none"
	}
	if s.Lanes == nil || s.Speed == nil || s.SpeedBps == nil {
		return s.shortRate()
	}
	return s.shortRate() + ", " + terminal.SI(float64(*s.SpeedBps), "b/s")
}

// cover says for how long the load was measured, if that is clearly less than the recent time. The newest minutes are often not stored yet.
func (l *Load) cover() string {
	if measured := time.Duration(l.Seconds * float64(time.Second)); measured < recently-3*time.Minute {
		return " (" + terminal.Age(measured) + " measured)"
	}
	return ""
}

func (l *Load) share() string {
	switch {
	case l == nil:
		return unknown
	case l.Utilization == nil:
		return terminal.SI(l.Bps, "b/s") + l.cover()
	}
	return terminal.Percent(l.Utilization) + l.cover()
}

func (l *Load) describe() string {
	if l == nil || l.Utilization == nil {
		return l.share()
	}
	return fmt.Sprintf("%s, %s, peak %s%s", terminal.SI(l.Bps, "b/s"), terminal.Percent(l.Utilization), terminal.Percent(l.PeakUtilization), l.cover())
}

func (c *Cable) identity() string {
	switch {
	case c == nil:
		return ""
	case !c.Present:
		return "unknown; was " + cmp.Or(c.Serial, "one with no serial number") + " until " + minute(c.LastSeen)
	}
	return joinKnown(cmp.Or(c.Serial, "no serial number"), c.Medium)
}

func (c *Cable) age() string {
	if c == nil {
		return "never"
	}
	return terminal.Age(time.Since(c.LastSeen)) + " ago"
}

func (c *Cable) make() string {
	if c == nil || !c.Present {
		return ""
	}
	return joinKnown(strings.TrimSpace(c.Vendor+" "+c.Part), known("%g m", c.LengthM))
}

func (c *Cable) sensors() string {
	switch {
	case c == nil || !c.Present:
		return ""
	case len(c.RxPowerMw) > 0:
		return joinKnown(known("%.0f °C", c.TemperatureC), fmt.Sprintf("weakest lane gets %.2g mW", slices.Min(c.RxPowerMw)))
	case c.TemperatureC == nil && c.Medium == "passive copper":
		return "copper has no sensors"
	}
	return known("%.0f °C", c.TemperatureC)
}
