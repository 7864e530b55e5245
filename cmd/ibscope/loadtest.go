package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/loadtest/load"
	"github.com/ibscope/ibscope/sink/store"
)

func newLoadtestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "loadtest",
		Short: "See whether an installation holds a rate of samples",
		Long: `Send the sFlow of a made-up fabric at a steady rate, and compare what is stored with the truth. It exits
with 1 if anything is lost or the lag grows. The receiver must put the agents, which are in 198.18.0.0/15,
on the same --fabric, which must be new. That fabric and its rows stay, muted, so prefer a database and a
topic of their own.`,
		Example: `  ibscope ingest --kafka kafka1:9092 --fabric-network loadtest=198.18.0.0/15
  ibscope loadtest --clickhouse db1:9000 --collector collector1:6343 --ports 100000`,
		Args: takes(0, 0),
	}
	var config load.Config
	var fabric string
	flags := cmd.Flags()
	flags.IntVar(&config.Ports, "ports", 100_000, "how many switch ports to simulate, rounded up to whole pods of 2,940")
	flags.DurationVar(&config.Every, "poll-every", time.Second, "how often each sends its counters")
	flags.DurationVar(&config.Duration, "duration", time.Minute, "how long to hold that rate")
	collector := flags.String("collector", "127.0.0.1:6343", "where to send sFlow, as `host:port`")
	addFabricFlag(flags, &fabric, "loadtest", "the name to store the made-up fabric under")
	asJSON, where := addJSONFlag(flags), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		made, err := load.New(config)
		if err != nil {
			return err
		}
		return where.with(cmd, func(s servers) error {
			inUse, err := s.store.Fabrics(cmd.Context())
			if err != nil {
				return err
			}
			if slices.Contains(inUse, fabric) {
				return fmt.Errorf("fabric %s is in use; give this run, and its receiver, another --fabric", fabric)
			}
			// Its ports fall silent after the run, which must wake nobody.
			if err := s.store.SetMutes(cmd.Context(), []store.Mute{{Fabric: fabric, Until: time.Now().AddDate(50, 0, 0), Reason: "a load test"}}); err != nil {
				return err
			}
			if err := made.Prepare(cmd.Context(), s.store, fabric); err != nil {
				return err
			}
			cmd.PrintErrf("Sending %.0f samples a second for %s\n", made.Rate(), made.Duration)
			result, err := made.Run(cmd.Context(), *collector, s.store, fabric)
			if err == nil {
				err = made.Judge(cmd.Context(), s.store, &result)
			}
			if err != nil {
				return err
			}
			return answerCheck(cmd, *asJSON, result, result.Held)
		})
	}
	return cmd
}
