package release_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// surfaceBreaks returns the released items that are gone, and the new limits on released chart values.
func surfaceBreaks(promised, present []string) []string {
	var breaks []string
	for _, item := range promised {
		// A key that was always null is listed with no type, and may gain one.
		keeps := func(line string) bool { return line == item || strings.HasPrefix(line, item+": ") }
		if !strings.HasPrefix(item, chartLimit) && !slices.ContainsFunc(present, keeps) {
			breaks = append(breaks, item)
		}
	}
	for _, item := range present {
		limit, isLimit := strings.CutPrefix(item, chartLimit)
		if !isLimit || slices.Contains(promised, item) {
			continue
		}
		path, _, _ := strings.Cut(limit, " ")
		if slices.ContainsFunc(promised, func(item string) bool { return strings.HasPrefix(item, chartValue+path+" ") }) {
			breaks = append(breaks, item)
		}
	}
	return breaks
}

// correction excuses one break.
type correction struct{ item, reason string }

func readCorrections(t *testing.T) []correction {
	t.Helper()
	return parseCorrections(testfiles.Read(t, filepath.Join(released, "surface-corrections.txt")))
}

func parseCorrections(text string) []correction {
	var corrections []correction
	for _, line := range linesOf(text) {
		item, reason, _ := strings.Cut(line, " # ")
		corrections = append(corrections, correction{item, reason})
	}
	return corrections
}

// linesOf leaves out empty lines and comments.
func linesOf(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

// unexcused complains of each break that has no correction, and of each correction that has no break or no reason.
func unexcused(breaks []string, corrections []correction) []string {
	var complaints []string
	for _, item := range breaks {
		if !slices.ContainsFunc(corrections, func(c correction) bool { return c.item == item }) {
			complaints = append(complaints, "differs from the release: "+item)
		}
	}
	for _, c := range corrections {
		switch {
		case c.reason == "":
			complaints = append(complaints, "corrected with no reason: "+c.item)
		case !slices.Contains(breaks, c.item):
			complaints = append(complaints, "corrected, but no longer differs: "+c.item)
		}
	}
	return complaints
}

func TestSurfaceComparisonCanFail(t *testing.T) {
	const command, column = "command ibscope top", "view links column 01 fabric: String"
	const retyped = "view links column 01 fabric: UInt8"
	for name, c := range map[string]struct {
		present     []string
		corrections string
		want        []string
	}{
		"the same":     {present: []string{command, column}},
		"an addition":  {present: []string{command, column, "command ibscope show"}},
		"a removal":    {present: []string{column}, want: []string{"differs from the release: " + command}},
		"a change":     {present: []string{command, retyped}, want: []string{"differs from the release: " + column}},
		"a correction": {present: []string{command, retyped}, corrections: "# A comment.\n\n" + column + " # It was no text.\n"},
		"a correction of something else": {
			present: []string{retyped}, corrections: column + " # It was no text.", want: []string{"differs from the release: " + command},
		},
		"a stale correction": {
			present: []string{command, column}, corrections: column + " # It was no text.", want: []string{"corrected, but no longer differs: " + column},
		},
		"no reason": {present: []string{command, retyped}, corrections: column, want: []string{"corrected with no reason: " + column}},
	} {
		assert.Equal(t, c.want, unexcused(surfaceBreaks([]string{command, column}, c.present), parseCorrections(c.corrections)), name)
	}
}
