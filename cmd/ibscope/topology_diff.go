package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/schema"
)

type diffResult struct {
	Changes []topology.Change `json:"changes"`
}

type diffCommand struct {
	*cobra.Command
	fabric string
	maps   mapFlags
	asJSON *bool
	where  *serverFlags
}

func newTopologyDiffCommand() *cobra.Command {
	c := &diffCommand{Command: &cobra.Command{
		Use:   "diff [OLD] NEW",
		Short: "Show what changed between two dumps, or since the stored snapshot",
		Example: `  ibscope topology diff monday.txt tuesday.txt
  ibnetdiscover | ibscope topology diff --data ./data -`,
		Args: takesNonEmpty(1, 2),
	}}
	addFabricFlag(c.Flags(), &c.fabric, schema.DefaultFabric, "the stored fabric to compare with")
	c.maps.addNaming(c.Command)
	c.asJSON, c.where = addJSONFlag(c.Flags()), addServerFlags(c.Command, asksDatabase)
	c.RunE = func(_ *cobra.Command, args []string) error { return c.run(args) }
	return c.Command
}

func (c *diffCommand) run(paths []string) error {
	given, err := c.maps.read("")
	if err != nil {
		return err
	}
	var before *topology.Fabric
	if len(paths) == 2 {
		before, err = c.build(paths[0], given, nil)
	} else {
		before, err = c.stored()
	}
	if err != nil {
		return err
	}
	after, err := c.build(paths[len(paths)-1], given, before)
	if err != nil {
		return err
	}
	if given.Labels != nil {
		warnOf(c.Command, given.Labels.Check(after))
	}
	changes := append([]topology.Change{}, topology.Diff(before, after)...)
	switch {
	case *c.asJSON:
		return writeJSON(c.OutOrStdout(), diffResult{changes})
	case len(changes) == 0:
		say(c.Command, "No changes.")
		return nil
	default:
		return describe.WriteChanges(c.OutOrStdout(), changes)
	}
}

// build refuses what load would, since a dump that is cut off reads as cables that were pulled.
func (c *diffCommand) build(path string, given topology.Update, earlier *topology.Fabric) (*topology.Fabric, error) {
	dump, err := textfile.ReadOptional(path, topology.ReadDump)
	if err != nil {
		return nil, err
	}
	given.Dump = dump
	fabric, problems := given.Build(earlier)
	warnOf(c.Command, problems)
	return fabric, topology.Refusal(problems)
}

func (c *diffCommand) stored() (fabric *topology.Fabric, err error) {
	err = c.where.with(c.Command, func(s servers) error {
		snapshot, err := s.snapshotAt(c.Context(), c.fabric, time.Now())
		if err == nil {
			fabric = snapshot.Fabric
		}
		return err
	})
	return fabric, err
}
