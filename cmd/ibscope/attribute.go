package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	attributionloop "github.com/ibscope/ibscope/internal/loops/attribution"
)

func addAttributeFlags(cmd *cobra.Command) *attributionloop.Config {
	c := attributionloop.DefaultConfig()
	cmd.Flags().IntVar(&c.MaxUsers, "max-users", c.MaxUsers, "the most rows of link_users for a link direction in a minute")
	return &c
}

func newAttributeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attribute",
		Short: "Work out who uses each link, every minute",
		Long: `Work out who uses each link, every minute, and fill link_users. A minute is worked out again when its
counters, packet samples, jobs, connections or snapshot change, and an estimate is refined once the minutes
after it are known. Two at once do no harm.`,
		Example: `  ibscope attribute --clickhouse db1:9000
  ibscope attribute --data ./data --once --back 14d`,
		Args: takes(0, 0),
	}
	config, once := addAttributeFlags(cmd), cmd.Flags().Bool("once", false, "bring the minutes up to date, and stop")
	back := cmd.Flags().String("back", "3d", "how far back to look for minutes that are out of date, as a `duration`")
	addFabricFlag(cmd.Flags(), &config.Fabric, "", "only this fabric")
	logging, where := addServiceFlags(cmd, "127.0.0.1:9347"), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Back, err = timerange.ParseDuration(*back); err != nil {
			return fmt.Errorf("--back %q is no duration, such as 6h or 14d", *back)
		}
		// A large fabric's fit takes some hundred megabytes, which the default would double.
		collectGarbageSooner()
		return logging.withProcess(cmd, where, func(p *process) error {
			if !*once {
				if err := p.addAttributor(*config); err != nil {
					return err
				}
				return p.serve(cmd.Context())
			}
			count, err := p.attributeRange(cmd.Context(), *config, timerange.Range{From: time.Now().Add(-config.Back), Until: time.Now()}, cmd.ErrOrStderr())
			if err == nil {
				say(cmd, "Attributed "+terminal.Count(count, "minute")+".")
			}
			return err
		})
	}
	return cmd
}

func (p *process) addAttributor(config attributionloop.Config) error {
	attributor, err := attributionloop.New(config, p.store, p.log, p.registry)
	if err == nil {
		p.stages = append(p.stages, attributor.Run)
	}
	return err
}

// attributeRange returns how many minutes were out of date.
func (p *process) attributeRange(ctx context.Context, config attributionloop.Config, span timerange.Range, messages io.Writer) (int, error) {
	attributor, err := attributionloop.New(config, p.store, p.log, nil)
	if err != nil {
		return 0, err
	}
	stale, err := attributor.Stale(ctx, span.From, span.Until)
	if len(stale) > 0 {
		err = attributor.AttributeAll(ctx, stale, messages)
	}
	if err != nil {
		return len(stale), err
	}
	return len(stale), attributor.SumHours(ctx, span.From, time.Now(), func() bool { return true })
}
