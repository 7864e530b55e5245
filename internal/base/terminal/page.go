package terminal

import (
	"fmt"
	"io"
	"strings"
)

// Page gathers the lines and tables of a report, each made Safe.
type Page struct{ text strings.Builder }

// Line adds a line.
func (p *Page) Line(format string, values ...any) {
	p.text.WriteString(Safe(fmt.Sprintf(format, values...)) + "\n")
}

// Table adds up to limit rows after a blank line, or nothing if there are none.
func (p *Page) Table(header []string, rows [][]string, limit int) {
	if len(rows) == 0 {
		return
	}
	p.Line("")
	_ = Table(&p.text, append([][]string{header}, rows[:min(limit, len(rows))]...)) // A strings.Builder does not fail.
	if more := len(rows) - limit; more > 0 {
		p.Line("--limit leaves out %d more.", more)
	}
}

// Flush writes the page.
func (p *Page) Flush(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
}

// Percent returns a share from 0 to 1 as a percentage, or "unknown" for nil.
func Percent(share *float64) string {
	if share == nil {
		return "unknown"
	}
	return fmt.Sprintf("%.1f%%", 100**share)
}
