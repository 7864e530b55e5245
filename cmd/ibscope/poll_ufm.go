package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/ufm"
)

// ufmFlags are for reading UFM Telemetry in place of the fabric.
type ufmFlags struct {
	urls            []string
	unit, lightUnit string
	timeout         time.Duration
}

var (
	ufmUnits      = []string{"words", "bytes"}
	ufmLightUnits = []string{"auto", string(ufm.DBm), string(ufm.Milliwatts), string(ufm.Microwatts)}
)

func addUFMFlags(cmd *cobra.Command) *ufmFlags {
	f, flags := &ufmFlags{}, cmd.Flags()
	flags.StringArrayVar(&f.urls, "ufm", nil, "read UFM Telemetry's Prometheus endpoint at this `URL`, and send no query into the fabric; repeat it for more, the fastest first")
	flags.StringVar(&f.unit, "ufm-unit", "words", "the `unit` of UFM's PortXmitData and PortRcvData: words of 4 bytes, or bytes")
	flags.StringVar(&f.lightUnit, "ufm-light-unit", "auto", "the `unit` of UFM's optical power: dBm, mW, uW, or auto to go by the numbers")
	flags.DurationVar(&f.timeout, "ufm-timeout", time.Minute, "how long one answer of UFM may take")
	completeWith(cmd, "ufm-unit", ufmUnits...)
	completeWith(cmd, "ufm-light-unit", ufmLightUnits...)
	return f
}

func (f *ufmFlags) given() bool { return len(f.urls) > 0 }

func (c *pollCommand) ufmConfig() (ufm.Config, error) {
	f := c.ufm
	config := ufm.Config{
		URLs:  strings.Fields(strings.Join(f.urls, " ")), // A variable has them all in one.
		Every: c.Every, Timeout: f.timeout, DataInBytes: f.unit == "bytes", KeepStale: *c.asJSON,
	}
	if f.lightUnit != "auto" {
		config.Light = ufm.LightUnit(f.lightUnit)
	}
	switch {
	case !slices.Contains(ufmUnits, f.unit):
		return config, errors.New("--ufm-unit must be words or bytes")
	case !slices.Contains(ufmLightUnits, f.lightUnit):
		return config, errors.New("--ufm-light-unit must be auto, dBm, mW or uW")
	case f.timeout <= 0:
		return config, errors.New("--ufm-timeout must be above zero")
	case c.Flags().Changed("shard"):
		return config, errors.New("give --shard or --ufm, not both")
	}
	return config, c.checkConfig()
}

func (c *pollCommand) runUFM(p *process) error {
	config, err := c.ufmConfig()
	if err != nil {
		return err
	}
	reader, err := ufm.New(config, p.log, p.registry)
	switch {
	case err != nil:
		return fmt.Errorf("--ufm: %w", err)
	case c.check:
		say(c.Command, "ibscope "+version())
		return reader.Check(c.Context(), c.OutOrStdout())
	case *c.asJSON:
		return c.emitOnce(p, func(emit poller.Emit) error { return reader.Once(c.Context(), emit) })
	}
	sender, err := c.sender(c.Context(), p)
	if err != nil {
		return err
	}
	sender.UseClockOf(reader.Source())
	if c.once {
		return reader.Once(c.Context(), sender.Send)
	}
	p.stages = append(p.stages, func(ctx context.Context) error { return reader.Run(ctx, sender.Send) })
	return p.serve(c.Context())
}
