package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/attribution"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

func (a Answer) writeJobs(page *terminal.Page) {
	var running [][]string
	for _, run := range a.Jobs.Running {
		running = append(running, []string{run.ID, run.User, run.Name, minute(run.Start), fmt.Sprint(len(run.Hosts))})
	}
	page.Table([]string{"JOB ON A HOST HERE", "USER", "NAME", "STARTED (UTC)", "HOSTS"}, running, a.Limit)
	traffic := slices.Concat(trafficRows("out", a.Jobs.Sent), trafficRows("in", a.Jobs.Received))
	page.Table([]string{"TRAFFIC OF JOB", "USER", "WAY", "SHARE", "RATE", "METHOD", "MARGIN"}, traffic, a.Limit)
	var notes []string
	switch {
	case a.Jobs.Running == nil:
		notes = append(notes, "Jobs are unknown: none is stored for this time.")
	case len(running) == 0 && len(a.hosts()) > 0:
		notes = append(notes, "No stored job is running on a host here.")
	}
	if a.Jobs.Sent == nil || a.Jobs.Received == nil {
		notes = append(notes, "Who uses it is unknown, one way or both: no recent minute is measured and attributed.")
	}
	if notes != nil {
		page.Line("")
		page.Line("%s", strings.Join(notes, " "))
	}
}

// trafficRows accounts for all of one direction's traffic, also for what has no job.
func trafficRows(way string, users []who.User) (rows [][]string) {
	const (
		// An estimate gives every job a trickle, so the users below smallestShare share one row.
		smallestShare = 0.01
		// A share below leastShown would read as 0.0%.
		leastShown = 0.0005
	)
	var small who.User
	for _, u := range users {
		if u.Share < smallestShare || u.Small && u.Job == "" {
			small.Share += u.Share
			small.Bps += u.Bps
			continue
		}
		name := cmp.Or(u.Job, "(no job)")
		if u.Method == string(attribution.Unexplained) {
			name = "(unexplained)"
		}
		rows = append(rows, []string{name, cmp.Or(u.User, "-"), way, terminal.Percent(&u.Share), terminal.SI(u.Bps, "b/s"), u.Method, u.DescribeMargin()})
	}
	if small.Share >= leastShown {
		rows = append(rows, []string{"(small users)", "-", way, terminal.Percent(&small.Share), terminal.SI(small.Bps, "b/s"), "-", ""})
	}
	return rows
}
