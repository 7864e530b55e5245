// Package hostlist reads and writes lists of hosts in Slurm's form, such as cn[001-016],login1.
package hostlist

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	// maxHosts is more than a subnet has LIDs.
	maxHosts = 100_000
	// LongestName is the most bytes in a name.
	LongestName = 255
)

// ErrCutShort is for a list that ends in a plus, as Slurm's commands mark one that did not fit, or that has a stray bracket.
var ErrCutShort = errors.New("it is cut short or has a stray bracket")

var (
	errTooManyHosts = fmt.Errorf("more than %d hosts", maxHosts)
	errLongName     = fmt.Errorf("a name is too long: over %d letters", LongestName)
)

// numberRange is a range such as 001-004, whose numbers have at least so many digits.
type numberRange struct {
	first, last uint64
	digits      int
}

// namePart is some text, and the ranges in the bracket after it, if there is one.
type namePart struct {
	text   string
	ranges []numberRange
}

// hostPattern is a name such as r[1-2]n[1-3]. Its size is known before it is expanded.
type hostPattern struct {
	parts []namePart
	// count is how many names it stands for, and length that of the longest.
	count, length int
}

// List is a host list that has been read, but not yet expanded.
type List []hostPattern

// Parse reads a list such as gpu[001-004,7],r[1-2]n[1-3],login1.
func Parse(list string) (hosts List, err error) {
	for total := 0; list != ""; {
		var pattern hostPattern
		if pattern, list, err = cutPattern(list); err != nil {
			return nil, err
		}
		if pattern.length == 0 {
			continue
		}
		total += pattern.count
		if total > maxHosts {
			return nil, errTooManyHosts
		}
		hosts = append(hosts, pattern)
	}
	return hosts, nil
}

// cutPattern reads a list up to its first separator outside brackets, and returns what follows that.
func cutPattern(list string) (pattern hostPattern, rest string, err error) {
	for pattern.count = 1; ; {
		end := strings.IndexAny(list, "[],; \t\n")
		if end < 0 {
			end, list = len(list), list+","
		}
		part, mark := namePart{text: list[:end]}, list[end]
		list = list[end+1:]
		if mark == ']' || mark != '[' && strings.HasSuffix(part.text, "+") {
			return pattern, "", ErrCutShort
		}
		if mark == '[' {
			inside, after, closed := strings.Cut(list, "]")
			if !closed {
				return pattern, "", errors.New("a bracket is not closed")
			}
			if part.ranges, err = parseRanges(inside); err != nil {
				return pattern, "", err
			}
			list = after
		}
		if err := pattern.add(part); err != nil || mark != '[' {
			return pattern, list, err
		}
	}
}

func parseRanges(inside string) (ranges []numberRange, err error) {
	for text := range strings.SplitSeq(inside, ",") {
		low, high, isRange := strings.Cut(strings.TrimSpace(text), "-")
		if !isRange {
			high = low
		}
		first, firstErr := strconv.ParseUint(low, 10, 32)
		last, lastErr := strconv.ParseUint(high, 10, 32)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%.40q is no range of numbers", text)
		}
		ranges = append(ranges, numberRange{first, last, len(low)})
	}
	return ranges, nil
}

func (p *hostPattern) add(part namePart) error {
	numbers, digits := uint64(0), 0
	for _, r := range part.ranges {
		numbers += r.last - r.first + 1
		digits = max(digits, r.digits, len(strconv.FormatUint(r.last, 10)))
	}
	if numbers > maxHosts || uint64(p.count)*numbers > maxHosts {
		return errTooManyHosts
	}
	p.parts = append(p.parts, part)
	p.count *= max(int(numbers), 1)
	p.length += len(part.text) + digits
	if p.length > LongestName {
		return errLongName
	}
	return nil
}

// Bytes returns the most memory that the names take once they are expanded.
func (l List) Bytes() (total int) {
	const stringHeader = 16
	for _, pattern := range l {
		total += pattern.count * (pattern.length + stringHeader)
	}
	return total
}

// Expand returns the names, in the list's order.
func (l List) Expand() (names []string) {
	for _, pattern := range l {
		names = appendNames(names, "", pattern.parts)
	}
	return names
}

// appendNames adds every name that starts with a prefix and goes on as the parts say. The last part has no ranges.
func appendNames(names []string, prefix string, parts []namePart) []string {
	prefix += parts[0].text
	if len(parts) == 1 {
		return append(names, prefix)
	}
	for _, r := range parts[0].ranges {
		for number := r.first; number <= r.last; number++ {
			names = appendNames(names, fmt.Sprintf("%s%0*d", prefix, r.digits, number), parts[1:])
		}
	}
	return names
}
