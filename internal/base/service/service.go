// Package service gives a long-running command its log, its metrics and its probes.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/ibscope/ibscope/internal/base/terminal"
)

// NewLogger returns a logger. Its format is json, console, or auto for console on a terminal.
func NewLogger(w io.Writer, level, format string) (*zap.Logger, error) {
	threshold, err := zapcore.ParseLevel(level)
	if err != nil {
		return nil, fmt.Errorf("log level %q: use debug, info, warn or error", level)
	}
	config := zap.NewProductionEncoderConfig()
	config.TimeKey, config.EncodeDuration = "time", zapcore.StringDurationEncoder
	config.EncodeTime = func(t time.Time, to zapcore.PrimitiveArrayEncoder) {
		to.AppendString(t.UTC().Format("2006-01-02T15:04:05.000Z"))
	}
	var encoder zapcore.Encoder
	switch {
	case format == "console" || format == "auto" && terminal.IsTerminal(w):
		encoder = zapcore.NewConsoleEncoder(config)
	case format == "json" || format == "auto":
		encoder = zapcore.NewJSONEncoder(config)
	default:
		return nil, fmt.Errorf("log format %q: use auto, json or console", format)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(terminal.SafeJSONWriter{Writer: w})), threshold)), nil
}

// NewRegistry returns a registry with the metrics of the process and the Go runtime.
func NewRegistry(version string) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "ibscope_build_info", Help: "Always 1. The label is the version.", ConstLabels: prometheus.Labels{"version": version},
	})
	build.Set(1)
	registry.MustRegister(build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// Probes answers /metrics, /healthz and /readyz.
func Probes(metrics prometheus.Gatherer, ready func() bool) http.Handler {
	probe := func(passes func() bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if !passes() {
				http.Error(w, "not ready", http.StatusServiceUnavailable)
				return
			}
			_, _ = io.WriteString(w, "ok\n")
		}
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	routes.Handle("GET /healthz", probe(func() bool { return true }))
	routes.Handle("GET /readyz", probe(ready))
	return routes
}

// Server is an HTTP server that has its address.
type Server struct {
	listener net.Listener
	server   *http.Server
}

// Listen binds the address. Run must follow.
func Listen(ctx context.Context, address string, handler http.Handler) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &Server{listener, &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}}, nil
}

// Address returns where the server listens.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = s.server.Close() })()
	if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
