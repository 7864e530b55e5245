package main

import (
	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

type checkResult struct {
	topology.Counts
	Warnings []string `json:"warnings"`
	// Loadable is false if "topology load" would refuse the files whatever is stored.
	Loadable bool `json:"loadable"`
}

func newTopologyCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check DUMP",
		Short: "Count what a dump holds, and warn of what is wrong with it",
		Long:  `Count what a dump holds, and warn of what is wrong with it. It needs no server. A DUMP of "-" is standard input.`,
		Example: `  ibscope topology check fabric.txt
  ibnetdiscover | ibscope topology check --agents agents.csv --json -`,
		Args: takesNonEmpty(1, 1),
	}
	var maps mapFlags
	maps.add(cmd)
	asJSON := addJSONFlag(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, err := maps.read(args[0])
		if err != nil {
			return err
		}
		fabric, problems := given.Build(nil)
		if given.Labels != nil {
			problems = append(problems, given.Labels.Check(fabric)...)
		}
		if given.Agents != nil {
			problems = append(problems, given.Agents.Check(fabric)...)
		}
		result := checkResult{Counts: fabric.Count(), Warnings: messagesOf(problems), Loadable: topology.Refusal(problems) == nil}
		if *asJSON {
			return writeJSON(cmd.OutOrStdout(), result)
		}
		for _, message := range result.Warnings {
			warn(cmd, message)
		}
		say(cmd, describe.Counts(result.Counts))
		if given.Agents != nil {
			say(cmd, "The agent map has "+terminal.Count(len(given.Agents.Rules), "row")+".")
		}
		if given.Labels != nil {
			say(cmd, "The labels cover "+terminal.Count(len(fabric.NodeLabels), "node")+".")
		}
		if !result.Loadable {
			say(cmd, `"ibscope topology load" would refuse this.`)
		}
		return nil
	}
	return cmd
}
