package jobs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// maxHosts is more than a subnet has LIDs.
const maxHosts = 100_000

var errTooManyHosts = fmt.Errorf("more than %d hosts", maxHosts)

// expandHosts reads a list such as gpu[001-004,7],r[1-2]n[1-3],login1.
func expandHosts(list string) ([]string, error) {
	var hosts []string
	for names := []string{""}; ; {
		end := strings.IndexAny(list+",", "[], +")
		for i := range names {
			names[i] += list[:end]
		}
		if end < len(list) && list[end] == '[' {
			inside, rest, closed := strings.Cut(list[end+1:], "]")
			if !closed {
				return nil, errors.New("a bracket is not closed")
			}
			var err error
			if names, err = withNumbers(names, inside); err != nil {
				return nil, err
			}
			list = rest
			continue
		}
		const longestName = 255
		switch {
		case end < len(list) && strings.ContainsRune("]+", rune(list[end])):
			return nil, errors.New("it is cut short or has a stray bracket; use sacct -P")
		case len(hosts)+len(names) > maxHosts:
			return nil, errTooManyHosts
		case len(names[0]) > longestName:
			return nil, errors.New("a name is too long")
		case names[0] != "":
			hosts = append(hosts, names...)
		}
		if end == len(list) {
			return hosts, nil
		}
		names, list = []string{""}, list[end+1:]
	}
}

func withNumbers(prefixes []string, ranges string) ([]string, error) {
	var names []string
	for text := range strings.SplitSeq(ranges, ",") {
		low, high, isRange := strings.Cut(strings.TrimSpace(text), "-")
		if !isRange {
			high = low
		}
		first, firstErr := strconv.ParseUint(low, 10, 32)
		last, lastErr := strconv.ParseUint(high, 10, 32)
		if firstErr != nil || lastErr != nil || last < first || len(prefixes[0])+len(low) > 255 {
			return nil, fmt.Errorf("%q is no range of numbers", text)
		}
		if uint64(len(names))+(last-first+1)*uint64(len(prefixes)) > maxHosts {
			return nil, errTooManyHosts
		}
		for _, prefix := range prefixes {
			for number := first; number <= last; number++ {
				names = append(names, fmt.Sprintf("%s%0*d", prefix, len(low), number))
			}
		}
	}
	return names, nil
}
