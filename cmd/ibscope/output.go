package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/base/terminal"
)

// report is an answer that can print itself for people.
type report interface{ Write(io.Writer) error }

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(terminal.SafeJSONWriter{Writer: w})
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// answer prints a report as a table or as JSON.
func answer(cmd *cobra.Command, asJSON bool, r report) error {
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), r)
	}
	return r.Write(cmd.OutOrStdout())
}

// answerCheck prints a report, and has the command exit with 1 unless the check passed.
func answerCheck(cmd *cobra.Command, asJSON bool, r report, passed bool) error {
	if err := answer(cmd, asJSON, r); err != nil || passed {
		return err
	}
	return exitStatus(1)
}

// say prints a line of a command's result.
func say(cmd *cobra.Command, line string) { _, _ = fmt.Fprintln(cmd.OutOrStdout(), line) }

func warn(cmd *cobra.Command, message string) { cmd.PrintErrln("warning: " + terminal.Safe(message)) }
