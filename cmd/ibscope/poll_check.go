package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/discovery"
)

// runCheck prints the report, and fails if something could not be read. Names and GUIDs go only to the log.
func (c *pollCommand) runCheck(p *process) error {
	say(c.Command, fmt.Sprintf("ibscope %s on %s/%s", version(), runtime.GOOS, runtime.GOARCH))
	if c.host {
		ports, err := c.newHost(p).Check(c.OutOrStdout())
		if err == nil && ports == 0 {
			return c.errNoHostPorts()
		}
		return err
	}
	target, err := c.targetToCheck(p)
	if err != nil {
		return err
	}
	fabric, err := poller.NewFabric(c.Config, c.port, p.log, p.registry)
	if err != nil {
		return err
	}
	devices, answered, err := fabric.Check(c.Context(), target, c.OutOrStdout())
	if err == nil && answered < devices {
		return fmt.Errorf("%s could not be read", terminal.Count(devices-answered, "device"))
	}
	return err
}

// targetToCheck discovers the fabric if it was given no topology, so that a first check needs nothing else.
func (c *pollCommand) targetToCheck(p *process) (target poller.Target, err error) {
	if c.hasTopology() {
		return c.follower(p).Target(c.Context())
	}
	keys, err := discovery.ReadKeys(c.commonMKey, c.mKeyFile)
	if err != nil {
		return target, err
	}
	if target.MKeys, err = textfile.ReadOptional(c.mKeyFile, topology.ReadMKeys); err != nil {
		return target, err
	}
	if target.VendorKeys, err = textfile.ReadOptional(c.vendorKeyFile, topology.ReadMKeys); err != nil {
		return target, err
	}
	started, walker := time.Now(), discovery.Walker{Port: c.port, InFlight: c.options.SubnetInFlight}
	survey, err := walker.Walk(c.Context(), keys, nil)
	if err != nil {
		return target, err
	}
	for _, warning := range survey.Warnings() {
		warn(c.Command, warning)
	}
	dump, err := survey.Dump("discovery")
	if err != nil {
		return target, err
	}
	fabric, problems := dump.Build(nil, nil)
	if err := topology.Refusal(problems); err != nil {
		return target, err
	}
	say(c.Command, fmt.Sprintf("Discovered %s and %s in %s. Links whose far end did not answer: %d.",
		terminal.Count(len(fabric.Nodes), "node"), terminal.Count(len(fabric.Links), "link"), time.Since(started).Round(time.Millisecond), survey.Unanswered()))
	target.Fabric = fabric
	return target, nil
}
