package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// muteCommand sets a mute, or ends one.
type muteCommand struct {
	*cobra.Command
	mute  store.Mute
	racks []string
	where *serverFlags
}

func newMuteBase(cmd *cobra.Command) *muteCommand {
	c := &muteCommand{Command: cmd, where: addServerFlags(cmd, asksDatabase)}
	cmd.Args, cmd.ValidArgsFunction = takesNonEmpty(0, 1), cobra.NoFileCompletions
	addFabricFlag(cmd.Flags(), &c.mute.Fabric, "", "the fabric's name, if there are several")
	cmd.Flags().StringVar(&c.mute.Finding, "finding", "", "only this `kind` of finding, such as degraded")
	cmd.Flags().StringArrayVar(&c.racks, "rack", nil, "every node that the labels put in this `rack`; may be repeated")
	completeWith(cmd, "finding", health.Kinds()...)
	return c
}

func newMuteCommand() *cobra.Command {
	c := newMuteBase(&cobra.Command{
		Use:   "mute [NODE[:PORT]] --until TIME --reason TEXT",
		Short: "Keep findings out of reports and alerts for a while",
		Long: `Keep the findings at a node's links out of reports and alerts for a while. NODE is a name, a host or a
GUID, a Slurm host list, or a pattern with * and ?. Without it and without --rack, this is for the whole fabric.`,
		Example: `  ibscope health mute --data ./data leaf07:23 --until 4h --reason "new cable ordered"
  ibscope health mute --data ./data 'cn[001-016],cn020' --until 2h --reason "firmware update"
  ibscope health mute --data ./data --rack A3 --until 8h --reason "power work"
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
		Use: "unmute [NODE[:PORT]]", Short: "End a mute early",
		Example: `  ibscope health unmute --data ./data leaf07:23
  ibscope health unmute --data ./data 'leaf0*'`,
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
		targets, err := c.findTargets(snapshot.Fabric, args)
		if err != nil {
			return err
		}
		if unmatched := targets.Unmatched; len(unmatched) > 0 {
			warn(c.Command, "left out, since the fabric has no such node, host or port, or has several: "+describe.SomeOf(unmatched))
		}
		mutes := slices.Repeat([]store.Mute{c.mute}, max(1, len(targets.Ports)))
		for i, port := range targets.Ports {
			mutes[i].GUID, mutes[i].Port, mutes[i].Name = port.Node.String(), port.Number, snapshot.Fabric.Node(port.Node).Name
		}
		if c.mute.Until.Before(time.Now()) {
			if err := c.warnIfNoneIsSet(s, mutes); err != nil {
				return err
			}
		}
		if err := s.store.SetMutes(c.Context(), mutes); err != nil {
			return err
		}
		return listMutes(c.Command, s, false)
	})
}

func (c *muteCommand) warnIfNoneIsSet(s servers, ending []store.Mute) error {
	inForce, err := health.ListMutes(c.Context(), s.store)
	if err == nil && !inForce.HasAnyOf(ending) {
		warn(c.Command, "no mute was ended; give the node, the port and the --finding that it was set with")
	}
	return err
}

// findTargets returns none for the whole fabric. An empty --rack, as from a variable that is not set, never means that.
func (c *muteCommand) findTargets(fabric *topology.Fabric, args []string) (health.Targets, error) {
	switch byRack := c.Flags().Changed("rack"); {
	case byRack && len(args) > 0:
		return health.Targets{}, errors.New("give nodes or --rack, but not both")
	case byRack:
		return health.FindRacks(fabric, c.racks...)
	case len(args) > 0:
		return health.FindTargets(fabric, args[0])
	}
	return health.Targets{}, nil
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
