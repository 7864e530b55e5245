package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/embedded/replay"
	attributionloop "github.com/ibscope/ibscope/internal/loops/attribution"
	"github.com/ibscope/ibscope/sink"
)

type replayCommand struct {
	*cobra.Command
	dump, jobsFile string
	jobs           []jobs.Job
	jobFlags       *jobFlags
	attributing    *attributionloop.Config
	now            bool
	update         *updateFlags
	worker         *sink.Config
	logging        *processFlags
	where          *serverFlags
}

func newReplayCommand() *cobra.Command {
	c := &replayCommand{Command: &cobra.Command{
		Use:   "replay --data FOLDER CAPTURE",
		Short: "Store the sFlow in a pcap or pcapng file",
		Long: `Feed a capture through the pipeline at its recorded times, and return when all is stored and attributed.
Run again, it stores nothing twice. Replay several captures of one fabric oldest first.`,
		Example: `  tcpdump -i any -w sflow.pcap udp port 6343
  ibscope replay --data ./data --topology fabric.txt --agents agents.csv sflow.pcap`,
		Args: takes(1, 1),
	}}
	c.Flags().StringVar(&c.dump, "topology", "", "load this ibnetdiscover `dump`, valid from the capture's start")
	c.Flags().BoolVar(&c.now, "now", false, "shift the capture to end at present; later runs keep the shift")
	c.Flags().StringVar(&c.jobsFile, "jobs", "", "load the jobs in this `file`, from sacct -P or as CSV; --now shifts them too")
	c.jobFlags, c.attributing = addJobFlags(c.Command), addAttributeFlags(c.Command)
	c.update, c.worker = addUpdateFlags(c.Command), addWorkerFlags(c.Command, hurriedBatchWait)
	c.logging, c.where = addLogFlags(c.Command, "warn"), addServerFlags(c.Command, embeddedOnly)
	c.RunE = func(_ *cobra.Command, args []string) error { return c.run(args[0]) }
	return c.Command
}

func (c *replayCommand) run(path string) error {
	update, err := c.update.read(c.dump)
	if err != nil {
		return err
	}
	if update.Dump == nil && (update.Agents != nil || update.Names != nil || update.Labels != nil || update.Routes != nil || update.Adaptive != nil) {
		return errors.New("--agents, --names, --labels, --routes and --routing are kept with a snapshot, so they need --topology")
	}
	if c.jobs, err = c.jobFlags.read(c.jobsFile); err != nil {
		return err
	}
	capture, err := replay.Survey(c.Context(), path)
	if err != nil {
		return err
	}
	c.warnAbout(path, capture)
	return c.where.with(c.Command, func(s servers) error { return c.runOn(s, capture, update) })
}

func (c *replayCommand) warnAbout(path string, capture *replay.Capture) {
	if capture.File.CutOff {
		warn(c.Command, path+": the last packet is cut off, and is left out")
	}
	if capture.File.Clipped > 0 {
		warn(c.Command, fmt.Sprintf("%s: the snapshot length clipped %s; capture with tcpdump -s 0", path, terminal.Count(capture.File.Clipped, "datagram")))
	}
	for reason := range sflow.Reasons {
		if count := capture.Decoded.Skipped[reason]; count > 0 && reason != sflow.UnknownRecord {
			warn(c.Command, fmt.Sprintf("%s: passing over %d as %s", path, count, reason))
		}
	}
}

func (c *replayCommand) runOn(s servers, capture *replay.Capture, update topology.Update) error {
	retention, err := s.store.Retention(c.Context())
	if err != nil {
		return err
	}
	run, err := replay.Begin(capture, replay.Options{
		DataDir: c.where.data, Fabric: update.FabricName, Now: c.now, Retention: time.Duration(retention.RawDays) * 24 * time.Hour,
	})
	if err != nil {
		return err
	}
	update.ValidFrom = run.Start()
	if update.Dump != nil {
		if err := loadTopology(c.Command, s, update, false); err != nil {
			return err
		}
	}
	p, err := c.logging.newWorkerProcess(c.Command, s, *c.worker)
	if err != nil {
		return err
	}
	repeated := run.Sent()
	if err := p.runWith(c.Context(), func(ctx context.Context) error { return run.Run(ctx, s.kafka, p.log, c.ErrOrStderr()) }); err != nil {
		return err
	}

	span := timerange.Range{From: run.Start(), Until: capture.Last.Add(run.Shift())}
	// No worker may ever run on this folder again, and only a settled hour outlives its minutes.
	if err := s.store.NewSettler(0).SettleRange(c.Context(), span.From, span.Until.Add(time.Minute)); err != nil {
		return err
	}
	if err := c.attribute(p, update.FabricName, span, run.Shift()); err != nil {
		return err
	}
	if repeated {
		say(c.Command, "This capture was replayed before, so nothing was sent again.")
	}
	summary, err := replay.SummarizeRows(c.Context(), s.store, update.FabricName, span)
	if err != nil {
		return err
	}
	say(c.Command, summary.String())
	return nil
}

func (c *replayCommand) attribute(p *process, fabric string, span timerange.Range, shift time.Duration) error {
	for i := range c.jobs {
		job := &c.jobs[i]
		job.Start = job.Start.Add(shift)
		if !job.End.IsZero() {
			job.End = job.End.Add(shift)
		}
	}
	if _, err := p.store.LoadJobs(c.Context(), c.jobs, span.Until); err != nil {
		return err
	}
	// A row may end a little after its datagram arrived.
	c.attributing.Fabric, span.Until = fabric, span.Until.Add(time.Minute)
	_, err := p.attributeRange(c.Context(), *c.attributing, span, c.ErrOrStderr())
	return err
}
