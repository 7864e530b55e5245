package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibscope/ibscope/ingest/sflow"
	"github.com/ibscope/ibscope/schema"
)

func variableFor(flag string) string {
	return "IBSCOPE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment fills the flags that the command line left out.
func readEnvironment(flags *pflag.FlagSet) error {
	// Servers named on the command line win over a data folder in a variable, and the reverse. So too for the two ways to choose a format.
	overridden := map[string]bool{
		"data": flags.Changed("kafka") || flags.Changed("clickhouse"), "kafka": flags.Changed("data"), "clickhouse": flags.Changed("data"),
		"json": flags.Changed("format"), "format": flags.Changed("json"),
	}
	var err error
	flags.VisitAll(func(flag *pflag.Flag) {
		value := os.Getenv(variableFor(flag.Name))
		if err != nil || value == "" || flag.Changed || overridden[flag.Name] {
			return
		}
		if err = flags.Set(flag.Name, value); err != nil {
			err = fmt.Errorf("%s: %w", variableFor(flag.Name), err)
		}
	})
	return err
}

// fabricName is a flag whose value is checked as it is set.
type fabricName string

func (f *fabricName) String() string { return string(*f) }
func (f *fabricName) Type() string   { return "name" }

func (f *fabricName) Set(text string) error {
	*f = fabricName(text)
	return schema.CheckFabricName(text)
}

func addFabricFlag(flags *pflag.FlagSet, name *string, preset, usage string) {
	*name = preset
	flags.Var((*fabricName)(name), "fabric", usage)
}

// byteSize is a flag such as 16MiB.
type byteSize int

func (b *byteSize) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(*b)), " ", "") }
func (b *byteSize) Type() string   { return "size" }

func (b *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	*b = byteSize(size)
	return err
}

// enterprise is a flag whose value must fit an sFlow record's tag.
type enterprise sflow.Enterprise

func (e *enterprise) String() string { return fmt.Sprint(uint32(*e)) }
func (e *enterprise) Type() string   { return "number" }

func (e *enterprise) Set(text string) error {
	number, err := strconv.ParseUint(text, 10, 32)
	*e = enterprise(number)
	if err != nil || number == 0 || !sflow.Enterprise(number).Fits() {
		return errors.New("expected an enterprise number from 1 to 1048575")
	}
	return nil
}

func addEnterpriseFlag(flags *pflag.FlagSet, number *sflow.Enterprise) {
	*number = sflow.DefaultEnterprise
	flags.Var((*enterprise)(number), "enterprise", "the enterprise number of the poller's own sFlow records; pollers and receivers must agree")
}

func addJSONFlag(flags *pflag.FlagSet) *bool { return flags.Bool("json", false, "print JSON") }

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// takes checks the number of arguments, and shows the usage line if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; see --help for examples", cmd.UseLine())
		}
		return nil
	}
}

// takesNonEmpty is takes, and also refuses an empty argument, which an unset shell variable gives.
func takesNonEmpty(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			args = nil
		}
		return takes(least, most)(cmd, args)
	}
}
