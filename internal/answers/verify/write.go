package verify

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/internal/base/terminal"
)

// Write prints a verdict, a line for each fault, and what could not be checked.
func (r *Report) Write(w io.Writer) error {
	var page terminal.Page
	page.Line("%s. In %s, %d of the plan's %s are in place.", r.verdict(), r.Source, r.InPlace, terminal.Count(r.Planned, "cable"))
	if !r.Passed {
		page.Line("")
	}
	for _, problem := range r.Unreadable {
		page.Line("%-10s  %s", "unreadable", problem)
	}
	for _, fault := range r.Faults {
		page.Line("%-10s  %s%s", fault.Kind, fault.Text, fault.lines())
	}
	if len(r.Replaced)+len(r.NotChecked) > 0 {
		page.Line("")
	}
	for _, node := range r.Replaced {
		page.Line("Replaced, which is no fault: %s is %s, and was %s.", node.Name, node.GUID, node.PlannedGUID)
	}
	for _, what := range r.NotChecked {
		page.Line("Not checked: %s.", what)
	}
	return page.Flush(w)
}

func (r *Report) verdict() string {
	if r.Passed && len(r.NotChecked) > 0 {
		return "PASSED, in what could be checked"
	}
	if r.Passed {
		return "PASSED"
	}
	counts := map[Kind]int{}
	for _, fault := range r.Faults {
		counts[fault.Kind]++
	}
	var parts []string
	if len(r.Unreadable) > 0 {
		parts = append(parts, terminal.Count(len(r.Unreadable), "unreadable row"))
	}
	for _, kind := range kinds {
		switch count := counts[kind]; {
		case count > 0 && kind == OldErrors:
			parts = append(parts, terminal.Count(count, "port")+" with old errors")
		case count > 0 && kind == Swapped:
			parts = append(parts, terminal.Count(count, "swap"))
		case count > 0:
			parts = append(parts, fmt.Sprintf("%d %s", count, kind))
		}
	}
	return "FAILED: " + strings.Join(parts, ", ")
}

// lines returns where the plan has the fault's cables, to end its text with.
func (f Fault) lines() string {
	var numbers []string
	for _, cable := range f.Cables {
		if cable.Line > 0 {
			numbers = append(numbers, strconv.Itoa(cable.Line))
		}
	}
	switch len(numbers) {
	case 0:
		return ""
	case 1:
		return ". Line " + numbers[0]
	default:
		return ". Lines " + strings.Join(numbers, ", ")
	}
}
