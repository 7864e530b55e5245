package main

import (
	"errors"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/mad"
	"github.com/ibscope/ibscope/internal/base/program"
	topologyloop "github.com/ibscope/ibscope/internal/loops/topology"
	"github.com/ibscope/ibscope/schema"
)

// watchFlags are for sweeping the fabric, by "topology watch" or by "up --poll".
type watchFlags struct {
	mapFlags
	routes                   *routeFlags
	discover                 program.Program
	every, readRoutesEvery   time.Duration
	readRoutes, watchManager bool
	flags                    *pflag.FlagSet
}

func addWatchFlags(cmd *cobra.Command) *watchFlags {
	flags := cmd.Flags()
	f := &watchFlags{routes: addRouteFlags(cmd), flags: flags}
	f.add(cmd)
	flags.StringVar(&f.discover.Line, "discover", "ibnetdiscover", "the `command` that prints the dump, with any arguments, or builtin, which is the default without ibnetdiscover")
	flags.DurationVar(&f.every, "discover-every", time.Minute, "how often to run it")
	flags.DurationVar(&f.discover.Timeout, "discover-timeout", 2*time.Minute, "how long it may take")
	flags.BoolVar(&f.readRoutes, "read-routes", false, "read the switches' forwarding tables, and again when they may have changed; it takes the builtin discovery")
	flags.DurationVar(&f.readRoutesEvery, "read-routes-every", time.Hour, "how often to read them though nothing seems to have changed")
	flags.BoolVar(&f.watchManager, "watch-subnet-manager", true, "ask in each sweep which subnet manager is master")
	return f
}

// command returns what discovers the fabric.
func (f *watchFlags) command(local topologyloop.LocalPort) (program.Program, error) {
	// ibnetdiscover leaves by one plane, and may find nothing of the others.
	hasPlanes := func() bool {
		port, err := local.Open()
		return err == nil && len(port.Local().Planes) > 1
	}
	discover := f.discover
	if _, err := exec.LookPath(discover.Name()); !f.flags.Changed("discover") && (err != nil || f.readRoutes || hasPlanes()) {
		discover.Line = topologyloop.Builtin
	}
	return topologyloop.WithMKey(discover, local.MKey)
}

// choosePort takes the local port from the arguments of ibnetdiscover, unless flags name it. Call it before the port is opened.
func (f *watchFlags) choosePort(local *portFlags) {
	if local.options.Adapter == "" && local.options.Port == 0 {
		local.options.Adapter, local.options.Port = topologyloop.PortIn(f.discover)
	}
}

// watcher opens the local port when it first needs it, unless that is open already.
func (f *watchFlags) watcher(p *process, fabric string, local *portFlags) (*topologyloop.Watcher, error) {
	w := &topologyloop.Watcher{RoutePaths: f.routes.paths, WatchManager: f.watchManager, Every: f.every, Store: p.store, Log: p.log}
	w.MapPaths = topologyloop.MapPaths{Names: f.names, Labels: f.labels, Agents: f.agents}
	w.Local = topologyloop.LocalPort{Wanted: local.options, MKey: local.commonMKey, MKeyFile: local.mKeyFile}
	w.Local.Open = func() (*mad.Port, error) {
		if local.port == nil {
			if err := local.open(); err != nil {
				return nil, err
			}
			local.logChoice(p.log)
		}
		return local.port, nil
	}
	if f.readRoutes {
		w.ReadRoutesEvery = f.readRoutesEvery
		if f.readRoutesEvery <= 0 {
			return w, errors.New("--read-routes-every must be above zero")
		}
	}
	var err error
	if w.Update, err = f.read(""); err != nil {
		return w, err
	}
	w.Update.FabricName = fabric
	if w.Update.Adaptive, err = f.routes.adaptive(); err != nil {
		return w, err
	}
	if w.Discover, err = f.command(w.Local); err != nil {
		return w, err
	}
	return w, w.Check()
}

// addTo has the watcher share the poller's port.
func (f *watchFlags) addTo(p *process, fabric string, polling *pollFlags) error {
	local := polling.port.Local()
	adapter, port := topologyloop.PortIn(f.discover)
	if !slices.Contains([]string{"", local.Adapter, local.SubnetAdapter}, adapter) || port != 0 && !slices.Contains(local.Planes, port) {
		p.log.Warn("the arguments of --discover name another port than the poller's; give only --adapter and --adapter-port", zap.Stringer("port", local))
	}
	w, err := f.watcher(p, fabric, polling.portFlags)
	p.stages = append(p.stages, w.Run)
	return err
}

func newTopologyWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Discover the fabric on a schedule, and store each change",
		Long: `Discover the fabric on a schedule, and store a snapshot when it changed. Links that vanished
stay, as missing, until they return or until "topology accept", however many they are. A sweep that
fails, or that is of another subnet, changes nothing, and "ibscope health" reports it. With a local port
on the fabric, it also watches the subnet manager.`,
		Example: `  sudo ibscope topology watch --clickhouse db1:9000
  sudo ibscope topology watch --clickhouse db1:9000 --adapter mlx5_1 --read-routes
  ibscope topology watch --data ./data --discover "ssh ufm1 ibnetdiscover -C mlx5_1" --once`,
		Args: takes(0, 0),
	}
	var fabric string
	addFabricFlag(cmd.Flags(), &fabric, schema.DefaultFabric, "the fabric's name")
	once, watching, local := cmd.Flags().Bool("once", false, "sweep once, and stop"), addWatchFlags(cmd), addPortFlags(cmd)
	logging, where := addServiceFlags(cmd, "127.0.0.1:9346"), addServerFlags(cmd, asksDatabase|createsData)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := local.validate(); err != nil {
			return err
		}
		watching.choosePort(local)
		defer func() {
			if local.port != nil {
				local.port.Close()
			}
		}()
		return logging.withProcess(cmd, where, func(p *process) error {
			w, err := watching.watcher(p, fabric, local)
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
