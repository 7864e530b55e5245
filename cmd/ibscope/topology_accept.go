package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

func newTopologyAcceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept [NODE[:PORT]]",
		Short: "Accept that missing links are gone, and that slower ones stay so",
		Long: `Accept that missing links are gone for good, and that links which run slower than they once did are
meant to. NODE is a name, a host or a GUID; without it, this is for the whole fabric.`,
		Example: `  ibscope topology accept --data ./data leaf07:23
  ibscope topology accept --data ./data`,
		Args: namesFiles(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	var fabric string
	addFabricFlag(cmd.Flags(), &fabric, schema.DefaultFabric, "the fabric's name")
	asJSON, where := addJSONFlag(cmd.Flags()), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return where.with(cmd, func(s servers) error {
			now := time.Now()
			proposal, err := s.store.ReviseTopology(cmd.Context(), fabric, now, func(stored *topology.Snapshot) (topology.Proposal, error) {
				if stored == nil {
					return topology.Proposal{}, errNoSnapshot(fabric)
				}
				if len(args) == 0 {
					return stored.Accept(func(topology.Link) bool { return true }, now), nil
				}
				place, err := stored.Fabric.FindPlace(args[0])
				return stored.Accept(func(link topology.Link) bool { return place.Has(link.A.Port) || place.Has(link.B.Port) }, now), err
			})
			if err != nil {
				return err
			}
			return reportProposal(cmd, fabric, proposal, *asJSON)
		})
	}
	return cmd
}
