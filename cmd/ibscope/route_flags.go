package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/textfile"
)

// routeFlags say how a fabric routes.
type routeFlags struct {
	paths   []string
	routing string
}

func addRouteFlags(cmd *cobra.Command) *routeFlags {
	f := &routeFlags{}
	cmd.Flags().StringSliceVar(&f.paths, "routes", nil, "forwarding tables: `files` or folders from ibroute or dump_fts, or opensm-lfts.dump")
	cmd.Flags().StringVar(&f.routing, "routing", "", "`how` the fabric routes: static or adaptive (at first static; unchanged if not given)")
	completeWith(cmd, "routing", "static", "adaptive")
	return f
}

// adaptive returns nil to leave the stored setting.
func (f *routeFlags) adaptive() (*bool, error) {
	switch f.routing {
	case "":
		return nil, nil
	case "static", "adaptive":
		return new(f.routing == "adaptive"), nil
	}
	return nil, fmt.Errorf("--routing %q: use static or adaptive", f.routing)
}

func (f *routeFlags) readInto(update *topology.Update) (err error) {
	if update.Adaptive, err = f.adaptive(); err == nil {
		update.Routes, err = textfile.ReadAll[topology.Routes](f.paths)
	}
	return err
}
