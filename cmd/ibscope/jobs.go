package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // A container has no zone files.

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/internal/base/textfile"
	jobsloop "github.com/ibscope/ibscope/internal/loops/jobs"
	"github.com/ibscope/ibscope/sink/store"
)

const sacctExample = "sacct --allusers -P -S now-1days -o JobID,User,Account,State,Start,End,NodeList,JobName"

func newJobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "jobs",
		Short:   "Load which hosts work together, from Slurm or any scheduler",
		Example: "  " + sacctExample + " | ibscope jobs load --data ./data -\n  ibscope jobs watch --clickhouse db1:9000",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newJobsLoadCommand(), newJobsWatchCommand())
	return cmd
}

// jobFlags say how to read a list of jobs.
type jobFlags struct{ zone, rename string }

func addJobFlags(cmd *cobra.Command) *jobFlags {
	f := &jobFlags{}
	cmd.Flags().StringVar(&f.zone, "time-zone", "Local", "the `zone` of job times that give none, such as Europe/Paris or UTC")
	cmd.Flags().StringVar(&f.rename, "rename-hosts", "", "turn the scheduler's host names into the adapters', as `PATTERN=REPLACEMENT`")
	return f
}

func (f *jobFlags) reader() (reader jobs.Reader, err error) {
	if reader.Zone, err = time.LoadLocation(f.zone); err != nil {
		return reader, fmt.Errorf("--time-zone: %w", err)
	}
	if f.rename == "" {
		return reader, nil
	}
	pattern, replacement, whole := strings.Cut(f.rename, "=")
	if reader.Rename, err = regexp.Compile(pattern); err != nil || !whole {
		return reader, fmt.Errorf(`--rename-hosts %q: give a regular expression and its replacement, such as '^cn(\d+)$=node${1}'`, f.rename)
	}
	reader.RenameTo = replacement
	return reader, nil
}

func (f *jobFlags) read(path string) ([]jobs.Job, error) {
	reader, err := f.reader()
	if err != nil {
		return nil, err
	}
	return textfile.ReadOptional(path, reader.Read)
}

func newJobsLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Store the jobs in the output of sacct -P, or in a CSV file",
		Long: `Store the jobs in the output of sacct -P, or in a CSV file. It needs the columns JobID, Start, End and
NodeList, and takes User, Account, JobName and State. Steps and pending jobs are left out.`,
		Example: "  " + sacctExample + " > jobs.txt\n  ibscope jobs load --data ./data --time-zone Europe/Paris jobs.txt",
		Args:    namesFiles(1, 1),
	}
	given, where := addJobFlags(cmd), addServerFlags(cmd, asksDatabase|createsData)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		list, err := given.read(args[0])
		if err != nil {
			return err
		}
		return where.with(cmd, func(s servers) error {
			news, err := s.store.LoadJobs(cmd.Context(), list, time.Now())
			if err == nil {
				reportJobNews(cmd, news)
			}
			return err
		})
	}
	return cmd
}

func reportJobNews(cmd *cobra.Command, news store.JobNews) {
	say(cmd, fmt.Sprintf("Stored %s, and changed %d.", terminal.Count(news.New, "new job"), news.Changed))
	if !news.From.IsZero() {
		say(cmd, fmt.Sprintf(`A running "up" or "attribute" now works the minutes out again. Without one, run "ibscope attribute --once --back %.0fh".`,
			time.Since(news.From).Hours()+1))
	}
}

func newJobsWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Run sacct on a schedule, and store its jobs",
		Example: `  ibscope jobs watch --clickhouse db1:9000
  ibscope jobs watch --data ./data --sacct "ssh login1 sacct" --time-zone Europe/Paris --once`,
		Args: takes(0, 0),
	}
	var w jobsloop.Watcher
	cmd.Flags().StringVar(&w.Sacct.Line, "sacct", "sacct", "the `command` to run; ibscope adds its own arguments")
	cmd.Flags().DurationVar(&w.Every, "sacct-every", time.Minute, "how often to run it")
	cmd.Flags().DurationVar(&w.Sacct.Timeout, "sacct-timeout", 2*time.Minute, "how long it may take")
	once, given := cmd.Flags().Bool("once", false, "ask once, and stop"), addJobFlags(cmd)
	logging, where := addServiceFlags(cmd, "127.0.0.1:9348"), addServerFlags(cmd, asksDatabase|createsData)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if w.Reader, err = given.reader(); err != nil {
			return err
		}
		if err := w.Check(); err != nil {
			return err
		}
		return where.with(cmd, func(s servers) error {
			p, err := logging.newProcess(cmd, s)
			if err != nil {
				return err
			}
			if w.Store, w.Log = s.store, p.log; !*once {
				p.stages = append(p.stages, w.Run)
				return p.serve(cmd.Context())
			}
			news, err := w.Ask(cmd.Context())
			if err == nil {
				reportJobNews(cmd, news)
			}
			return err
		})
	}
	return cmd
}
