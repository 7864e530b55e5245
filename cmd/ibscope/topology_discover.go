package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/textfile"
	"github.com/ibscope/ibscope/internal/discovery"
)

func newTopologyDiscoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "discover",
		Short: "Walk the fabric, and print a dump as ibnetdiscover does",
		Long: `Walk the fabric by directed route from a local port, and print a dump in ibnetdiscover's default form.
It only reads, and it needs no subnet manager and no server. What does not answer gets a warning.`,
		Example: `  sudo ibscope topology discover > fabric.txt
  sudo ibscope topology discover --adapter mlx5_1 --save-routes routes.txt > fabric.txt
  sudo ibscope topology discover --guid2mkey /var/cache/opensm/guid2mkey --earlier yesterday.txt > fabric.txt`,
		Args: takes(0, 0),
	}
	local := addPortFlags(cmd)
	routesPath := cmd.Flags().String("save-routes", "", "also read the forwarding tables, and save them in this `file` as dump_fts prints them")
	earlierPath := cmd.Flags().String("earlier", "", "an earlier `dump`, which says whose M_Key to expect at each port, and stands in for what has a link but does not answer")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		earlier, err := readEarlier(*earlierPath)
		if err != nil {
			return err
		}
		if err := local.open(); err != nil {
			return err
		}
		defer local.port.Close()
		keys, err := local.readKeys()
		if err != nil {
			return err
		}
		if chosen := local.port.Local(); local.options.Adapter == "" && len(chosen.Others) > 0 {
			warn(cmd, fmt.Sprintf("going through %s, the first of several active ports; choose another with --adapter", chosen))
		}
		survey, err := local.walker().Walk(cmd.Context(), keys, earlier)
		if err != nil {
			return err
		}
		if err = survey.WriteDump(cmd.OutOrStdout(), time.Now()); err == nil && *routesPath != "" {
			err = saveRoutes(cmd.Context(), survey, *routesPath)
		}
		for _, warning := range survey.Warnings() {
			warn(cmd, warning)
		}
		return err
	}
	return cmd
}

func readEarlier(path string) (*topology.Fabric, error) {
	dump, err := textfile.ReadOptional(path, topology.ReadDump)
	if dump == nil {
		return nil, err
	}
	fabric, problems := dump.Build(nil, nil)
	return fabric, topology.Refusal(problems)
}

// saveRoutes saves the tables that could be read, and fails if those are not all.
func saveRoutes(ctx context.Context, survey *discovery.Survey, path string) error {
	switches := survey.Switches()
	tables, err := survey.ReadTables(ctx, switches)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = errors.Join(survey.WriteTables(file, tables), file.Close()); err == nil && len(tables) < len(switches) {
		err = fmt.Errorf("%s lacks %s", path, terminal.Count(len(switches)-len(tables), "forwarding table"))
	}
	return err
}
