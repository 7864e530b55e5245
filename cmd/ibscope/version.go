package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/schema"
)

type versionResult struct {
	Version string `json:"version"`
	// Schema is the newest migration that the binary knows.
	Schema   int    `json:"schema"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  ibscope version --json", Args: takes(0, 0)}
	asJSON := addJSONFlag(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		migrations, err := schema.Cluster{}.Migrations(schema.DefaultDatabase, schema.ServerState{})
		if err != nil {
			return err
		}
		v := versionResult{version(), len(migrations), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if *asJSON {
			return writeJSON(cmd.OutOrStdout(), v)
		}
		say(cmd, fmt.Sprintf("ibscope %s (schema %d, %s, %s)", v.Version, v.Schema, v.Go, v.Platform))
		return nil
	}
	return cmd
}

// released is set by the linker, for a release.
var released string

// version is otherwise what the Go toolchain stamped: a tag, or a commit's pseudo-version.
func version() string {
	if released != "" {
		return released
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
}
