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
	byPort map[topology.Port]readings
	// heard has the last sample of each port, with or without error counters.
	heard map[topology.Port]time.Time
	// WhyNone says why no port was read, and what to do about it.
	WhyNone string
}

// readings has each counter's newest value, since a port's sources need not send the same ones. One that none sent is zero.
type readings [schema.StandardErrorCounters]reading

type reading struct {
	at    time.Time
	count uint64
}

// Add keeps the newest reading of each of a port's counters. Errors is indexed by schema.ErrorCounter, and may hold schema.Unknown.
func (c *Counters) Add(port topology.Port, at time.Time, errors []uint64) {
	if c.byPort == nil {
		c.byPort, c.heard = map[topology.Port]readings{}, map[topology.Port]time.Time{}
	}
	if at.After(c.heard[port]) {
		c.heard[port] = at
	}
	last := c.byPort[port]
	for i, count := range errors[:min(len(errors), len(last))] {
		if count != schema.Unknown && !at.Before(last[i].at) {
			last[i] = reading{at, count}
		}
	}
	if last != (readings{}) {
		c.byPort[port] = last
	}
}

// WereSent reports whether a port's samples since a time had any error counter. It is nil if none of its samples is that new.
func (c *Counters) WereSent(port topology.Port, since time.Time) *bool {
	if !c.heard[port].After(since) {
		return nil
	}
	return new(c.byPort[port].anyAfter(since))
}

func (all readings) anyAfter(since time.Time) bool {
	return slices.ContainsFunc(all[:], func(r reading) bool { return r.at.After(since) })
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
	var partlyRead []string
	lately := in.Now.Add(-staleAfter)
	for _, link := range p.fabric.Links {
		for _, ends := range link.Directions() {
			last := in.Counters.byPort[ends[0]]
			switch counter, isLacking := last.firstLacking(lately); {
			case !isLacking || p.fabric.Node(ends[0].Node).Aggregation:
			case last.anyAfter(lately):
				partlyRead = append(partlyRead, fmt.Sprintf("%s at %s", counter, p.describe(ends[0])))
			default:
				unread = append(unread, ends[0])
			}
			counts, words, readAt := last.over(in.MinErrors)
			if len(counts) == 0 {
				continue
			}
			found := p.describeBoth(ends)
			text := fmt.Sprintf("%s has %s, on its link to %s", found[0], words, found[1])
			if !readAt.After(lately) {
				text += ", as read " + terminal.Age(in.Now.Sub(readAt)) + " ago"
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
	if len(partlyRead) > 0 {
		report.NotChecked = append(report.NotChecked, fmt.Sprintf("old errors in some counters at %s, such as %s, which was not read lately",
			terminal.Count(len(partlyRead), "link end"), partlyRead[0]))
	}
}

// firstLacking returns a counter that is judged, and was not read since a time.
func (all readings) firstLacking(since time.Time) (schema.ErrorCounter, bool) {
	for i, r := range all {
		if counter := schema.ErrorCounter(i); !r.at.After(since) && errorLimits[counter] > 0 {
			return counter, true
		}
	}
	return 0, false
}

// over returns the counters that have reached their limit or are full, the same in words, and the time of the oldest of those readings.
func (all readings) over(minErrors uint64) (counts map[string]uint64, words string, readAt time.Time) {
	counts = map[string]uint64{}
	var parts []string
	for i, r := range all {
		counter, count := schema.ErrorCounter(i), r.count
		factor, isFull := errorLimits[counter], count == counter.NarrowMax()
		if factor == 0 || count == 0 || count/factor < minErrors && !isFull {
			continue
		}
		if parts == nil || r.at.Before(readAt) {
			readAt = r.at
		}
		counts[counter.String()], parts = count, append(parts, fmt.Sprintf("%s %d", counter, count))
		if isFull {
			parts[len(parts)-1] += " (full)"
		}
	}
	return counts, strings.Join(parts, " and "), readAt
}
