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
			hasPorts = true
			if state.sample != nil {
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
	slices.Sort(lacking)
	if hasPorts && len(lacking) > 0 {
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
	e.wasAsked = true
	if err != nil {
		r.scrapes.WithLabelValues(e.name, "failed").Inc()
		return err
	}
	r.take(e, s)
	r.scrapes.WithLabelValues(e.name, "ok").Inc()
	r.newest.WithLabelValues(e.name).Set(float64(e.newestMs) / 1000)
	return nil
}

// warn logs each message at most once an hour.
func (r *Reader) warn(e *endpoint, message string, fields ...zap.Field) {
	if e.isDue(message) {
		e.warnedAt[message] = time.Now()
		r.log.Warn(message, append(fields, zap.String("endpoint", e.name))...)
	}
}

func (e *endpoint) isDue(warning string) bool { return time.Since(e.warnedAt[warning]) >= time.Hour }
