package hostlist

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// mostDigits keeps a number within the 32 bits that Parse reads.
const mostDigits = 9

// numberedName is a name, cut before the digits that end it.
type numberedName struct{ prefix, digits string }

func cutNumber(name string) numberedName {
	prefix := strings.TrimRight(name, "0123456789")
	if len(name)-len(prefix) > mostDigits {
		return numberedName{prefix: name}
	}
	return numberedName{prefix, name[len(prefix):]}
}

// Compress returns a list that has each of the names once. Only a name's last number goes into brackets,
// which every version of Slurm reads. A name must hold no bracket, comma or blank.
func Compress(names []string) string {
	var sorted []numberedName
	for _, name := range names {
		sorted = append(sorted, cutNumber(name))
	}
	slices.SortFunc(sorted, func(a, b numberedName) int {
		return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(len(a.digits), len(b.digits)), cmp.Compare(a.digits, b.digits))
	})
	var items []string
	for sorted = slices.Compact(sorted); len(sorted) > 0; {
		first, alike := sorted[0], 1
		for first.digits != "" && alike < len(sorted) && sorted[alike].prefix == first.prefix {
			alike++
		}
		if alike == 1 {
			items = append(items, first.prefix+first.digits)
		} else {
			items = append(items, first.prefix+"["+joinRanges(sorted[:alike])+"]")
		}
		sorted = sorted[alike:]
	}
	return strings.Join(items, ",")
}

// joinRanges writes sorted numbers as ranges. A range pads its numbers to the width of its first, so 09 is followed by 10, and not by 010.
func joinRanges(names []numberedName) string {
	var ranges []string
	for len(names) > 0 {
		first, length := names[0].digits, 1
		number, _ := strconv.Atoi(first) // cutNumber took only digits.
		for length < len(names) && names[length].digits == fmt.Sprintf("%0*d", len(first), number+length) {
			length++
		}
		if length > 1 {
			first += "-" + names[length-1].digits
		}
		ranges, names = append(ranges, first), names[length:]
	}
	return strings.Join(ranges, ",")
}
