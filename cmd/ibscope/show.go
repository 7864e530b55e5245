package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/answers/show"
)

func newShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show NODE[:PORT] | SERIAL",
		Short: "Show all that is known of a port, a switch, a host or a cable",
		Long: `Show all that is known of a port, a switch, a host or a cable: where it is, its far end, rate, load, errors and
jobs, its findings and repairs, and commands to query it. NODE is a name, a host or a GUID. A port's GUID,
lid:NUMBER and a cable's serial number work too.`,
		Example: `  ibscope show --data ./data leaf07:23
  ibscope show --data ./data cn0122
  ibscope show --data ./data MT2204VS01234`,
		Args: takesNonEmpty(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	var fabric string
	addFabricFlag(cmd.Flags(), &fabric, "", "the fabric, if there are several")
	limit := cmd.Flags().Uint16P("limit", "n", 10, "how many findings, jobs and repairs to show")
	asJSON, where := addJSONFlag(cmd.Flags()), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return where.with(cmd, func(s servers) error {
			snapshot, err := s.snapshotAt(cmd.Context(), fabric, time.Now())
			if err != nil {
				return err
			}
			found, err := show.Ask(cmd.Context(), s.store, snapshot, args[0], time.Now())
			if err != nil {
				return err
			}
			found.Limit = int(*limit)
			return answer(cmd, *asJSON, found)
		})
	}
	return cmd
}
