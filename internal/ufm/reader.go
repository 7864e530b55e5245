// Package ufm reads UFM Telemetry's Prometheus endpoints, and gives the readings that the poller would have.
package ufm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/base/timing"
)

// Config says what to read.
type Config struct {
	// URLs are in order of preference.
	URLs []string
	// Every is how often each is asked, and Timeout how long an answer may take.
	Every, Timeout time.Duration
	// DataInBytes says that PortXmitData and PortRcvData do not count 4-byte words.
	DataInBytes bool
	// Light may be empty, to go by the numbers.
	Light LightUnit
	// KeepStale gives even a first sample that is old. It is for printing, which vouches for no port.
	KeepStale bool
	// Transport may be nil.
	Transport http.RoundTripper
}

// Reader turns the answers of some endpoints of one UFM into one series of readings for each port.
type Reader struct {
	config    Config
	endpoints []*endpoint
	log       *zap.Logger
	scrapes   *prometheus.CounterVec
	newest    *prometheus.GaugeVec

	// mu guards what follows, and the endpoints' state.
	mu          sync.Mutex
	sent        map[topology.Port]*sentPort
	sensorsSent map[topology.GUID]int64
}

// New checks the settings, and returns a Reader that has asked nothing yet.
func New(config Config, log *zap.Logger, registry prometheus.Registerer) (*Reader, error) {
	if config.Transport == nil {
		config.Transport = http.DefaultTransport
	}
	r := &Reader{config: config, log: log, sent: map[topology.Port]*sentPort{}, sensorsSent: map[topology.GUID]int64{}}
	for i, text := range config.URLs {
		e, err := newEndpoint(text)
		if err != nil {
			return nil, fmt.Errorf("address %d: %w", i+1, err)
		}
		e.light, r.endpoints = config.Light, append(r.endpoints, e)
	}
	if len(r.endpoints) == 0 {
		return nil, errors.New("no address is given")
	}
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("ibscope_ufm_", registry))
	r.scrapes = factory.NewCounterVec(prometheus.CounterOpts{Name: "scrapes_total", Help: "Requests to UFM Telemetry."}, []string{"endpoint", "result"})
	r.newest = factory.NewGaugeVec(prometheus.GaugeOpts{Name: "sample_timestamp_seconds", Help: "The time of the newest sample."}, []string{"endpoint"})
	return r, nil
}

// Source names the UFM whose clock times the readings.
func (r *Reader) Source() string { return r.endpoints[0].url.Hostname() }

// Once asks each endpoint once, and gives what they have that is new. One that fails costs only its own part.
func (r *Reader) Once(ctx context.Context, emit poller.Emit) error {
	var errs []error
	for _, e := range r.endpoints {
		if err := r.ask(ctx, e); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", e.name, err))
		} else if age := time.Since(time.UnixMilli(e.newestMs)); age > staleAge && !r.config.KeepStale {
			errs = append(errs, fmt.Errorf("%s: its newest sample is %s old; check that UFM Telemetry runs, and the clocks", e.name, age.Round(time.Second)))
		}
	}
	r.emitNew(ctx, emit)
	return errors.Join(errs...)
}

// Run reads until ctx ends. It outlasts any failure of an endpoint.
func (r *Reader) Run(ctx context.Context, emit poller.Emit) error {
	var all sync.WaitGroup
	for _, e := range r.endpoints {
		// Each starts once the one before has had its turn, so that a port does not begin at its second choice.
		tried := make(chan struct{})
		all.Go(func() { r.follow(ctx, e, emit, sync.OnceFunc(func() { close(tried) })) })
		<-tried
	}
	r.warnOfBlindSpots()
	all.Wait()
	return nil
}

// warnOfBlindSpots names what the first answers lack, since no finding can come of it.
func (r *Reader) warnOfBlindSpots() {
	r.mu.Lock()
	defer r.mu.Unlock()
	var hasPorts, hasData, hasErrors, hasState bool
	for _, e := range r.endpoints {
		for _, state := range e.ports {
			if hasPorts = true; state.sample != nil {
				hasData, hasErrors, hasState = hasData || state.sample.hasData(), hasErrors || state.sample.hasErrors(), hasState || state.sample.Info.State != 0
			}
		}
	}
	var lacking []string
	for what, has := range map[string]bool{"traffic": hasData, "error counters": hasErrors, "link states": hasState} {
		if !has {
			lacking = append(lacking, what)
		}
	}
	if slices.Sort(lacking); hasPorts && len(lacking) > 0 {
		r.log.Warn("no endpoint gives some of what health needs; add UFM's other set with --ufm", zap.Strings("lacking", lacking))
	}
}

func (r *Reader) follow(ctx context.Context, e *endpoint, emit poller.Emit, tried func()) {
	_ = timing.Every(ctx, r.config.Every, func() { // It never fails.
		defer tried()
		if e.rest() > 0 {
			return
		}
		err := r.ask(ctx, e)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && (!e.failing || e.isDue("failure")):
			e.warnedAt["failure"] = time.Now()
			r.log.Warn("cannot read UFM", zap.String("endpoint", e.name), zap.Error(err))
		case err == nil && e.failing:
			r.log.Info("UFM answers again", zap.String("endpoint", e.name))
		}
		e.failing = err != nil
		r.emitNew(ctx, emit)
	})
}

func (r *Reader) ask(ctx context.Context, e *endpoint) error {
	s, err := e.fetch(ctx, r.config.Transport, r.config.Timeout)
	if err == nil {
		err = s.usable()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.wasAsked = true; err != nil {
		r.scrapes.WithLabelValues(e.name, "failed").Inc()
		return err
	}
	r.take(e, s)
	r.scrapes.WithLabelValues(e.name, "ok").Inc()
	r.newest.WithLabelValues(e.name).Set(float64(e.newestMs) / 1000)
	return nil
}

// take keeps what is new in an answer.
func (r *Reader) take(e *endpoint, s *scrape) {
	now, hadSamples := time.Now(), e.newestMs != 0
	r.warnOfNames(e, s)
	var hasLight bool
	if e.light == "" {
		e.light, hasLight = s.lightUnit()
	}
	if hasLight && e.light == "" {
		r.warn(e, "optical power is left out, since its numbers fit both dBm and mW; give --ufm-light-unit")
	}
	var doubts implausible
	for port, values := range s.ports {
		state := e.ports[port]
		if state == nil {
			if port.Number == 0 || len(e.ports) >= maxPorts {
				continue // Port 0 is a switch's own, and has no link.
			}
			state = &portState{}
			e.ports[port] = state
		}
		state.listedAt, state.isNew = now, true
		r.takeCounters(state, values.sample(port.Number, r.config.DataInBytes), &doubts)
		r.takePhysical(state, values, port.Number, e.light)
	}
	if advice := doubts.advice(r.config.DataInBytes); advice != "" {
		r.warn(e, advice, zap.Int("ports", doubts.tooMuch+doubts.tooLittle))
	}
	r.noteTime(e, s.newestMs())
	if !hadSamples {
		r.log.Info("reading UFM", zap.String("endpoint", e.name), zap.Int("ports", len(e.ports)))
	}
	r.forgetUnlisted(e)
}

// seenAt returns the present, or zero for a first sample so old that it says nothing of the present.
// A sample that follows another shows that UFM is at work, whatever its clock says.
func (r *Reader) seenAt(atMs int64, isFirst bool) time.Time {
	if isFirst && !r.config.KeepStale && time.Since(time.UnixMilli(atMs)) > staleAge {
		return time.Time{}
	}
	return time.Now()
}

func (r *Reader) takeCounters(state *portState, s *sample, doubts *implausible) {
	last := state.sample
	if s == nil || last != nil && !s.At.After(last.At) {
		return
	}
	if last != nil {
		// Without this sample, the next row spans it and no byte is lost.
		if s.lacksDataOf(last) {
			return
		}
		state.period.add(s.At.Sub(last.At))
		if state.sampledAt.IsZero() {
			state.held = last
		}
	}
	doubts.add(last, s)
	state.sample, state.sampledAt = s, r.seenAt(s.At.UnixMilli(), last == nil)
}

func (r *Reader) takePhysical(state *portState, values *portValues, port uint8, light LightUnit) {
	if fields := values.physicalFields(); fields > 0 && values.physicalMs() > state.physical.GetReadUnixMs() {
		state.physicalAt = r.seenAt(values.physicalMs(), state.physical == nil)
		state.physical, state.physicalFields = values.physical(port, light), fields
	}
	if sensors := values.sensors(); sensors.GetReadUnixMs() > state.sensors.GetReadUnixMs() {
		state.sensorsAt, state.sensors = r.seenAt(sensors.ReadUnixMs, state.sensors == nil), sensors
	}
}

func (r *Reader) noteTime(e *endpoint, newestMs int64) {
	age := zap.Duration("age", time.Since(time.UnixMilli(newestMs)).Round(time.Second))
	switch {
	case newestMs < e.newestMs:
		r.warn(e, "UFM's clock has gone back; its ports are silent until it has caught up", age)
	case e.newestMs == 0 && time.Since(time.UnixMilli(newestMs)) > staleAge,
		newestMs == e.newestMs && time.Since(e.changedAt) > r.patience(e.period):
		r.warn(e, "UFM serves an old sample; check that UFM Telemetry runs, and the clocks", age)
	}
	if newestMs <= e.newestMs {
		return
	}
	if e.newestMs != 0 {
		e.period.add(time.Duration(newestMs-e.newestMs) * time.Millisecond)
		e.changes.add(time.Since(e.changedAt))
	}
	e.newestMs, e.changedAt = newestMs, time.Now()
}

// patience is how long after a sample was first seen it still stands for the present.
func (r *Reader) patience(p period) time.Duration {
	return missedPeriods * max(p.length(), r.config.Every)
}

// forgetUnlisted bounds memory as hardware is replaced.
func (r *Reader) forgetUnlisted(e *endpoint) {
	for port, state := range e.ports {
		if time.Since(state.listedAt) < 2*time.Hour {
			continue
		}
		delete(e.ports, port)
		if !slices.ContainsFunc(r.endpoints, func(other *endpoint) bool { return other.ports[port] != nil }) {
			delete(r.sent, port)
			delete(r.sensorsSent, port.Node)
		}
	}
}

func (r *Reader) warnOfNames(e *endpoint, s *scrape) {
	names := slices.DeleteFunc(s.unknownNames(), func(name string) bool { return e.named[name] })
	if len(names) > 0 && len(e.named) < maxNames {
		r.log.Warn("passing over unknown counters", zap.String("endpoint", e.name), zap.Strings("names", names))
		for _, name := range names {
			e.named[name] = true
		}
	}
	if s.leftOut > 0 {
		r.warn(e, "leaving out lines that cannot be read", zap.Int("lines", s.leftOut), zap.NamedError("first", s.firstFault))
	}
}

// warn logs each message at most once an hour.
func (r *Reader) warn(e *endpoint, message string, fields ...zap.Field) {
	if e.isDue(message) {
		e.warnedAt[message] = time.Now()
		r.log.Warn(message, append(fields, zap.String("endpoint", e.name))...)
	}
}

func (e *endpoint) isDue(warning string) bool { return time.Since(e.warnedAt[warning]) >= time.Hour }
