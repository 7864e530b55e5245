// Package terminal writes tables, units and progress for people to read.
package terminal

import (
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"
)

// IsTerminal reports whether w is one.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Safe writes out the characters that a terminal would obey, so that a name from a dump stays text.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}

// SafeLines is Safe for text of several lines.
func SafeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// Table writes rows in aligned columns, each cell made Safe.
func Table(w io.Writer, rows [][]string) error {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			_, _ = io.WriteString(table, Safe(cell)+"\t")
		}
		_, _ = io.WriteString(table, "\n")
	}
	_ = table.Flush() // A strings.Builder does not fail.
	for line := range strings.Lines(aligned.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// SI returns a quantity with three digits and a decimal prefix, such as 187 Gb/s.
func SI(value float64, unit string) string {
	prefixes := []string{"", "k", "M", "G", "T", "P", "E"}
	for ; value >= 999.5 && len(prefixes) > 1; prefixes = prefixes[1:] {
		value /= 1000
	}
	return fmt.Sprintf("%.3g %s%s", value, prefixes[0], unit)
}

// Bar draws a share from 0 to 1.
func Bar(share float64) string {
	const width = 20
	full := int(math.Round(min(max(share, 0), 1) * width))
	return strings.Repeat("█", full) + strings.Repeat("░", width-full)
}

// Age returns a duration as people say it, such as 3 min.
func Age(d time.Duration) string {
	switch d = d.Abs(); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	default:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	}
}

// Count returns a number with its noun, such as "1 link" or "2 switches".
func Count[N int | int64 | uint32 | uint64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
