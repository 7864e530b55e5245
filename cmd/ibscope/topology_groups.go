package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/schema"
)

func newTopologyGroupsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "groups FILE",
		Short:   "Store the multicast groups, to find ports whose MTU is too small to join",
		Example: "  saquery -g | ibscope topology groups --data ./data -",
		Args:    takesNonEmpty(1, 1),
	}
	var fabric string
	addFabricFlag(cmd.Flags(), &fabric, schema.DefaultFabric, "the fabric's name")
	where := addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		groups, err := textfile.ReadOptional(args[0], topology.ReadMulticastGroups)
		if err != nil {
			return err
		}
		return where.with(cmd, func(s servers) error {
			if _, err := s.snapshotAt(cmd.Context(), fabric, time.Now()); err != nil {
				return err
			}
			if err := s.store.SetMulticastGroups(cmd.Context(), fabric, groups); err != nil {
				return err
			}
			say(cmd, fmt.Sprintf("Stored %s of fabric %s.", terminal.Count(len(groups), "multicast group"), fabric))
			return nil
		})
	}
	return cmd
}
