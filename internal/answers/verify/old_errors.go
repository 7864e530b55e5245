package verify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/schema"
)

// Counters is what ports' error counters hold: all since they were last cleared.
type Counters struct {
	byPort map[topology.Port]reading
	// WhyNone says why no port was read, and what to do about it.
	WhyNone string
}

type reading struct {
	at     time.Time
	errors [schema.StandardErrorCounters]uint64
}

// Add keeps the newest reading of a port. Errors is indexed by schema.ErrorCounter, and may hold schema.Unknown.
func (c *Counters) Add(port topology.Port, at time.Time, errors []uint64) {
	isKnown := func(count uint64) bool { return count != schema.Unknown }
	if len(errors) < schema.StandardErrorCounters || !slices.ContainsFunc(errors, isKnown) || at.Before(c.byPort[port].at) {
		return
	}
	if c.byPort == nil {
		c.byPort = map[topology.Port]reading{}
	}
	c.byPort[port] = reading{at, [schema.StandardErrorCounters]uint64(errors)}
}

// DefaultMinErrors is above the few errors that a link makes as it trains.
const DefaultMinErrors = 10

// errorLimits has the counters that are judged, each with its limit as a multiple of Input.MinErrors. Those at 10 also rise
// with reboots and congestion. PortRcvSwitchRelayErrors is left out, since multicast raises it on a sound fabric.
var errorLimits = map[schema.ErrorCounter]uint64{
	schema.SymbolErrorCounter: 1, schema.LinkErrorRecoveryCounter: 1, schema.PortRcvErrors: 1, schema.PortRcvRemotePhysicalErrors: 1,
	schema.LocalLinkIntegrityErrors: 1, schema.ExcessiveBufferOverrunErrors: 1,
	schema.LinkDownedCounter: 10, schema.PortXmitDiscards: 10, schema.VL15Dropped: 10,
	schema.PortXmitConstraintErrors: 10, schema.PortRcvConstraintErrors: 10,
}

// staleAfter is above the longest interval of a poller, and a checkpoint's delay.
const staleAfter = 15 * time.Minute

// checkErrors adds a fault for each cabled port whose counters are too high, and says which were not read.
func (p *resolvedPlan) checkErrors(report *Report, in Input) {
	var unread []topology.Port
	for _, link := range p.fabric.Links {
		for _, ends := range link.Directions() {
			last, isRead := in.Counters.byPort[ends[0]]
			isStale := in.Now.Sub(last.at) > staleAfter
			if (!isRead || isStale) && !p.fabric.Node(ends[0].Node).Aggregation {
				unread = append(unread, ends[0])
			}
			counts, words := last.over(in.MinErrors)
			if len(counts) == 0 {
				continue
			}
			found := p.describeBoth(ends)
			text := fmt.Sprintf("%s has %s, on its link to %s", found[0], words, found[1])
			if isStale {
				text += ", as read " + terminal.Age(in.Now.Sub(last.at)) + " ago"
			}
			report.Faults = append(report.Faults, Fault{Kind: OldErrors, Text: text, Cables: []Cable{{Found: found}}, Counters: counts})
		}
	}
	switch {
	case len(in.Counters.byPort) == 0:
		report.NotChecked = append(report.NotChecked, "old errors, since "+in.Counters.WhyNone)
	case len(unread) > 0:
		report.NotChecked = append(report.NotChecked, fmt.Sprintf("old errors at %s whose counters were not read lately, such as %s",
			terminal.Count(len(unread), "link end"), p.describe(unread[0])))
	}
}

// over returns the counters that have reached their limit or are full, and the same in words.
func (r reading) over(minErrors uint64) (counts map[string]uint64, words string) {
	counts = map[string]uint64{}
	var parts []string
	for i, count := range r.errors {
		counter := schema.ErrorCounter(i)
		factor, isFull := errorLimits[counter], count == counter.NarrowMax()
		if factor == 0 || count == 0 || count == schema.Unknown || count/factor < minErrors && !isFull {
			continue
		}
		counts[counter.String()], parts = count, append(parts, fmt.Sprintf("%s %d", counter, count))
		if isFull {
			parts[len(parts)-1] += " (full)"
		}
	}
	return counts, strings.Join(parts, " and ")
}
