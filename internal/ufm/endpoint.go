package ufm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

const (
	// slowestPeriod is that of UFM's physical set. It stands in for an endpoint's until two samples show that.
	slowestPeriod = 5 * time.Minute
	// missedPeriods is how many an endpoint may miss before its samples no longer count as present.
	missedPeriods = 3
	// staleAge is the age past which a first sample may be all that a stopped UFM will ever serve.
	staleAge = slowestPeriod + time.Minute
)

// endpoint is one URL, and what it last said.
type endpoint struct {
	url *url.URL
	// name is the URL without its secrets. Nothing else of the URL may be shown.
	name  string
	ports map[topology.Port]*portState
	light LightUnit
	// newestMs is the time of the newest sample, and changedAt when that was first seen, by our clock.
	newestMs  int64
	changedAt time.Time
	period    period
	// changes is the time between new samples, by our clock.
	changes           period
	wasAsked, failing bool
	// named has the unknown counters that were logged, and warnedAt when each other warning last was.
	named    map[string]bool
	warnedAt map[string]time.Time
}

// portState is the latest that one endpoint has said of a port.
type portState struct {
	sample *sample
	// held is a first sample that was too old to send alone.
	held     *sample
	period   period
	physical *schema.PhysicalSample
	// physicalFields says how much there is in physical.
	physicalFields int
	sensors        *schema.SensorSample
	// These are when each of the three was first seen, by our clock, or zero for one that was stale by then.
	sampledAt, physicalAt, sensorsAt time.Time
	// listedAt is when an answer last had the port, and isNew says that emitNew has not looked at it since.
	listedAt time.Time
	isNew    bool
}

// period is the shorter of the last two gaps between samples, so that one outage does not lengthen it.
type period struct{ last, beforeLast time.Duration }

func (p *period) add(gap time.Duration) { p.last, p.beforeLast = gap, p.last }

func (p *period) length() time.Duration {
	switch {
	case p.last == 0:
		return slowestPeriod
	case p.beforeLast == 0:
		return min(p.last, slowestPeriod)
	default:
		return min(p.last, p.beforeLast, missedPeriods*slowestPeriod)
	}
}

// newEndpoint's errors do not repeat the text, which may hold a password.
func newEndpoint(text string) (*endpoint, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("expected an address such as http://ufm1:9001/metrics, with any special character of a password written as %XX")
	}
	if u.Path == "" {
		u.Path = "/metrics"
	}
	return &endpoint{
		url: u, name: u.Scheme + "://" + u.Host + u.EscapedPath(),
		ports: map[topology.Port]*portState{}, named: map[string]bool{}, warnedAt: map[string]time.Time{},
	}, nil
}

// fetch reads one answer. It touches nothing of e that changes.
func (e *endpoint) fetch(ctx context.Context, transport http.RoundTripper, timeout time.Duration) (*scrape, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no whole answer within %s; see --ufm-timeout", timeout))
	defer cancel()
	request := (&http.Request{Method: http.MethodGet, URL: e.url, Header: http.Header{"Accept": {"text/plain"}}}).WithContext(ctx)
	if user := e.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	// An http.Client would follow redirects to other hosts, and put the URL in its errors.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return readScrape(response.Body, time.Now())
}

// rest returns how long the endpoint need not be asked. A large fabric's physical set is costly for UFM to serve.
func (e *endpoint) rest() time.Duration {
	if e.changes.beforeLast == 0 {
		return 0
	}
	return time.Until(e.changedAt.Add(min(e.changes.length(), e.period.length(), slowestPeriod) - time.Minute))
}
