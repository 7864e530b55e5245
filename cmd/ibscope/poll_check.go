package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/textfile"
)

func (c *pollCommand) sayVersion() {
	say(c.Command, fmt.Sprintf("ibscope %s on %s/%s", version(), runtime.GOOS, runtime.GOARCH))
}

// runCheck prints the report, and fails if something could not be read. Names and GUIDs go only to the log.
func (c *pollCommand) runCheck(p *process) error {
	c.sayVersion()
	if c.host {
		ports, err := c.newHost(p).Check(c.OutOrStdout())
		if err == nil && ports == 0 {
			return c.errNoHostPorts()
		}
		return err
	}
	var target poller.Target
	var unanswered int
	var err error
	if c.hasTopology() {
		target, err = c.follower(p).Target(c.Context())
	} else {
		target, unanswered, err = c.discoverTarget()
	}
	if err != nil {
		return err
	}
	fabric, err := poller.NewFabric(c.Config, c.port, p.log, p.registry)
	if err != nil {
		return err
	}
	switch devices, answered, err := fabric.Check(c.Context(), target, c.OutOrStdout()); {
	case err != nil:
		return err
	case answered < devices:
		return fmt.Errorf("%s could not be read", terminal.Count(devices-answered, "device"))
	case unanswered > 0:
		return fmt.Errorf("the far end of %s did not answer", terminal.Count(unanswered, "link"))
	}
	return nil
}

// discoverTarget lets a first check do without a topology. It also returns how many links led to nodes that did not answer.
func (c *pollCommand) discoverTarget() (target poller.Target, unanswered int, err error) {
	keys, err := c.readKeys()
	if err != nil {
		return target, 0, err
	}
	target.MKeys = keys.ByPort
	if target.VendorKeys, err = textfile.ReadOptional(c.vendorKeyFile, topology.ReadMKeys); err != nil {
		return target, 0, err
	}
	started := time.Now()
	survey, err := c.walker().Walk(c.Context(), keys, nil)
	if err != nil {
		return target, 0, err
	}
	for _, warning := range survey.Warnings() {
		warn(c.Command, warning)
	}
	dump, err := survey.Dump("discovery")
	if err != nil {
		return target, 0, err
	}
	fabric, problems := dump.Build(nil, nil)
	if err := topology.Refusal(problems); err != nil {
		return target, 0, err
	}
	say(c.Command, fmt.Sprintf("Discovered %s and %s in %s.", terminal.Count(len(fabric.Nodes), "node"), terminal.Count(len(fabric.Links), "link"), time.Since(started).Round(time.Millisecond)))
	unanswered = survey.Unanswered()
	if unanswered > 0 {
		say(c.Command, fmt.Sprintf("The far end of %s did not answer, so the fabric is larger than this. Check the M_Keys: IBSCOPE_M_KEY or --guid2mkey.", terminal.Count(unanswered, "more link")))
	}
	managers, err := survey.Managers(c.Context())
	if err == nil {
		say(c.Command, fmt.Sprintf("Subnet managers that answered: %d as master, %d as standby. A sound fabric has one master.", len(managers.Masters), managers.Standbys))
	}
	target.Fabric = fabric
	return target, unanswered, err
}
