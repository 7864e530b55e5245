package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/service"
)

type processFlags struct {
	logLevel, logFormat string
	http                string
}

func addLogFlags(cmd *cobra.Command, level string) *processFlags {
	f := &processFlags{}
	cmd.Flags().StringVar(&f.logLevel, "log-level", level, "the lowest `level` to log: debug, info, warn or error")
	cmd.Flags().StringVar(&f.logFormat, "log-format", "auto", "the log's `format`: json, console, or auto for console on a terminal")
	completeWith(cmd, "log-level", "debug", "info", "warn", "error")
	completeWith(cmd, "log-format", "auto", "json", "console")
	return f
}

func addServiceFlags(cmd *cobra.Command, http string) *processFlags {
	f := addLogFlags(cmd, "info")
	cmd.Flags().StringVar(&f.http, "http", http, "the `address` for /metrics, /healthz and /readyz, or off")
	return f
}

// process is the stages that one command runs.
type process struct {
	servers
	*processFlags
	log      *zap.Logger
	registry *prometheus.Registry
	stages   service.Stages
	ready    []func() bool
}

func (f *processFlags) newProcess(cmd *cobra.Command, s servers) (*process, error) {
	log, err := service.NewLogger(cmd.ErrOrStderr(), f.logLevel, f.logFormat)
	p := &process{servers: s, processFlags: f, log: log, registry: service.NewRegistry(version())}
	if s.stack != nil {
		p.stages = append(p.stages, s.stack.Watch)
	}
	return p, err
}

// withProcess opens the servers, calls use with a process on them, and closes them.
func (f *processFlags) withProcess(cmd *cobra.Command, where *serverFlags, use func(*process) error) error {
	return where.with(cmd, func(s servers) error {
		p, err := f.newProcess(cmd, s)
		if err != nil {
			return err
		}
		return use(p)
	})
}

// addHTTP serves metrics and probes, until every other stage has drained.
// It returns the address, or "" if they are off.
func (p *process) addHTTP(ctx context.Context) (string, error) {
	if p.http == "" || p.http == "off" {
		return "", nil
	}
	server, err := service.Listen(ctx, p.http, service.Probes(p.registry, func() bool {
		return ctx.Err() == nil && !slices.ContainsFunc(p.ready, func(ready func() bool) bool { return !ready() })
	}))
	if err != nil {
		return "", fmt.Errorf("listening for metrics and probes: %w; choose another address with --http", err)
	}
	p.log.Info("serving metrics and probes", zap.String("address", server.Address()))
	p.stages = slices.Insert(p.stages, 0, server.Run)
	return server.Address(), nil
}

// serve runs the stages until a signal, and is content with that.
func (p *process) serve(ctx context.Context) error {
	if p.stack != nil {
		p.watchStorage()
	}
	if _, err := p.addHTTP(ctx); err != nil {
		return err
	}
	return p.stages.Run(ctx)
}

// runWith runs the stages for as long as task takes.
func (p *process) runWith(ctx context.Context, task func(context.Context) error) error {
	return append(p.stages, task).Run(ctx)
}
