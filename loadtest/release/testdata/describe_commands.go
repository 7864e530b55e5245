package main

// The surface test builds this file into cmd/ibscope, which then prints its commands and flags, and exits.
// --help would not do: it shows no flag's true type, and leaves out what is hidden or deprecated but works.

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() {
	root := newRootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.SetOut(io.Discard)
	describeCommand(root, root.Name())
	os.Exit(0)
}

func describeCommand(cmd *cobra.Command, path string) {
	fmt.Println("command", path)
	for count := range 4 {
		if cmd.Runnable() && cmd.ValidateArgs(strings.Fields(strings.Repeat("word ", count))) == nil {
			fmt.Printf("command %s takes arguments: %d\n", path, count)
		}
	}
	cmd.InitDefaultHelpFlag()
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { describeFlag(cmd, path, flag) })
	if cmd.Runnable() {
		describeVariables(cmd, path)
	}
	for _, child := range cmd.Commands() {
		for _, name := range append([]string{child.Name()}, child.Aliases...) {
			describeCommand(child, path+" "+name)
		}
	}
}

func describeFlag(cmd *cobra.Command, path string, flag *pflag.Flag) {
	item := fmt.Sprintf("flag %s --%s", path, flag.Name)
	if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
		fmt.Printf("%s: %s, required\n", item, flag.Value.Type())
	} else {
		fmt.Printf("%s: %s, default %q\n", item, flag.Value.Type(), flag.DefValue)
	}
	if flag.Shorthand != "" {
		fmt.Printf("%s is also -%s\n", item, flag.Shorthand)
	}
	if complete, found := cmd.GetFlagCompletionFunc(flag.Name); found {
		choices, _ := complete(cmd, nil, "")
		for _, choice := range choices {
			value, _, _ := strings.Cut(choice, "\t")
			fmt.Printf("%s offers %s\n", item, value)
		}
	}
}

// receivedValue takes any text for a flag, and keeps it.
type receivedValue struct {
	pflag.Value
	text string
}

func (v *receivedValue) Set(text string) error {
	v.text = text
	return nil
}

// describeVariables sets each flag's variable to its own name, and runs the command up to its work.
func describeVariables(cmd *cobra.Command, path string) {
	os.Clearenv()
	received := map[string]*receivedValue{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		variable := "IBSCOPE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		_ = os.Setenv(variable, variable) // The name is valid.
		received[flag.Name] = &receivedValue{Value: flag.Value}
		flag.Value, flag.Changed = received[flag.Name], false
	})
	cmd.Args, cmd.PreRun, cmd.PreRunE = cobra.ArbitraryArgs, nil, nil
	cmd.RunE = func(*cobra.Command, []string) error { return nil }
	cmd.Root().SetArgs(strings.Fields(path)[1:])
	if err := cmd.Root().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, path+":", err)
		os.Exit(1)
	}
	for name, value := range received {
		// Cobra looks at --help before any variable is read.
		if value.text != "" && name != "help" {
			fmt.Printf("variable %s sets %s --%s\n", value.text, path, name)
		}
	}
}
