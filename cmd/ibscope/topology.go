package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/schema"
)

func newTopologyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "topology",
		Short: "Discover a fabric, and check, store, compare, verify and follow its dumps",
		Example: `  ibnetdiscover > fabric.txt
  ibscope topology check fabric.txt
  ibscope topology load --data ./data --agents agents.csv fabric.txt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newTopologyDiscoverCommand(), newTopologyCheckCommand(), newTopologyLoadCommand(), newTopologyDiffCommand(),
		newTopologyVerifyCommand(), newTopologyWatchCommand(), newTopologyAcceptCommand(), newTopologyGroupsCommand())
	return cmd
}

// mapFlags are the files that go with a dump.
type mapFlags struct{ names, labels, agents string }

func (f *mapFlags) add(cmd *cobra.Command) {
	f.addNaming(cmd)
	cmd.Flags().StringVar(&f.agents, "agents", "", "the agent map: a CSV `file` with the columns agent and node")
}

// addNaming adds the flags for the files that say what nodes are, and leaves out the agent map.
func (f *mapFlags) addNaming(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.names, "names", "", "a node name map `file`, as ibnetdiscover takes")
	cmd.Flags().StringVar(&f.labels, "labels", "", "a CSV `file` with the column node, and any of name, host, tier, role, rack, unit and your own")
}

// read reads the dump and the maps. Any whose path is empty is left nil.
func (f *mapFlags) read(dump string) (update topology.Update, err error) {
	if update.Dump, err = textfile.ReadOptional(dump, topology.ReadDump); err != nil {
		return update, err
	}
	if update.Names, err = textfile.ReadOptional(f.names, topology.ReadNameMap); err != nil {
		return update, err
	}
	if update.Labels, err = textfile.ReadOptional(f.labels, topology.ReadLabels); err != nil {
		return update, err
	}
	update.Agents, err = textfile.ReadOptional(f.agents, topology.ReadAgentMap)
	return update, err
}

// warnUnused is for a command that has no dump to apply the files to, because it lacks the flag needed.
func (f *mapFlags) warnUnused(cmd *cobra.Command, needed string) {
	for _, path := range []string{f.names, f.labels, f.agents} {
		if path != "" {
			warn(cmd, path+" is not used without "+needed+`; to store it, give it to "ibscope topology load"`)
		}
	}
}

// updateFlags are for a dump that is to be stored.
type updateFlags struct {
	mapFlags
	routes *routeFlags
	fabric string
	force  bool
}

func addUpdateFlags(cmd *cobra.Command) *updateFlags {
	f := &updateFlags{routes: addRouteFlags(cmd)}
	f.add(cmd)
	addFabricFlag(cmd.Flags(), &f.fabric, schema.DefaultFabric, "the fabric's name")
	cmd.Flags().BoolVar(&f.force, "force", false, "store a dump that lacks over a fifth of the stored links, which stay as missing")
	return f
}

func (f *updateFlags) read(dump string) (topology.Update, error) {
	update, err := f.mapFlags.read(dump)
	update.FabricName, update.Force = f.fabric, f.force
	err = errors.Join(err, f.routes.readInto(&update))
	return update, err
}

// warnOf prints the problems that are not fatal.
func warnOf(cmd *cobra.Command, problems []topology.Problem) {
	for _, problem := range problems {
		if !problem.Fatal {
			warn(cmd, problem.Error())
		}
	}
}

func messagesOf(problems []topology.Problem) []string {
	messages := make([]string, len(problems))
	for i, problem := range problems {
		messages[i] = problem.Error()
	}
	return messages
}
