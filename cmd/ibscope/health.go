package main

import (
	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/answers/health"
)

func newHealthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Show which links are unhealthy and why, worst first",
		Long: `Show which links are unhealthy and why, worst first. It exits as a monitoring check does: with 0 if all
is well, 1 for a warning, 2 for something critical, and 3 if health is unknown or it cannot ask.`,
		Example: `  ibscope health --data ./data
  ibscope health mute leaf07 --until 4h --reason "replacing the switch" --data ./data`,
		Args: takes(0, 0),
	}
	var fabric string
	addFabricFlag(cmd.Flags(), &fabric, "", "only this fabric")
	limit, muted := cmd.Flags().UintP("limit", "n", 50, "how many to show"), cmd.Flags().Bool("muted", false, "show muted findings too")
	asJSON, where := addJSONFlag(cmd.Flags()), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return where.with(cmd, func(s servers) error {
			report, err := health.Examine(cmd.Context(), s.store, fabric)
			if err != nil {
				return err
			}
			report.Limit, report.ShowMuted = int(min(*limit, 1<<30)), *muted
			if err := answer(cmd, *asJSON, report); err != nil || report.ExitStatus() == health.StatusOK {
				return err
			}
			return exitStatus(report.ExitStatus())
		})
	}
	cmd.AddCommand(newMuteCommand(), newUnmuteCommand(), newMutesCommand(), newThresholdsCommand())
	return cmd
}

func newThresholdsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "thresholds [NAME=VALUE...]",
		Short: "Show or change the thresholds of findings",
		Long:  "Show or change the thresholds of findings. They are stored, so the views and every report use the same ones.",
		Example: `  ibscope health thresholds --data ./data
  ibscope health thresholds --data ./data PortXmitDiscards=1000 congested_share=default`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON, where := addJSONFlag(cmd.Flags()), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return where.with(cmd, func(s servers) error {
			thresholds, err := health.SetThresholds(cmd.Context(), s.store, args)
			if err != nil {
				return err
			}
			return answer(cmd, *asJSON, thresholds)
		})
	}
	return cmd
}
