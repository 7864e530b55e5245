package ui

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/ibscope/ibscope/internal/base/timerange"
)

// question is what every route takes.
type question struct {
	url.Values
	fabric string
	// at is the start of a minute, and is the present one unless it is given. since is the same, and is zero unless given.
	at, since time.Time
}

func parseQuestion(values url.Values) (q question, err error) {
	q = question{Values: values, fabric: values.Get("fabric")}
	if q.at, err = minuteIn(values, "at", time.Now()); err != nil {
		return q, err
	}
	if q.since, err = minuteIn(values, "since", time.Time{}); err == nil && q.since.After(q.at) {
		err = mistake{errors.New("since must not be after at, or after now")}
	}
	return q, err
}

func minuteIn(values url.Values, key string, otherwise time.Time) (time.Time, error) {
	if !values.Has(key) {
		return otherwise.Truncate(time.Minute), nil
	}
	seconds, err := strconv.ParseUint(values.Get(key), 10, 32)
	if err != nil {
		return time.Time{}, mistake{fmt.Errorf("%s must be Unix seconds", key)}
	}
	return time.Unix(int64(seconds), 0).Truncate(time.Minute), nil
}

func (q question) minute() timerange.Range {
	return timerange.Range{From: q.at, Until: q.at.Add(time.Minute)}
}

// lastMinutes ends with the chosen minute. It has the usual length unless since is given.
func (q question) lastMinutes(usual time.Duration) timerange.Range {
	span := q.minute()
	if span.From = q.since; !q.Has("since") {
		span.From = span.Until.Add(-usual)
	}
	return span
}
