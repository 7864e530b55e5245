package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/base/textfile"
	topologyloop "github.com/ibscope/ibscope/internal/loops/topology"
)

// pollFlags are for polling the fabric, by "poll" or by "up --poll".
type pollFlags struct {
	poller.Config
	*portFlags
	shard, dump       string
	vendorKeyFile     string
	fabric, collector string
	enterprise        sflow.Enterprise
	// opened is the process's one Sender, once something has needed it.
	opened *poller.Sender
}

func addPollFlags(cmd *cobra.Command) *pollFlags {
	f, flags := &pollFlags{Config: poller.DefaultConfig(), portFlags: addPortFlags(cmd)}, cmd.Flags()
	flags.DurationVar(&f.Every, "poll-every", f.Every, "how often to read the switches' counters")
	flags.DurationVar(&f.SlowEvery, "poll-slow-every", f.SlowEvery, "how often to read PortInfo, adapters and the rarer counters")
	flags.BoolVar(&f.Physical, "physical", false, "also read NVIDIA's registers: error rates, cables and switches' sensors. This has not met hardware")
	flags.DurationVar(&f.PhysicalEvery, "physical-every", f.PhysicalEvery, "how often to read those, and the corrected symbols")
	flags.StringVar(&f.vendorKeyFile, "guid2vskey", "", "the subnet manager's guid2vskey `file`, if registers need a key")
	flags.IntVar(&f.InFlight, "max-in-flight", f.InFlight, "the most queries under way; a node never has more than one")
	flags.IntVar(&f.Rate, "max-rate", f.Rate, "the most queries a second")
	flags.IntVar(&f.NodeRate, "max-node-rate", f.NodeRate, "the most queries a second to one node")
	flags.StringVar(&f.shard, "shard", "0/1", "poll only the `I/N` part of the nodes")
	flags.Uint16Var(&f.options.Partition, "pkey", 0, "the `P_Key` of the partition to read counters in; by default 0x7fff, as a full member if this port is one")
	flags.Uint8Var(&f.options.ServiceLevel, "service-level", 0, "the service `level` to read counters on, 0 to 15")
	return f
}

// open checks the flags, and opens the InfiniBand port.
func (f *pollFlags) open() (err error) {
	if f.Shard, err = poller.ParseShard(f.shard); err != nil {
		return err
	}
	switch {
	case f.options.ServiceLevel > 15:
		return errors.New("--service-level must be from 0 to 15")
	case f.PhysicalEvery == 0:
		return errors.New("--physical-every must be from 1s to 10m")
	}
	// Later on, a file that cannot be read leaves the last keys in use.
	for flag, path := range map[string]string{"--guid2mkey": f.mKeyFile, "--guid2vskey": f.vendorKeyFile} {
		if _, err := textfile.ReadOptional(path, topology.ReadMKeys); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	if err := f.checkConfig(); err != nil {
		return err
	}
	err = f.portFlags.open()
	f.MKey = f.commonMKey
	return err
}

// checkConfig first raises --poll-slow-every to --poll-every, so that a long period needs only one flag.
func (f *pollFlags) checkConfig() error {
	f.SlowEvery = max(f.SlowEvery, f.Every)
	return f.Check()
}

func (f *pollFlags) follower(p *process) topologyloop.Follower {
	return topologyloop.Follower{DumpFile: f.dump, MKeyFile: f.mKeyFile, VendorKeyFile: f.vendorKeyFile, Store: p.store, FabricName: f.fabric, Log: p.log}
}

// sender's socket lasts as long as the process.
func (f *pollFlags) sender(ctx context.Context, p *process) (*poller.Sender, error) {
	if f.opened != nil {
		return f.opened, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "udp", f.collector)
	if err != nil {
		return nil, fmt.Errorf("--collector: %w", err)
	}
	f.opened = poller.NewSender(conn, f.fabric, f.enterprise, p.log, p.registry)
	return f.opened, nil
}

func (f *pollFlags) addTo(ctx context.Context, p *process) error {
	sender, err := f.sender(ctx, p)
	if err != nil {
		return err
	}
	f.logChoice(p.log)
	fabric, err := poller.NewFabric(f.Config, f.port, p.log, p.registry)
	targets := make(chan poller.Target)
	p.stages = append(p.stages,
		func(ctx context.Context) error { return fabric.Run(ctx, targets, sender.Send) },
		func(ctx context.Context) error { return f.follower(p).Run(ctx, targets) })
	return err
}
