package main

import (
	"fmt"
	"io"
	"regexp"
	"slices"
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

const sacctExample = "sacct --allusers -P -D -S now-1days -o JobID,User,Account,State,Start,End,NodeList,Cluster,JobName"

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
type jobFlags struct {
	cmd                   *cobra.Command
	zone, rename, cluster string
}

func addJobFlags(cmd *cobra.Command) *jobFlags {
	f := &jobFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.zone, "time-zone", "Local", "the `zone` of job times that give none, such as Europe/Paris or UTC")
	cmd.Flags().StringVar(&f.rename, "rename-hosts", "", "turn the scheduler's host names into the adapters', as `PATTERN=REPLACEMENT`")
	cmd.Flags().StringVar(&f.cluster, "job-cluster", "", "the `name` of the cluster whose jobs these are, in place of any that the list gives")
	return f
}

func (f *jobFlags) reader() (reader jobs.Reader, err error) {
	if reader.Zone, err = time.LoadLocation(f.zone); err != nil {
		return reader, fmt.Errorf("--time-zone: %w", err)
	}
	if err := jobs.CheckName(f.cluster); err != nil {
		return reader, fmt.Errorf("--job-cluster %q %w", f.cluster, err)
	}
	reader.Cluster = f.cluster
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

// read returns the jobs in a file, and warns of each row that gave none. It fails if that leaves no job.
func (f *jobFlags) read(path string) ([]jobs.Job, error) {
	reader, err := f.reader()
	if err != nil {
		return nil, err
	}
	return textfile.ReadOptional(path, func(file string, content io.Reader) ([]jobs.Job, error) {
		list, err := reader.ReadList(file, content)
		if err != nil {
			return nil, err
		}
		return list.Jobs, f.reportLeftOut(file, list)
	})
}

func (f *jobFlags) reportLeftOut(file string, list jobs.List) error {
	leftOut := slices.Concat(list.Unreadable, list.Incomplete)
	slices.SortStableFunc(leftOut, func(a, b jobs.Problem) int { return a.Line - b.Line })
	for _, problem := range leftOut {
		warn(f.cmd, problem.Error())
	}
	switch {
	case len(list.Jobs) == 0 && len(list.Unreadable) > 0:
		return fmt.Errorf("%s: no job could be read", file)
	case len(list.Jobs) == 0 && list.Steps+list.NotStarted > 0:
		warn(f.cmd, fmt.Sprintf("%s: no row is a job that has run; the list has %s, and %s that had not started",
			file, terminal.Count(list.Steps, "step"), terminal.Count(list.NotStarted, "job")))
	case len(leftOut) > 0:
		warn(f.cmd, fmt.Sprintf("%s: left out %s, and read %s", file, terminal.Count(len(leftOut), "row"), terminal.Count(len(list.Jobs), "job")))
	}
	return nil
}

// withoutExpired leaves out, with a warning, the jobs that the database would delete as soon as it had them.
func withoutExpired(cmd *cobra.Command, s *store.Store, list []jobs.Job) ([]jobs.Job, error) {
	tables, err := s.TableRetentions(cmd.Context())
	at := slices.IndexFunc(tables, func(table store.TableRetention) bool { return table.Name == "job_runs" })
	if err != nil || at < 0 || tables[at].Keeps == 0 {
		return list, err
	}
	keeps, all := tables[at].Keeps, len(list)
	oldest := time.Now().Add(-keeps)
	list = slices.DeleteFunc(list, func(job jobs.Job) bool { return !job.End.IsZero() && job.End.Before(oldest) })
	if len(list) < all {
		warn(cmd, fmt.Sprintf(`left out %s too old to keep: jobs are kept for %s, so back to %s; "ibscope migrate --keep-hours" changes that`,
			terminal.Count(all-len(list), "job"), terminal.Age(keeps), oldest.UTC().Format(time.DateOnly)))
	}
	return list, nil
}

func newJobsLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Store the jobs in the output of sacct -P, or in a CSV file",
		Long: `Store the jobs in the output of sacct -P, or in a CSV file. It needs the columns JobID, Start, End and
NodeList, and takes User, Account, JobName, State and Cluster. Hosts may be listed as Slurm, PBS or LSF
list them, or have a row each. Steps and pending jobs are left out.

A row that cannot be read is named in a warning, and the rest are stored. If no job can be read, the exit status is 1.

sacct prints a job's name as it is, so a name with a line break can pass for a row. To rule that out, give
sacct a delimiter that no name holds: --delimiter=$(uuidgen). "jobs watch" does so by itself.`,
		Example: "  " + sacctExample + " > jobs.txt\n  ibscope jobs load --data ./data --time-zone Europe/Paris jobs.txt",
		Args:    takesNonEmpty(1, 1),
	}
	given, where := addJobFlags(cmd), addServerFlags(cmd, asksDatabase|createsData)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		list, err := given.read(args[0])
		if err != nil {
			return err
		}
		if doubt := jobsloop.FutureStarts(list, time.Now()); doubt != "" {
			warn(cmd, args[0]+": "+doubt)
		}
		return where.with(cmd, func(s servers) error {
			kept, err := withoutExpired(cmd, s.store, list)
			if err != nil {
				return err
			}
			news, err := s.store.LoadJobs(cmd.Context(), kept, time.Now())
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
		return logging.withProcess(cmd, where, func(p *process) error {
			w.Store, w.Log = p.store, p.log
			if !*once {
				p.stages = append(p.stages, w.Run)
				return p.serve(cmd.Context())
			}
			news, err := w.Once(cmd.Context())
			if err == nil {
				reportJobNews(cmd, news)
			}
			return err
		})
	}
	return cmd
}
