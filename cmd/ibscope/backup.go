package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/embedded"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup --data FOLDER FILE",
		Short: "Copy a data folder into one file, also while it is in use",
		Long: "Copy a data folder, as it is at one moment, into a new file. Other commands may go on running.\n" +
			"The file holds the folder's passwords, so only its owner can read it.",
		Example: "  ibscope backup --data /var/lib/ibscope /backups/ibscope-monday.tar.zst",
		Args:    takes(1, 1),
	}
	where := addServerFlags(cmd, existingFolder)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return where.with(cmd, func(s servers) error {
			size, err := s.stack.Backup(cmd.Context(), args[0])
			if err == nil {
				say(cmd, fmt.Sprintf("Backed up %s to %s (%s).", where.data, args[0], humanize.IBytes(uint64(size))))
			}
			return err
		})
	}
	return cmd
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restore --data FOLDER FILE",
		Short:   "Make a data folder from a backup",
		Long:    "Make a data folder from a backup. The folder must hold no data of ibscope's, since a restore replaces nothing.",
		Example: "  ibscope restore --data /var/lib/ibscope /backups/ibscope-monday.tar.zst",
		Args:    takes(1, 1),
	}
	data := cmd.Flags().String("data", "", "the `folder` to make")
	_ = cmd.MarkFlagDirname("data")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *data == "" {
			return errors.New("give --data, the folder to make")
		}
		if err := embedded.Restore(cmd.Context(), *data, args[0]); err != nil {
			return err
		}
		say(cmd, fmt.Sprintf(`Restored %s to %s. "ibscope up" stores what was on its way when the backup was made.`, args[0], *data))
		return nil
	}
	return cmd
}
