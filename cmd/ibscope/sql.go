package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/answers/sql"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

func newSQLCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql QUERY",
		Short: "Run a SQL query on the ibscope database",
		Long: `Run a SQL query on the ibscope database. A QUERY of "-" is standard input.
On a terminal the result is a table; when piped it is tab-separated rows with no header.`,
		Example: `  ibscope sql --data ./data "SHOW TABLES"
  ibscope sql --data ./data "DESCRIBE link_usage"
  ibscope sql --clickhouse db1:9000 "SELECT kind, sum(bytes) FROM link_usage WHERE time > now() - INTERVAL 1 HOUR GROUP BY kind"`,
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON, where := addJSONFlag(cmd.Flags()), addServerFlags(cmd, needsClickHouse)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := args[0]
		if query == "-" {
			text, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return err
			}
			query = strings.TrimPrefix(string(text), "\ufeff")
		}
		format := sql.AsTSV
		if *asJSON {
			format = sql.AsJSON
		} else if terminal.IsTerminal(cmd.OutOrStdout()) {
			format = sql.AsTable
		}
		return where.with(cmd, func(s servers) error {
			result := sql.NewResultWriter(cmd.OutOrStdout(), format)
			if err := s.store.Query(cmd.Context(), query, result); err != nil {
				return err
			}
			return result.Close()
		})
	}
	return cmd
}
