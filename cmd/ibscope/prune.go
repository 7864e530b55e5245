package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/sink/store"
)

func newPruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune --data FOLDER",
		Short: "Delete old rows at once, also on a full disk",
		Long: "Delete old days of raw rows or minutes from a data folder at once. It works on a full disk, and while other commands run.\n" +
			"Hours stay: any that are not stored yet are first added up from their minutes.\n" +
			`It leaves the retention as it is: "ibscope migrate" changes that.`,
		Example: "  ibscope prune --data /var/lib/ibscope --keep-raw 3d",
		Args:    takes(0, 0),
	}
	var keep store.Retention
	cmd.Flags().Var((*days)(&keep.RawDays), "keep-raw", "delete raw rows that are older than this")
	cmd.Flags().Var((*days)(&keep.MinuteDays), "keep-minutes", "delete minutes that are older than this")
	where := addServerFlags(cmd, existingFolder)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if keep == (store.Retention{}) {
			return errors.New("give --keep-raw or --keep-minutes, to say what stays")
		}
		return where.with(cmd, func(s servers) error {
			dropped, err := s.store.DropOldDays(cmd.Context(), keep)
			for _, day := range dropped {
				say(cmd, fmt.Sprintf("Deleted day %s of %s (%s).", day.Partition, day.Table, humanize.IBytes(day.Bytes)))
			}
			if err == nil && len(dropped) == 0 {
				say(cmd, "No rows are that old, so nothing was deleted.")
			}
			return err
		})
	}
	return cmd
}
