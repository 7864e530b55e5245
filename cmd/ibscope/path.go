package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/path"
)

type pathCommand struct {
	*cobra.Command
	dump, fabric string
	maps         mapFlags
	routes       *routeFlags
	asJSON       *bool
}

func newPathCommand() *cobra.Command {
	c := &pathCommand{Command: &cobra.Command{
		Use:   "path SRC DST",
		Short: "Show the links between two hosts, and the bottleneck",
		Long: `Show each hop between two hosts, with its capacity, present utilization and health. SRC and DST are
hosts, adapters' names, GUIDs or lid:N. With --topology it reads files, and needs no server.
It exits with 1 if there is no path, or if the path crosses a link that is down or missing.`,
		Example: `  ibscope path --data ./data cn0001 cn0100
  ibscope path --topology fabric.txt --routes opensm-lfts.dump --json lid:10 lid:16`,
		Args: takesNonEmpty(2, 2), ValidArgsFunction: cobra.NoFileCompletions,
	}}
	c.Flags().StringVar(&c.dump, "topology", "", "use this ibnetdiscover `dump`, not the stored snapshot")
	c.maps.addNaming(c.Command)
	addFabricFlag(c.Flags(), &c.fabric, "", "the fabric, if there are several")
	c.routes, c.asJSON = addRouteFlags(c.Command), addJSONFlag(c.Flags())
	where := addServerFlags(c.Command, asksDatabase)
	c.RunE = func(_ *cobra.Command, args []string) error {
		update, err := c.maps.read(c.dump)
		if err = errors.Join(err, c.routes.readInto(&update)); err != nil {
			return err
		}
		if update.Dump == nil {
			c.maps.warnUnused(c.Command, "--topology")
			return where.with(c.Command, func(s servers) error { return c.runOn(s, update, args) })
		}
		proposal, err := update.Propose(nil)
		if err != nil {
			return err
		}
		found, err := path.Find(routing.New(proposal.Snapshot.Fabric), args[0], args[1])
		return c.report(found, proposal.Warnings, err)
	}
	return c.Command
}

// report shows the files' warnings too, since a doubtful rate or table can change the answer.
func (c *pathCommand) report(found *path.Path, warnings []topology.Problem, failure error) error {
	warnOf(c.Command, warnings)
	if failure != nil {
		return failure
	}
	return answerCheck(c.Command, *c.asJSON, found, !found.Broken)
}

func (c *pathCommand) runOn(s servers, update topology.Update, ends []string) error {
	snapshot, err := s.snapshotAt(c.Context(), c.fabric, time.Now())
	if err != nil {
		return err
	}
	fabric := *snapshot.Fabric
	problems := update.Route(&fabric, snapshot.Fabric)
	if err := topology.Refusal(problems); err != nil {
		return err
	}
	snapshot.Fabric = &fabric
	query := path.Query{Snapshot: snapshot, Src: ends[0], Dst: ends[1], TablesAreNew: update.Routes != nil}
	found, err := query.Now(c.Context(), s.store, time.Now())
	return c.report(found, problems, err)
}
