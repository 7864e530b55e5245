package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/loops/findings"
	"github.com/ibscope/ibscope/internal/loops/findings/notices"
)

func addNoticeFlags(flags *pflag.FlagSet, c *notices.Config) {
	const secret = "; other users can see a flag, so prefer the variable, in which blanks separate several"
	flags.StringArrayVar(&c.Alertmanagers, "notify-alertmanager", nil, "the `URL` of an Alertmanager"+secret)
	flags.StringArrayVar(&c.Webhooks, "notify-webhook", nil, "a `URL` to post each notice to, as JSON"+secret)
	flags.StringVar(&c.Command, "notify-command", "", "a `command` that gets each notice as JSON on its standard input; no shell reads it")
	flags.DurationVar(&c.Timeout, "notify-timeout", c.Timeout, "how long a target may take over a notice")
	flags.StringVar(&c.MapURL, "ui-url", "http://"+defaultUIAddress+"/", "the map's `URL` for the links in notices, as their readers reach it")
}

func addFindingsFlags(cmd *cobra.Command) *findings.Config {
	c := findings.DefaultConfig()
	cmd.Flags().DurationVar(&c.Every, "findings-every", c.Every, "how often to look for findings")
	cmd.Flags().DurationVar(&c.Linger, "findings-linger", c.Linger, "how long a figure must stay under its threshold before its finding closes")
	addNoticeFlags(cmd.Flags(), &c.Notices)
	return &c
}

func newFindingsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "findings",
		Short: "Record each finding from opening to closing, and announce it",
		Long: `Record each finding of every fabric from its opening to its closing, for "health --since" and the view
finding_history. Announce openings, worsenings and closings to Alertmanagers, webhooks and a command.
A target that is down gets its notices later. "up" does all this too, and two loops at once do no harm.`,
		Example: `  IBSCOPE_NOTIFY_WEBHOOK=https://chat.example.org/hooks/KEY ibscope findings --clickhouse db1:9000
  ibscope findings --data ./data --notify-alertmanager http://localhost:9093
  ibscope findings test --notify-command /usr/local/bin/page-me`,
		Args: takes(0, 0),
	}
	config := addFindingsFlags(cmd)
	logging, where := addServiceFlags(cmd, "127.0.0.1:9349"), addServerFlags(cmd, asksDatabase)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return logging.withProcess(cmd, where, func(p *process) error {
			if err := p.addFindings(*config); err != nil {
				return err
			}
			return p.serve(cmd.Context())
		})
	}
	cmd.AddCommand(newFindingsTestCommand())
	return cmd
}

func (p *process) addFindings(config findings.Config) error {
	loop, err := findings.New(config, p.store, p.log, p.registry)
	if err == nil {
		p.stages = append(p.stages, loop.Run)
	}
	return err
}

// reachable puts this host's name in the place of an address such as 0.0.0.0, which no browser can open.
func reachable(mapURL string) string {
	address, err := url.Parse(mapURL)
	if err != nil {
		return mapURL
	}
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil && ip.IsUnspecified() {
		name, _ := os.Hostname() // Without one, the link is no worse than before.
		address.Host = net.JoinHostPort(name, address.Port())
	}
	return address.String()
}

func newFindingsTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test",
		Short:   "Send one notice to each target",
		Long:    "Send one notice to each target, and say how that went. It needs no database, and records nothing.",
		Example: "  ibscope findings test --notify-alertmanager http://localhost:9093",
		Args:    takes(0, 0),
	}
	// It takes the loop's flags, so that a command line can be tried by adding one word.
	config := addFindingsFlags(cmd)
	addServiceFlags(cmd, "off")
	addServerFlags(cmd, takesClickHouse)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !strings.HasPrefix(flag.Name, "notify-") && flag.Name != "ui-url"
	})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := config.Notices.Targets()
		if err == nil && len(targets) == 0 {
			err = errors.New("give --notify-alertmanager, --notify-webhook or --notify-command, or their variables")
		}
		notice := notices.AboutLoop(notices.Test, time.Now(), "")
		for _, target := range targets {
			result := "delivered"
			if failure := target.Send(cmd.Context(), notice); failure != nil {
				result, err = "FAILED: "+terminal.Safe(failure.Error()), exitStatus(1)
			}
			say(cmd, fmt.Sprintf("%s: %s", target.Name, result))
		}
		return err
	}
	return cmd
}
