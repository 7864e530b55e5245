package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/timerange"
)

// changesShown keeps the output of a load to a screen.
const changesShown = 20

type loadResult struct {
	topology.Counts
	// Snapshot is the new snapshot's id, or null if the dump said nothing new.
	Snapshot *uint32           `json:"snapshot"`
	Changes  []topology.Change `json:"changes"`
	Warnings []string          `json:"warnings"`
}

func newTopologyLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load DUMP",
		Short: "Store a dump as the fabric's topology from now on",
		Long: `Store a dump as the fabric's topology from now on. Rows that are already stored keep their links.
The agent map, the name map and the labels are kept from the snapshot before, unless new ones are given.
A dump that is cut off or contradicts itself is refused, and one that says nothing new stores nothing.`,
		Example: `  ibscope topology load --data ./data --agents agents.csv fabric.txt
  ibnetdiscover | ibscope topology load --clickhouse db1:9000 --fabric storage -`,
		Args: takesNonEmpty(1, 1),
	}
	given, asJSON := addUpdateFlags(cmd), addJSONFlag(cmd.Flags())
	at := cmd.Flags().String("at", "now", "the `time` from which the dump holds, in UTC or as a duration ago")
	ifNewer := cmd.Flags().Bool("if-newer", false, "pass over each file that is older than the stored snapshot, for a load that runs again and again")
	where := addServerFlags(cmd, asksDatabase|createsData)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		update, err := given.read(args[0])
		if err != nil {
			return err
		}
		return where.with(cmd, func(s servers) error {
			if update.ValidFrom, err = timerange.ParseMoment(*at, time.Now()); err != nil {
				return err
			}
			if time.Until(update.ValidFrom) > 0 {
				return fmt.Errorf("--at %s is in the future; a time with no zone is UTC", *at)
			}
			if !*ifNewer {
				return loadTopology(cmd, s, update, *asJSON)
			}
			proposal, err := s.store.ReviseTopology(cmd.Context(), update.FabricName, update.ValidFrom, func(stored *topology.Snapshot) (topology.Proposal, error) {
				return given.proposeIfNewer(args[0], update, stored)
			})
			if err != nil {
				return err
			}
			return reportProposal(cmd, update.FabricName, proposal, *asJSON)
		})
	}
	return cmd
}

func loadTopology(cmd *cobra.Command, s servers, update topology.Update, asJSON bool) error {
	proposal, err := s.store.LoadTopology(cmd.Context(), update)
	if err != nil {
		return err
	}
	return reportProposal(cmd, update.FabricName, proposal, asJSON)
}

func reportProposal(cmd *cobra.Command, fabric string, proposal topology.Proposal, asJSON bool) error {
	result := loadResult{Counts: proposal.Counts, Changes: append([]topology.Change{}, proposal.Changes...), Warnings: messagesOf(proposal.Warnings)}
	if proposal.Snapshot != nil {
		result.Snapshot = &proposal.Snapshot.ID
	}
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), result)
	}
	for _, message := range result.Warnings {
		warn(cmd, message)
	}
	if result.Snapshot == nil {
		say(cmd, fmt.Sprintf("Fabric %s is unchanged, so no snapshot was stored.", fabric))
		return nil
	}
	say(cmd, fmt.Sprintf("Stored snapshot %d of fabric %s: %s.", *result.Snapshot, fabric, describe.Counts(result.Counts)))
	if len(result.Changes) == 0 {
		return nil
	}
	err := describe.WriteChanges(cmd.OutOrStdout(), result.Changes[:min(len(result.Changes), changesShown)])
	if more := len(result.Changes) - changesShown; more > 0 {
		say(cmd, fmt.Sprintf("The view topology_changes has %d more.", more))
	}
	return err
}
