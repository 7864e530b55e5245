package ufm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// usable says why an answer gives nothing, or returns nil.
func (s *scrape) usable() error {
	switch {
	case s.newestMs() != 0:
		return nil
	case len(s.ports) > 0:
		return fmt.Errorf("none of its counters is known: %q", strings.Join(s.unknownNames(), " "))
	case s.firstFault != nil:
		return s.firstFault
	default:
		return errors.New("the answer is empty; UFM may not have taken its first sample yet")
	}
}

func (s *scrape) newestMs() (atMs int64) {
	for _, values := range s.ports {
		atMs = max(atMs, values.newestMs(0, fieldCount))
	}
	return atMs
}

func (s *scrape) unknownNames() (names []string) {
	for name, use := range s.names {
		if use.spelling == absent {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// lightUnit returns the unit of optical power that nine in ten of the ports that prove one agree on, or "".
func (s *scrape) lightUnit() (_ LightUnit, hasLight bool) {
	votes, voters := map[LightUnit]int{}, 0
	for _, values := range s.ports {
		unit, has := values.lightUnit()
		hasLight = hasLight || has
		if unit != "" {
			votes[unit]++
			voters++
		}
	}
	for unit, count := range votes {
		if 10*count >= 9*voters {
			return unit, true
		}
	}
	return "", hasLight
}
