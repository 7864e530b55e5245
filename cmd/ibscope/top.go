package main

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/top"
	"github.com/ibscope/ibscope/internal/base/timerange"
)

func newTopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Show the busiest links or segments",
		Long: `Show the busiest links or segments, one direction to a line, by their utilization over a time range.
A range of up to six hours is widened to whole minutes, and a longer one to whole hours.`,
		Example: `  ibscope top --data ./data
  ibscope top --data ./data --segments --since 24h
  ibscope top --clickhouse db1:9000 --name leaf07 --since "2026-03-02 14:00" --until "2026-03-02 15:00"`,
		Args: takes(0, 0),
	}
	var query top.Query
	kinds, flags := []string{string(topology.SwitchLink), string(topology.HostLink), string(topology.OtherLink)}, cmd.Flags()
	since := flags.String("since", "10m", "the range's start: a `time` in UTC, or a duration before --until")
	until := flags.String("until", "now", "the range's end: a `time` in UTC, or a duration ago")
	flags.BoolVar(&query.Segments, "segments", false, "take all the links from one switch to another together")
	flags.IntVarP(&query.Limit, "limit", "n", 20, "how many to show")
	flags.StringVar(&query.Kind, "kind", "", "only links of this `kind`: switch, host or other")
	flags.StringVar(&query.Name, "name", "", "only those with this `text` in the name of an end, or with this GUID")
	addFabricFlag(flags, &query.Fabric, "", "only this fabric")
	completeWith(cmd, "kind", kinds...)
	asJSON, where := addJSONFlag(flags), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch {
		case query.Limit < 1:
			return errors.New("--limit must be at least 1")
		case query.Kind != "" && !slices.Contains(kinds, query.Kind):
			return errors.New("--kind must be switch, host or other")
		case query.Segments && query.Kind != "" && query.Kind != string(topology.SwitchLink):
			return errors.New("segments are between switches, so they have no other --kind")
		}
		if query.Range, err = timerange.ParseRange(*since, *until, time.Now()); err != nil {
			return err
		}
		return where.with(cmd, func(s servers) error {
			ranking, err := query.Run(cmd.Context(), s.store)
			if err != nil {
				return err
			}
			return answer(cmd, *asJSON, ranking)
		})
	}
	return cmd
}
