package teststack

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// fractionTolerance allows for the order in which a server adds floats up.
const fractionTolerance = 1e-9

var (
	integerCell = regexp.MustCompile(`^-?\d+$`)
	numberCell  = regexp.MustCompile(`^-?\d+(\.\d+)?(e[-+]\d+)?$`)
)

// RequireSameRows compares tab-separated rows in any order. Integers and text must be equal, and
// fractions within a relative 1e-9.
func RequireSameRows(tb testing.TB, want, got string, what string) {
	tb.Helper()
	differences := RowDifferences(want, got)
	require.Empty(tb, strings.Join(differences[:min(6, len(differences))], "\n"), "%s: %d rows have no match", what, len(differences))
}

// RowDifferences describes each row for which RequireSameRows finds no match on the other side.
func RowDifferences(want, got string) []string {
	wantRows, gotRows := splitRows(want), splitRows(got)
	fractional := fractionalColumns(slices.Concat(wantRows, gotRows))
	unmatched := map[string][][]string{}
	for _, row := range gotRows {
		key := exactPart(row, fractional)
		unmatched[key] = append(unmatched[key], row)
	}
	var differences []string
	for _, row := range wantRows {
		key := exactPart(row, fractional)
		if i := slices.IndexFunc(unmatched[key], func(other []string) bool { return slices.EqualFunc(row, other, sameCell) }); i >= 0 {
			unmatched[key] = slices.Delete(unmatched[key], i, i+1)
		} else {
			differences = append(differences, strings.Join(row, "\t")+" (wanted)")
		}
	}
	for _, rows := range unmatched {
		for _, row := range rows {
			differences = append(differences, strings.Join(row, "\t")+" (got)")
		}
	}
	// Sorting puts a row beside the one that it nearly matched.
	slices.Sort(differences)
	return differences
}

func splitRows(text string) (rows [][]string) {
	for _, line := range slices.Sorted(strings.Lines(text)) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return rows
}

// fractionalColumns looks at every row, since a float that happens to be whole prints as an integer.
func fractionalColumns(rows [][]string) map[int]bool {
	fractional := map[int]bool{}
	for _, row := range rows {
		for i, cell := range row {
			fractional[i] = fractional[i] || isFraction(cell)
		}
	}
	return fractional
}

func exactPart(row []string, fractional map[int]bool) string {
	var key strings.Builder
	for i, cell := range row {
		if !fractional[i] {
			key.WriteString(cell)
		}
		key.WriteByte('\t')
	}
	return key.String()
}

func isFraction(cell string) bool {
	return strings.ContainsAny(cell, ".e") && numberCell.MatchString(cell)
}

func sameCell(a, b string) bool {
	if a == b {
		return true
	}
	if !numberCell.MatchString(a) || !numberCell.MatchString(b) || integerCell.MatchString(a) && integerCell.MatchString(b) {
		return false
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= fractionTolerance*max(math.Abs(x), math.Abs(y))
}
