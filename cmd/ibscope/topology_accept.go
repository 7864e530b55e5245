package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func newTopologyAcceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept [NODE[:PORT]]",
		Short: "Accept that missing links are gone, and that moved and slower ones stay so",
		Long: `Accept that missing links are gone for good, that moved cables belong where they are, and that degraded
links are meant to run at their present rate. One that falls lower is a finding again. NODE is a name,
a host or a GUID; without it, this is for the whole fabric.`,
		Example: `  ibscope topology accept --data ./data leaf07:23
  ibscope topology accept --data ./data`,
		Args: takesNonEmpty(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	var fabric string
	addFabricFlag(cmd.Flags(), &fabric, schema.DefaultFabric, "the fabric's name")
	asJSON, where := addJSONFlag(cmd.Flags()), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return where.with(cmd, func(s servers) error {
			slowBps, err := health.SlowLinks(cmd.Context(), s.store, fabric)
			isDenied := store.IsAccessDenied(err)
			if err != nil && !isDenied {
				return err
			}
			now := time.Now()
			proposal, err := s.store.ReviseTopology(cmd.Context(), fabric, now, func(stored *topology.Snapshot) (proposal topology.Proposal, err error) {
				if stored == nil {
					return proposal, errNoSnapshot(fabric)
				}
				var place topology.Place
				if len(args) > 0 {
					if place, err = stored.Fabric.FindPlace(args[0]); err != nil {
						return proposal, err
					}
				}
				chosen := func(link topology.Link) bool {
					return len(args) == 0 || place.Has(link.A.Port) || place.Has(link.B.Port)
				}
				switch {
				case !isDenied:
					return stored.AcceptRates(chosen, slowBps, now), nil
				case place.Port != 0:
					return stored.AcceptRates(chosen, func(link topology.Link) uint64 { return link.Rate.CapacityBps() }, now), nil
				default:
					return stored.Accept(chosen, now), nil
				}
			})
			if err != nil {
				return err
			}
			if isDenied {
				proposal.Warnings = append(proposal.Warnings, topology.Problem{File: "link_health", Message: fmt.Sprintf(
					"this user may not read it, so rates are the snapshot's, and a degraded link may be passed over unless its port is named; "+
						"to change that, GRANT SELECT ON %s.* to the user", s.store.Database())})
			}
			return reportProposal(cmd, fabric, proposal, *asJSON)
		})
	}
	return cmd
}
