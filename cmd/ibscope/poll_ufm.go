package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// ufmFlags are for reading UFM Telemetry in place of the fabric.
type ufmFlags struct{ urls []string }

func addUFMFlags(cmd *cobra.Command) *ufmFlags {
	f := &ufmFlags{}
	cmd.Flags().StringArrayVar(&f.urls, "ufm", nil, "read UFM Telemetry's Prometheus endpoint at this `URL`, and send no query into the fabric")
	return f
}

func (f *ufmFlags) given() bool { return len(f.urls) > 0 }

func (c *pollCommand) runUFM(*process) error { return errors.ErrUnsupported }
