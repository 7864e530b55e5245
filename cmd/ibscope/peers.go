package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/ingest/poller"
	peersanswer "github.com/ibscope/ibscope/internal/answers/peers"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/internal/peers"
	"github.com/ibscope/ibscope/schema"
)

type peersCommand struct {
	*cobra.Command
	reading              *peerFlags
	local                bool
	sysfs, adapter       string
	fabric, since, until string
	where                *serverFlags
}

func newPeersCommand() *cobra.Command {
	c := &peersCommand{Command: &cobra.Command{
		Use:   "peers HOST | --local",
		Short: "Show whom a host has RDMA connections with",
		Long: `Show whom a host has RDMA connections with, and the process, job or kernel module that owns each. The host must run
"ibscope poll --host --peers". With --local, ask this host's own kernel, which needs no server and no privileges.
Lustre, NFS, BeeGFS and libfabric show. NCCL needs --queue-pairs. UCX, and so most MPI, does not show by default.`,
		Example: `  ibscope peers --data ./data cn0122
  ibscope peers --data ./data cn0122 --since 30m --until "2026-03-02 15:00" --json
  ibscope peers --local`,
		Args: takesNonEmpty(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}}
	flags := c.Flags()
	flags.StringVar(&c.since, "since", "10m", "the range's start: a `time` in UTC, or a duration before --until; at most an hour")
	flags.StringVar(&c.until, "until", "now", "the range's end: a `time` in UTC, or a duration ago")
	addFabricFlag(flags, &c.fabric, "", "the fabric, if there are several")
	flags.BoolVar(&c.local, "local", false, "ask this host's own kernel")
	flags.StringVar(&c.sysfs, "sysfs", defaultSysfs, "the `folder` in which --local finds the adapters")
	flags.StringVar(&c.adapter, "adapter", "", "a `pattern` for the adapters that --local reads")
	limit, asJSON := flags.Uint16P("limit", "n", 30, "how many peers to show"), addJSONFlag(flags)
	c.reading, c.where = addQueuePairFlags(flags), addServerFlags(c.Command, asksDatabase)
	c.RunE = func(_ *cobra.Command, args []string) error {
		found, err := c.ask(args)
		if err != nil {
			return err
		}
		found.Limit = int(*limit)
		return answer(c.Command, *asJSON, found)
	}
	return c.Command
}

func (c *peersCommand) ask(args []string) (found peersanswer.Answer, err error) {
	switch {
	case !c.local && len(args) == 0:
		return found, errors.New("give a host, or --local for this one")
	case c.local && len(args) > 0:
		return found, errors.New("give a host or --local, not both")
	case c.local && (c.Flags().Changed("since") || c.Flags().Changed("until")):
		return found, errors.New("--local shows the present, and takes neither --since nor --until")
	case c.local:
		reader, err := c.reading.open(c.sysfs, c.adapter)
		if err != nil {
			return found, err
		}
		return localPeers(c.Context(), reader)
	case c.reading.QueuePairs:
		return found, errors.New(`--queue-pairs goes with --local; for another host, give it to that host's "ibscope poll --host --peers"`)
	}
	span, err := timerange.ParseRange(c.since, c.until, time.Now())
	if err != nil {
		return found, err
	}
	if span.From.After(time.Now()) {
		return found, errors.New("that time has not come yet; times are UTC unless they name a zone")
	}
	err = c.where.with(c.Command, func(s servers) error {
		name, err := s.fabricNamed(c.Context(), c.fabric)
		if err != nil {
			return err
		}
		question := peersanswer.Question{FabricName: name, Host: args[0], Range: span}
		snapshot, err := s.store.SnapshotAt(c.Context(), name, span.Until)
		if err != nil {
			return err
		}
		if snapshot != nil {
			question.Fabric = snapshot.Fabric
		}
		found, err = question.Ask(c.Context(), s.store, time.Now())
		return err
	})
	return found, err
}

// localPeers looks twice, a second apart, to see which ports and connections are in use.
func localPeers(ctx context.Context, reader *peers.Reader) (peersanswer.Answer, error) {
	first := reader.Read(ctx)
	from := time.Now().UTC()
	timing.Sleep(ctx, time.Second)
	var readings []peersanswer.LocalReading
	for _, report := range reader.Read(ctx) {
		reading := peersanswer.LocalReading{Before: poller.LocalPort{SentBytes: schema.Unknown, ReceivedBytes: schema.Unknown}, After: report.Port, Sample: report.Sample}
		for _, earlier := range first {
			if earlier.Port.Port == report.Port.Port {
				reading.Before = earlier.Port
			}
		}
		readings = append(readings, reading)
	}
	return peersanswer.Local(readings, timerange.Range{From: from, Until: time.Now().UTC()}), ctx.Err()
}
