package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/answers/show"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	longestNote = 1000
	// oldestRepair catches a mistyped year or month.
	oldestRepair = 30 * 24 * time.Hour
)

func newRepairedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repaired NODE[:PORT] | SERIAL --note TEXT",
		Short: "Record that a cable was repaired, so that its earlier errors no longer count",
		Long: `Record that a cable was repaired. Its errors are counted anew from then on, so the finding ends and a
new fault still shows. Name either end. A host or an adapter with one cable needs no port.
An adapter's port GUID, its lid:NUMBER and the serial number of a cable that is plugged in work too.`,
		Example: `  ibscope health repaired --data ./data leaf07:23 --note "replaced the cable"
  ibscope health repaired --data ./data cn0122 --note "cleaned both ends" --at 20m`,
		Args: takesNonEmpty(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	var fabric string
	addFabricFlag(cmd.Flags(), &fabric, "", "the fabric's name, if there are several")
	note := cmd.Flags().String("note", "", "what was done, as `text` for the link's history")
	at := cmd.Flags().String("at", "now", "when the work was finished: a `time` in UTC, or a duration ago")
	where := addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		repair, err := newRepair(*note, *at, time.Now())
		if err != nil {
			return err
		}
		return where.with(cmd, func(s servers) error { return recordRepair(cmd, s, fabric, args[0], repair) })
	}
	return cmd
}

func newRepair(note, at string, now time.Time) (repair store.Repair, err error) {
	repair = store.Repair{Note: strings.TrimSpace(note), Author: loginName()}
	switch repair.Time, err = timerange.ParseMoment(at, now); {
	case err != nil:
	case repair.Note == "":
		err = errors.New("a repair needs --note, which says what was done")
	case len(repair.Note) > longestNote:
		err = fmt.Errorf("--note is longer than %d bytes", longestNote)
	case repair.Time.After(now) || now.Sub(repair.Time) > oldestRepair:
		// A repair in the future would hide the errors until then.
		err = fmt.Errorf("--at %s is not within the last %s; a time with no zone is UTC", at, terminal.Age(oldestRepair))
	}
	return repair, err
}

// loginName prefers the person who ran sudo to the service's account.
func loginName() string {
	var name string
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return cmp.Or(os.Getenv("SUDO_USER"), name, os.Getenv("USER"), "uid "+strconv.Itoa(os.Getuid()))
}

func recordRepair(cmd *cobra.Command, s servers, fabric, place string, repair store.Repair) error {
	snapshot, err := s.snapshotAt(cmd.Context(), fabric, time.Now())
	if err != nil {
		return err
	}
	links, err := show.FindCable(cmd.Context(), s.store, snapshot, place)
	if err != nil {
		return err
	}
	repair.Fabric = snapshot.FabricName
	var repairs []store.Repair
	for _, link := range links {
		repair.Port, repair.Name = link.A.Port, snapshot.Fabric.Node(link.A.Node).Name
		repair.Peer, repair.PeerName = link.B.Port, snapshot.Fabric.Node(link.B.Node).Name
		repairs = append(repairs, repair)
	}
	if err := s.store.StoreRepairs(cmd.Context(), repairs); err != nil {
		return err
	}
	var page terminal.Page
	for _, r := range repairs {
		page.Line("Recorded the repair of %s - %s.", describe.Port(r.Name, r.Port.Node.String(), r.Port.Number), describe.Port(r.PeerName, r.Peer.Node.String(), r.Peer.Number))
	}
	page.Line("Its errors count from %s UTC on. A link that is down or slow stays a finding until it is seen to be well.", repair.Time.UTC().Format(time.DateTime))
	return page.Flush(cmd.OutOrStdout())
}
