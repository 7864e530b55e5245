// Package verify compares a fabric with its cabling plan.
package verify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

// Kind is what is wrong.
type Kind string

// The kinds of fault.
const (
	Missing   Kind = "missing"
	Extra     Kind = "extra"
	Swapped   Kind = "swapped"
	Moved     Kind = "moved"
	Slow      Kind = "slow"
	OldErrors Kind = "old_errors"
)

// kinds is the order of the report.
var kinds = []Kind{Missing, Extra, Swapped, Moved, Slow, OldErrors}

// Cable is where a cable should be, where it is, or both.
type Cable struct {
	// Line is the plan's, or 0.
	Line        int    `json:"line,omitempty"`
	Planned     []End  `json:"planned,omitempty"`
	Found       []End  `json:"found,omitempty"`
	PlannedRate string `json:"planned_rate,omitempty"`
	Rate        string `json:"rate,omitempty"`
}

// Fault is one thing to put right. Only a swap has several cables.
type Fault struct {
	Kind   Kind    `json:"fault"`
	Text   string  `json:"text"`
	Cables []Cable `json:"cables"`
	// Counters has the old errors at the first end.
	Counters map[string]uint64 `json:"counters,omitempty"`
}

// Report is the outcome of a comparison.
type Report struct {
	// Passed says that there is no fault, and that every row of the plan was read.
	Passed bool `json:"passed"`
	// Source says where the fabric's cabling was taken from.
	Source string `json:"source"`
	// Planned is how many cables the readable rows have, and InPlace how many of them are at their ports.
	Planned    int           `json:"planned"`
	InPlace    int           `json:"in_place"`
	Faults     []Fault       `json:"faults"`
	Unreadable []string      `json:"unreadable"`
	Replaced   []Replacement `json:"replaced"`
	NotChecked []string      `json:"not_checked"`

	unknownRates, unplannedRates int
}

func (r *Report) add(kind Kind, text string, cables ...Cable) {
	r.Faults = append(r.Faults, Fault{Kind: kind, Text: text, Cables: cables})
}

// Input is what is known of the fabric.
type Input struct {
	Fabric *topology.Fabric
	// Source and NotChecked go into the report.
	Source     string
	NotChecked []string
	Counters   Counters
	// MinErrors is the least count of a cable's errors that is a fault.
	MinErrors uint64
	Now       time.Time
}

// Compare returns how the fabric differs from the plan. It fails only for a plan that is a damaged dump.
func Compare(plan *Plan, in Input) (*Report, error) {
	resolved, err := resolve(plan, newCabling(in.Fabric))
	if err != nil {
		return nil, err
	}
	report := &Report{
		Source: in.Source, Planned: len(resolved.cables), Faults: []Fault{}, Unreadable: []string{},
		Replaced: append([]Replacement{}, resolved.replaced...), NotChecked: append([]string{}, in.NotChecked...),
	}
	for _, problem := range resolved.unreadable {
		report.Unreadable = append(report.Unreadable, problem.Error())
	}
	resolved.compare(report)
	resolved.checkErrors(report, in)
	slices.SortStableFunc(report.Faults, func(a, b Fault) int { return cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)) })
	report.Passed = len(report.Faults) == 0 && len(report.Unreadable) == 0

	note := func(count int, noun, format string) {
		if count > 0 {
			report.NotChecked = append(report.NotChecked, fmt.Sprintf(format, terminal.Count(count, noun)))
		}
	}
	note(report.unplannedRates, "cable", "the rate of %s for which the plan gives none, except against the fabric itself")
	note(report.unknownRates, "cable", "the rate of %s for which the fabric gives none")
	note(resolved.vagueEnds, "cable", "which of its host's ports has each of %s, since the plan does not say it in the fabric's words")
	note(plan.otherCables, "row", "%s about power, Ethernet or other cables")
	return report, nil
}
