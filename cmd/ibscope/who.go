package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/base/timerange"
)

type whoCommand struct {
	*cobra.Command
	job, cluster, fabric string
	since, until         string
	limit                uint16
	asJSON               *bool
}

func newWhoCommand() *cobra.Command {
	c := &whoCommand{Command: &cobra.Command{
		Use:   "who NODE[:PORT] [NODE] | --job ID",
		Short: "Show who uses a link or a segment, or what a job met",
		Long: `Show the jobs, users and host pairs on a link (NODE:PORT), on a segment (two switches), or on all of a
node's links. NODE is a name, a host or a GUID. With --job, show the findings, errors, degraded links and
waits on a job's links while it ran, the links that it loaded most, and the jobs that it shared them with.`,
		Example: `  ibscope who --data ./data leaf01 spine02
  ibscope who --data ./data leaf01:17 --since "2026-03-02 14:00" --until "2026-03-02 15:00"
  ibscope who --data ./data --job 4101`,
		Args: takesNonEmpty(0, 2), ValidArgsFunction: cobra.NoFileCompletions,
	}}
	flags := c.Flags()
	flags.StringVar(&c.job, "job", "", "ask about the job with this `id`, on every fabric; an array's or a heterogeneous job's stands for all its parts")
	flags.StringVar(&c.cluster, "job-cluster", "", "the job's `cluster`, if several have its id")
	flags.StringVar(&c.since, "since", "10m", "the range's start: a `time` in UTC, or a duration before --until; for a job, its start")
	flags.StringVar(&c.until, "until", "now", "the range's end: a `time` in UTC, or a duration ago")
	flags.Uint16VarP(&c.limit, "limit", "n", 10, "how many lines of each table to show")
	addFabricFlag(flags, &c.fabric, "", "the fabric, if there are several")
	c.asJSON = addJSONFlag(flags)
	where := addServerFlags(c.Command, asksDatabase)
	c.RunE = func(_ *cobra.Command, args []string) error {
		if (c.job == "") == (len(args) == 0) {
			return errors.New("give a link as NODE:PORT, a segment as two switches, or --job")
		}
		if c.job != "" && !flags.Changed("since") {
			c.since = "1970-01-01"
		}
		span, err := timerange.ParseRange(c.since, c.until, time.Now())
		if err != nil {
			return err
		}
		return where.with(c.Command, func(s servers) error {
			if c.job == "" {
				return c.askOfLinks(s, args, span)
			}
			job, err := who.JobQuestion{ID: c.job, Cluster: c.cluster, Fabric: c.fabric, Within: span}.Ask(c.Context(), s.store)
			if err != nil {
				return err
			}
			job.Limit = int(c.limit)
			return answer(c.Command, *c.asJSON, job)
		})
	}
	return c.Command
}

func (c *whoCommand) askOfLinks(s servers, names []string, span timerange.Range) error {
	snapshot, err := s.snapshotAt(c.Context(), c.fabric, span.Until)
	if err != nil {
		return err
	}
	var places [2]topology.Place
	for i, name := range names {
		if places[i], err = snapshot.Fabric.FindPlace(name); err != nil {
			return err
		}
	}
	links, err := who.OfLinks(c.Context(), s.store, snapshot, places[0], places[1], span)
	if err != nil {
		return err
	}
	links.Limit = int(c.limit)
	return answer(c.Command, *c.asJSON, links)
}
