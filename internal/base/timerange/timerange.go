// Package timerange reads and shows the times and durations that people type.
package timerange

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// MinuteLayout is how a time is shown to the minute.
	MinuteLayout = "2006-01-02 15:04"
	day          = 24 * time.Hour
)

// Range is a stretch of time that includes From and not Until.
type Range struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// ParseRange reads two moments as ParseMoment does. A duration for since counts back from until.
func ParseRange(since, until string, now time.Time) (Range, error) {
	end, err := ParseMoment(until, now)
	if err != nil {
		return Range{}, err
	}
	start, err := ParseMoment(since, end)
	if err == nil && !start.Before(end) {
		err = errors.New("--since must come before --until")
	}
	return Range{start, end}, err
}

// ParseMoment reads "now", a duration before now such as 90m or 7d, or a date and time.
// A time with no zone is UTC.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	if text == "now" {
		return now, nil
	}
	if ago, err := ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04Z07:00", time.DateTime, MinuteLayout, time.DateOnly} {
		if moment, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf(`%q is neither a duration, such as 15m or 7d, nor a time, such as "2026-03-02 14:00" (UTC)`, text)
}

// ParseDuration is time.ParseDuration with whole days too, such as 14d, and nothing negative.
func ParseDuration(text string) (time.Duration, error) {
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(count, 10, 16)
		return time.Duration(days) * day, err
	}
	duration, err := time.ParseDuration(text)
	if duration < 0 {
		err = errors.New("a negative duration")
	}
	return duration, err
}

func (r Range) String() string {
	from, until := r.From.UTC().Format(MinuteLayout), r.Until.UTC().Format(MinuteLayout)
	return fmt.Sprintf("%s to %s UTC", from, strings.TrimPrefix(until, from[:len(time.DateOnly)+1]))
}

// Widened returns the range with its ends moved out to whole periods.
func (r Range) Widened(period time.Duration) Range {
	return Range{r.From.UTC().Truncate(period), r.Until.UTC().Add(period - 1).Truncate(period)}
}

// CoveredBy returns the parts of the range that lie in any of the others, in order. Parts that touch are joined.
func (r Range) CoveredBy(others []Range) []Range {
	parts := []Range{}
	for _, part := range slices.SortedFunc(slices.Values(others), func(a, b Range) int { return a.From.Compare(b.From) }) {
		if part.From.Before(r.From) {
			part.From = r.From
		}
		if part.Until.After(r.Until) {
			part.Until = r.Until
		}
		switch last := len(parts) - 1; {
		case !part.From.Before(part.Until):
		case last < 0 || part.From.After(parts[last].Until):
			parts = append(parts, part)
		case part.Until.After(parts[last].Until):
			parts[last].Until = part.Until
		}
	}
	return parts
}
