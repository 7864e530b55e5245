package topology

import "regexp"

var (
	// noValue is how people, spreadsheets, data frames and databases write an empty cell.
	noValue = regexp.MustCompile(`^(?:NA|#?N/A|n/a|NaN|nan|NULL|\\N)$`)
	// Data frames write a column of whole numbers that has gaps as 12.0.
	wholeNumber = regexp.MustCompile(`^(-?\d+)[.,]0$`)
)

// plainNumber returns a cell that should hold a whole number as a person would type it, or "" if it has no value.
func plainNumber(cell string) string {
	return wholeNumber.ReplaceAllString(noValue.ReplaceAllString(cell, ""), "$1")
}
