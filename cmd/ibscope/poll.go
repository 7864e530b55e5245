package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/schema"
)

type pollCommand struct {
	*cobra.Command
	*pollFlags
	ufm               *ufmFlags
	peers             *peerFlags
	once, host, check bool
	sysfs             string
	asJSON            *bool
	logging           *processFlags
	where             *serverFlags
}

func newPollCommand() *cobra.Command {
	c := &pollCommand{Command: &cobra.Command{
		Use:   "poll",
		Short: "Read port counters, and send them as sFlow",
		Long: `Read the counters of a whole fabric through a local InfiniBand port, or with --host those of this
host's own adapters, and send them as sFlow. It only reads: it never clears a counter or sets anything.
It follows the dump in --topology, or else the stored snapshot. With --ufm it reads UFM Telemetry instead.
On a new fabric, start with --check.`,
		Example: `  sudo ibscope poll --check
  sudo ibscope poll --topology fabric.txt --collector collector1:6343
  sudo ibscope poll --clickhouse db1:9000 --collector collector1:6343 --fabric storage --shard 0/2
  sudo ibscope poll --topology fabric.txt --once --json
  ibscope poll --host --peers --collector collector1:6343
  ibscope poll --ufm http://ufm1:9001/metrics --collector collector1:6343`,
		Args: takes(0, 0),
	}}
	c.pollFlags, c.ufm, c.peers = addPollFlags(c.Command), addUFMFlags(c.Command), addPeerFlags(c.Flags())
	flags := c.Flags()
	flags.StringVar(&c.dump, "topology", "", "poll the fabric in this ibnetdiscover `dump`, and follow the file as it changes")
	flags.StringVar(&c.collector, "collector", "127.0.0.1:6343", "where to send sFlow, as `host:port`")
	flags.BoolVar(&c.once, "once", false, "read every counter once, and stop; with --json, print a line a port and send nothing")
	flags.BoolVar(&c.check, "check", false, "ask everything once, send nothing, and print what was answered, in a form for a bug report")
	flags.BoolVar(&c.host, "host", false, "read this host's own adapters from sysfs, which takes no privileges")
	flags.StringVar(&c.sysfs, "sysfs", defaultSysfs, "the `folder` in which --host finds them")
	addFabricFlag(flags, &c.fabric, schema.DefaultFabric, "the fabric's name")
	addEnterpriseFlag(flags, &c.enterprise)
	c.asJSON, c.logging, c.where = addJSONFlag(flags), addServiceFlags(c.Command, "127.0.0.1:9345"), addServerFlags(c.Command, asksDatabase)
	c.RunE = func(*cobra.Command, []string) error { return c.run() }
	return c.Command
}

func (c *pollCommand) run() error {
	if err := c.peers.check(); err != nil {
		return err
	}
	switch {
	case c.peers.report && !c.host:
		return errors.New("--peers reads this host's own connections, so it needs --host")
	case c.peers.report && *c.asJSON:
		return errors.New(`--json prints only counters; for the connections, run "ibscope peers --local --json"`)
	case c.check && (c.once || *c.asJSON):
		return errors.New("--check prints a report of its own, and takes neither --once nor --json")
	case *c.asJSON && !c.once:
		return errors.New("--json needs --once")
	case c.host && c.ufm.given():
		return errors.New("give --host or --ufm, not both")
	case c.host && c.Physical:
		return errors.New("--physical reads registers through the fabric, so it does not go with --host")
	case c.host || c.ufm.given():
		return c.runOn(servers{})
	case !c.hasTopology() && !c.check:
		return errors.New("give --topology, or --data or --clickhouse to follow the stored snapshot, or --host or --ufm")
	}
	if err := c.open(); err != nil {
		return err
	}
	defer c.port.Close()
	if c.dump != "" || !c.hasTopology() {
		return c.runOn(servers{})
	}
	return c.where.with(c.Command, c.runOn)
}

func (c *pollCommand) hasTopology() bool { return c.dump != "" || c.where.check() == nil }

func (c *pollCommand) runOn(s servers) error {
	p, err := c.logging.newProcess(c.Command, s)
	switch {
	case err != nil:
		return err
	case c.ufm.given():
		return c.runUFM(p)
	case c.peers.report:
		return c.runWithPeers(p)
	case c.check:
		return c.runCheck(p)
	case c.once:
		return c.emitOnce(p, func(emit poller.Emit) error { return c.readOnce(p, emit) })
	case c.host:
		err = c.addHost(p)
	default:
		err = c.addTo(c.Context(), p)
	}
	if err != nil {
		return err
	}
	return p.serve(c.Context())
}

func (c *pollCommand) newHost(p *process) *poller.Host {
	return poller.NewHost(os.DirFS(c.sysfs), c.options.Adapter, c.Every, p.log)
}

func (c *pollCommand) errNoHostPorts() error {
	return fmt.Errorf(`%s has no InfiniBand port whose counters can be read; check with "ibstat" that the driver is loaded. `+
		`A container's own /sys has no counters: mount the host's, and give its class/infiniband with --sysfs`, c.sysfs)
}

func (c *pollCommand) hostSender(p *process) (*poller.Sender, error) {
	if err := c.checkConfig(); err != nil {
		return nil, err
	}
	return c.sender(c.Context(), p)
}

func (c *pollCommand) addHost(p *process) error {
	sender, err := c.hostSender(p)
	if err != nil {
		return err
	}
	host := c.newHost(p)
	if host.Once(sender.Send) == 0 {
		return c.errNoHostPorts()
	}
	p.stages = append(p.stages, func(ctx context.Context) error { return host.Run(ctx, sender.Send) })
	return nil
}

// emitOnce sends what read emits, or with --json prints it.
func (c *pollCommand) emitOnce(p *process, read func(poller.Emit) error) error {
	debug.SetGCPercent(200) // The run is over before the memory matters.
	var mu sync.Mutex
	output := bufio.NewWriterSize(c.OutOrStdout(), 1<<20)
	emit := func(node poller.NodeReading) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = output.Write(node.AppendJSON(output.AvailableBuffer())) // Flush reports the error.
	}
	if !*c.asJSON {
		sender, err := c.sender(c.Context(), p)
		if err != nil {
			return err
		}
		emit = sender.Send
	}
	return errors.Join(read(emit), output.Flush())
}

func (c *pollCommand) readOnce(p *process, emit poller.Emit) error {
	if c.host {
		if c.newHost(p).Once(emit) == 0 {
			return c.errNoHostPorts()
		}
		return nil
	}
	target, err := c.follower(p).Target(c.Context())
	if err != nil {
		return err
	}
	fabric, err := poller.NewFabric(c.Config, c.port, p.log, p.registry)
	if err != nil {
		return err
	}
	if len(c.port.Local().Others) > 0 {
		c.logChoice(p.log)
	}
	devices, answered, err := fabric.Once(c.Context(), target, !*c.asJSON, emit)
	if err == nil && answered == 0 && devices > 0 {
		return fmt.Errorf(`no node answered through %s; check that the dump is of this fabric and recent, and that a subnet manager runs. "ibscope poll --check" says more`, c.port.Local())
	}
	if err == nil && answered < devices {
		warn(c.Command, terminal.Count(devices-answered, "device")+" could not be read")
	}
	return err
}
