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
hosts, adapters' names, GUIDs or lid:N. With --topology it reads files, and needs no server.`,
		Example: `  ibscope path --data ./data cn0001 cn0100
  ibscope path --topology fabric.txt --routes opensm-lfts.dump --json lid:10 lid:16`,
		Args: namesFiles(2, 2), ValidArgsFunction: cobra.NoFileCompletions,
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
		found, err := c.find(proposal.Snapshot.Fabric, proposal.Warnings, args)
		if err != nil {
			return err
		}
		return answer(c.Command, *c.asJSON, found)
	}
	return c.Command
}

// find shows the warnings only where they may be why there is no path.
func (c *pathCommand) find(fabric *topology.Fabric, warnings []topology.Problem, ends []string) (*path.Path, error) {
	found, err := path.Find(routing.New(fabric), ends[0], ends[1])
	if err != nil {
		for _, message := range messagesOf(warnings[max(0, len(warnings)-changesShown):]) {
			warn(c.Command, message)
		}
	}
	return found, err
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
	found, err := c.find(&fabric, problems, ends)
	if err != nil {
		return err
	}
	if err := found.Observe(c.Context(), s.store, snapshot.FabricName); err != nil {
		return err
	}
	return answer(c.Command, *c.asJSON, found)
}
