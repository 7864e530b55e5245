package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/service"
	"github.com/ibscope/ibscope/internal/ui"
)

const defaultUIAddress = "127.0.0.1:9340"

type uiFlags struct {
	address     string
	secret      clients.Credentials
	behindProxy bool
}

func addUIFlags(cmd *cobra.Command) *uiFlags {
	f, flags := &uiFlags{}, cmd.Flags()
	flags.StringVar(&f.address, "ui-listen", defaultUIAddress, "the map's `address`, or off")
	flags.StringVar(&f.secret.Password, "ui-password", "", "the map's `password`; other users can see a flag, so prefer the variable or a file")
	flags.StringVar(&f.secret.PasswordFile, "ui-password-file", "", "a `file` that holds it")
	flags.BoolVar(&f.behindProxy, "ui-behind-proxy", false, "a proxy checks who may see the map, so it needs no password")
	return f
}

// addTo returns the map's URL, or "" if it is off.
func (f *uiFlags) addTo(ctx context.Context, p *process) (string, error) {
	if f.address == "off" {
		return "", nil
	}
	password, err := f.secret.Secret()
	if err != nil {
		return "", err
	}
	access := ui.Access{Password: password, BehindProxy: f.behindProxy}
	if err := access.Check(f.address); err != nil {
		return "", err
	}
	handler := ui.NewHandler(p.store, access, p.log)
	server, err := service.Listen(ctx, f.address, handler)
	// A demo should run beside an installation, without being told how.
	if err != nil && f.address == defaultUIAddress {
		server, err = service.Listen(ctx, "127.0.0.1:0", handler)
	}
	if err != nil {
		return "", fmt.Errorf("listening for the map: %w; choose another address with --ui-listen", err)
	}
	url := "http://" + server.Address() + "/"
	p.log.Info("serving the map", zap.String("url", url))
	p.stages = append(p.stages, server.Run)
	return url, nil
}

func newUICommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the fabric map",
		Long:  `Serve a read-only map of the fabric to browsers. "up" and "demo" serve it too.`,
		Example: `  ibscope ui --data ./data
  ibscope ui --clickhouse db1:9000 --ui-listen :9340 --ui-password-file /run/secrets/map`,
		Args: takes(0, 0),
	}
	given, logging, where := addUIFlags(cmd), addServiceFlags(cmd, "off"), addServerFlags(cmd, needsClickHouse)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return logging.withProcess(cmd, where, func(p *process) error {
			url, err := given.addTo(cmd.Context(), p)
			if err != nil || url == "" {
				return err
			}
			say(cmd, "The map is at "+url)
			return p.serve(cmd.Context())
		})
	}
	return cmd
}
