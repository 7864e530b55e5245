package poller

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ibscope/ibscope/internal/base/mad"
)

// Check is Once for a bug report. It writes what the fabric answered, with no name, GUID, serial number or key.
// Nothing else may use f meanwhile.
func (f *Fabric) Check(ctx context.Context, target Target, w io.Writer) (devices, answered int, err error) {
	f.survey = newSurvey()
	defer func() { f.survey = nil }()
	started := time.Now()
	devices, answered, err = f.Once(ctx, target, true, f.survey.countReading)

	var report strings.Builder
	table := tabwriter.NewWriter(&report, 0, 0, 2, ' ', 0)
	line := func(format string, values ...any) { _, _ = fmt.Fprintf(table, format+"\n", values...) } // It only fills memory.
	local := f.port.Local()
	unanswered, busy := f.port.Repeats()
	line("Local port: %s, P_Key %#04x (%s member), other active ports: %d", local, local.PKey, map[bool]string{false: "full", true: "limited"}[local.IsLimitedMember()], len(local.Others))
	if better, found := betterPort(target.Fabric, local); found {
		line("The topology lacks this port, and has %s. Choose that with --adapter and --adapter-port.", better)
	}
	line("Read %d of %d devices in %s. Queries sent again: %d for want of an answer, %d to a busy device.", answered, devices, time.Since(started).Round(time.Millisecond), unanswered, busy)
	if !f.config.Physical {
		line("No register was asked for; --physical does that.")
	}
	for _, heading := range []string{ofDevices, ofModels, ofPorts} {
		if facts := f.survey.facts[heading]; len(facts) > 0 {
			line("\n%s", heading)
			for _, fact := range slices.Sorted(maps.Keys(facts)) {
				line("%7d  %s", facts[fact], fact)
			}
		}
	}
	line("\nQuery\tOf\tAnswered\tRefused\tNo answer\tSlowest")
	for _, query := range slices.SortedFunc(maps.Keys(f.survey.queries), compareQueries) {
		tally := f.survey.queries[query]
		line("%s\t%s\t%d\t%d\t%d\t%s", query.name(), query.kind, tally.answered, tally.refused, tally.silent, tally.slowest.Round(10*time.Microsecond))
	}
	if len(f.survey.ranges) > 0 {
		line("\nValue\tCount\tLeast\tMedian\tMost")
	}
	for _, name := range slices.Sorted(maps.Keys(f.survey.ranges)) {
		values := slices.Sorted(slices.Values(f.survey.ranges[name]))
		line("%s\t%d\t%.5g\t%.5g\t%.5g", name, len(values), values[0], values[len(values)/2], values[len(values)-1])
	}
	_ = table.Flush()
	_, writeErr := io.WriteString(w, report.String())
	return devices, answered, cmp.Or(err, writeErr)
}

func compareQueries(a, b surveyedQuery) int {
	return cmp.Or(strings.Compare(a.name(), b.name()), cmp.Compare(b.kind, a.kind))
}

var attributeNames = map[subject]string{
	{class: mad.Subnet, attribute: mad.NodeInfo}:                        "NodeInfo",
	{class: mad.Subnet, attribute: mad.PortInfo}:                        "PortInfo",
	{class: mad.Performance, attribute: mad.ClassPortInfo}:              "ClassPortInfo",
	{class: mad.Performance, attribute: mad.PortSamplesControl}:         "PortSamplesControl",
	{class: mad.Performance, attribute: mad.PortCounters}:               "PortCounters",
	{class: mad.Performance, attribute: mad.PortCountersExtended}:       "PortCountersExtended",
	{class: mad.Performance, attribute: mad.PortExtendedSpeedsCounters}: "PortExtendedSpeedsCounters",
	{class: mad.Vendor, attribute: mad.GeneralInfo}:                     "Vendor's GeneralInfo",
}

func (s subject) name() string {
	if s.isRegister {
		return "register " + s.register.String()
	}
	return attributeNames[s]
}
