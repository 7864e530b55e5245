package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/base/program"
	topologyloop "github.com/ibscope/ibscope/internal/loops/topology"
	"github.com/ibscope/ibscope/schema"
)

// watchFlags are for sweeping the fabric, by "topology watch" or by "up --poll".
type watchFlags struct {
	mapFlags
	routes   *routeFlags
	discover program.Program
	every    time.Duration
}

func addWatchFlags(cmd *cobra.Command) *watchFlags {
	f, flags := &watchFlags{routes: addRouteFlags(cmd)}, cmd.Flags()
	f.add(cmd)
	flags.StringVar(&f.discover.Line, "discover", "ibnetdiscover", "the `command` that prints the dump, with any arguments")
	flags.DurationVar(&f.every, "discover-every", time.Minute, "how often to run it")
	flags.DurationVar(&f.discover.Timeout, "discover-timeout", 2*time.Minute, "how long it may take")
	return f
}

func (f *watchFlags) watcher(p *process, fabric string, mKey uint64) (topologyloop.Watcher, error) {
	update, err := f.read("")
	if update.FabricName = fabric; err == nil {
		update.Adaptive, err = f.routes.adaptive()
	}
	w := topologyloop.Watcher{Update: update, Discover: f.discover, RoutePaths: f.routes.paths, Every: f.every, Store: p.store, Log: p.log}
	w.MapPaths = topologyloop.MapPaths{Names: f.names, Labels: f.labels, Agents: f.agents}
	if err == nil {
		w.Discover, err = topologyloop.WithMKey(w.Discover, mKey)
	}
	if err != nil {
		return w, err
	}
	return w, w.Check()
}

// addTo has the default command go through the port that the poller uses.
func (f *watchFlags) addTo(p *process, fabric string, polling *pollFlags) error {
	if f.discover.Line == "ibnetdiscover" {
		local := polling.port.Local()
		f.discover.Line += fmt.Sprintf(" -C %s -P %d", local.SubnetAdapter, local.Planes[0])
	}
	w, err := f.watcher(p, fabric, polling.MKey)
	p.stages = append(p.stages, w.Run)
	return err
}

func newTopologyWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Run ibnetdiscover on a schedule, and store each change",
		Long: `Run ibnetdiscover on a schedule, and store a snapshot when the fabric changed. Links that vanished
stay, as missing, until they return or until "topology accept", however many they are. A sweep that
fails, or that is of another subnet, changes nothing, and "ibscope health" reports it.`,
		Example: `  sudo ibscope topology watch --clickhouse db1:9000
  ibscope topology watch --data ./data --discover "ssh ufm1 ibnetdiscover -C mlx5_1" --once`,
		Args: takes(0, 0),
	}
	var fabric string
	addFabricFlag(cmd.Flags(), &fabric, schema.DefaultFabric, "the fabric's name")
	var mKey mKeyFlag
	mKey.add(cmd.Flags())
	once, watching := cmd.Flags().Bool("once", false, "sweep once, and stop"), addWatchFlags(cmd)
	logging, where := addServiceFlags(cmd, "127.0.0.1:9346"), addServerFlags(cmd, asksDatabase|createsData)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		key, err := mKey.number()
		if err != nil {
			return err
		}
		return where.with(cmd, func(s servers) error {
			p, err := logging.newProcess(cmd, s)
			if err != nil {
				return err
			}
			w, err := watching.watcher(p, fabric, key)
			if err != nil {
				return err
			}
			if !*once {
				p.stages = append(p.stages, w.Run)
				return p.serve(cmd.Context())
			}
			proposal, err := w.Sweep(cmd.Context())
			if err != nil {
				return err
			}
			return reportProposal(cmd, fabric, proposal, false)
		})
	}
	return cmd
}
