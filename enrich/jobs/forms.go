package jobs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

const (
	runSacct   = `with Slurm, run "sacct --allusers -P -D -S now-1days -o JobID,User,Account,State,Start,End,NodeList,Cluster,JobName"`
	fromSqueue = "this is the output of squeue, which knows no job's real end; " + runSacct
	fromPBS    = `; make a CSV file with the columns JobID, Start, End and exec_host from "qstat -x -f -F json"`
)

// otherForms are what people have at hand in place of a table of jobs. The first that matches names a file.
var otherForms = []struct {
	start   *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^(PK\x03\x04|PAR1)`), "this is a workbook, a zip archive or a Parquet file; save the table as CSV"},
	{regexp.MustCompile(`^\x1f`), `this is compressed; run "zcat FILE | ibscope jobs load -"`},
	{regexp.MustCompile(`(?s)^\s*\{.*"pbs_version"`), "this is JSON from qstat, which is not read" + fromPBS},
	{regexp.MustCompile(`^\s*(\{|\[\s*[{\]])`), "this is JSON, which is not read; " + runSacct},
	{regexp.MustCompile(`^\s*<[?A-Za-z]`), "this is XML, which is not read; make a CSV file with the columns JobID, Start, End and NodeList"},
	{regexp.MustCompile(`(?m)^(meta|jobs):\s*(!!\w+\s*)?$`), "this is YAML, which is not read; " + runSacct},
	{regexp.MustCompile(`(?m)^JobId=\d`), "this is the output of scontrol, which is not read; " + runSacct},
	{regexp.MustCompile(`JOBID\s+PARTITION|NODELIST\(REASON\)`), fromSqueue},
	{regexp.MustCompile(`(?m)^Job Id: |^Job [Ii][Dd]\s+(Name|Username)\s`), "this is the output of qstat, which is not read" + fromPBS},
	{regexp.MustCompile(`(?m)^[\d/]{10} [\d:]{8};[A-Z];`), "this is an accounting log of PBS, which is not read" + fromPBS},
	{
		regexp.MustCompile(`(?m)^JOBID\s+USER\s+STAT\s|^Job <\d`),
		`this is the output of bjobs or bacct, which is not read; run bjobs -a -u all -o "jobid user stat start_time finish_time exec_host delimiter=';'", and give each time its year`,
	},
	{regexp.MustCompile(`(?m)^qname\s|^job-ID\s+prior\s`), "this is the output of Grid Engine, which is not read; make a CSV file with the columns JobID, Start, End and NodeList"},
	{regexp.MustCompile(`^\d[\w+.]*\|.*\|`), "this looks like the output of sacct without its header; run it without -n or --noheader"},
}

// otherForm names a file that is no table of jobs by how it starts, or returns nil.
func otherForm(file, start string) error {
	text, _ := textfile.Read(file, strings.NewReader(start)) // It is too short to pass a limit.
	for _, form := range otherForms {
		if form.start.MatchString(text) {
			return textfile.Problem{File: file, Message: form.message}
		}
	}
	return nil
}

// isSqueue reports whether squeue printed a header. Its END_TIME is when a job's time would run out.
func isSqueue(h header) bool {
	return slices.Contains(h.titles, "END_TIME") && slices.Contains(h.titles, "JOBID") && slices.Contains(h.titles, "NODELIST")
}
