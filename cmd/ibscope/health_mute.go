package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// muteCommand sets a mute, or ends one.
type muteCommand struct {
	*cobra.Command
	mute  store.Mute
	where *serverFlags
}

func newMuteBase(cmd *cobra.Command) *muteCommand {
	c := &muteCommand{Command: cmd, where: addServerFlags(cmd, asksDatabase)}
	cmd.Args, cmd.ValidArgsFunction = namesFiles(0, 1), cobra.NoFileCompletions
	addFabricFlag(cmd.Flags(), &c.mute.Fabric, "", "the fabric's name, if there are several")
	cmd.Flags().StringVar(&c.mute.Finding, "finding", "", "only this `kind` of finding, such as degraded")
	completeWith(cmd, "finding", health.Kinds()...)
	return c
}

func newMuteCommand() *cobra.Command {
	c := newMuteBase(&cobra.Command{
		Use:   "mute [NODE[:PORT]] --until TIME --reason TEXT",
		Short: "Keep findings out of reports and alerts for a while",
		Long: `Keep the findings at a node's links out of reports and alerts for a while. NODE is a name, a host or a
GUID; without it, this is for the whole fabric.`,
		Example: `  ibscope health mute --data ./data leaf07:23 --until 4h --reason "new cable ordered"
  ibscope health mute --data ./data --finding unwatched --until 2027-01-01 --reason "hosts have no agent"`,
	})
	until := c.Flags().String("until", "", "when the mute ends: a `time` in UTC, or a duration from now")
	c.Flags().StringVar(&c.mute.Reason, "reason", "", "why, as `text` for whoever finds the mute")
	c.RunE = func(_ *cobra.Command, args []string) (err error) {
		if *until == "" || strings.TrimSpace(c.mute.Reason) == "" {
			return errors.New("a mute needs --until and --reason")
		}
		if ahead, err := timerange.ParseDuration(*until); err == nil {
			c.mute.Until = time.Now().Add(ahead)
		} else if c.mute.Until, err = timerange.ParseMoment(*until, time.Now()); err != nil {
			return err
		}
		if ahead := time.Until(c.mute.Until); ahead < time.Second || ahead > 10*366*24*time.Hour {
			return fmt.Errorf("--until %s is not within the next ten years; a time with no zone is UTC", *until)
		}
		return c.run(args)
	}
	return c.Command
}

func newUnmuteCommand() *cobra.Command {
	c := newMuteBase(&cobra.Command{
		Use: "unmute [NODE[:PORT]]", Short: "End a mute early", Example: "  ibscope health unmute --data ./data leaf07:23",
	})
	c.RunE = func(_ *cobra.Command, args []string) error {
		c.mute.Until = time.Unix(0, 0)
		return c.run(args)
	}
	return c.Command
}

func (c *muteCommand) run(args []string) error {
	if c.mute.Finding != "" && !slices.Contains(health.Kinds(), c.mute.Finding) {
		return fmt.Errorf("--finding %q: use one of %s", c.mute.Finding, strings.Join(health.Kinds(), ", "))
	}
	return c.where.with(c.Command, func(s servers) error {
		snapshot, err := s.snapshotAt(c.Context(), c.mute.Fabric, time.Now())
		if err != nil {
			return err
		}
		c.mute.Fabric = snapshot.FabricName
		mutes := []store.Mute{c.mute}
		if len(args) > 0 {
			place, err := snapshot.Fabric.FindPlace(args[0])
			if err != nil {
				return err
			}
			mutes = slices.Repeat(mutes, len(place.Nodes))
			for i, node := range place.Nodes {
				mutes[i].GUID, mutes[i].Port, mutes[i].Name = node.String(), place.Port, snapshot.Fabric.Node(node).Name
			}
		}
		if err := s.store.SetMutes(c.Context(), mutes); err != nil {
			return err
		}
		return listMutes(c.Command, s, false)
	})
}

func listMutes(cmd *cobra.Command, s servers, asJSON bool) error {
	mutes, err := health.ListMutes(cmd.Context(), s.store)
	if err != nil {
		return err
	}
	return answer(cmd, asJSON, mutes)
}

func newMutesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "mutes", Short: "List the mutes that are in force", Example: "  ibscope health mutes --data ./data", Args: takes(0, 0)}
	asJSON, where := addJSONFlag(cmd.Flags()), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return where.with(cmd, func(s servers) error { return listMutes(cmd, s, *asJSON) })
	}
	return cmd
}
