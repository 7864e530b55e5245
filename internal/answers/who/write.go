package who

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/attribution"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

// Write gives each direction's jobs, then its users if any has several jobs, then its host pairs.
func (l Links) Write(w io.Writer) error {
	var page terminal.Page
	page.Line("Users in fabric %s, %s", l.Fabric, l.Range)
	estimated := false
	for _, d := range l.Directions {
		page.Line("")
		if d.Minutes == 0 {
			page.Line(`%s → %s: no minute is measured and attributed; "ibscope doctor" says why`, d.From, d.To)
			continue
		}
		page.Line("%s → %s: %s, %s of %s, over %s", d.From, d.To, terminal.SI(d.Bps, "b/s"), terminal.Percent(d.Utilization),
			terminal.Count(d.Links, "link"), terminal.Count(d.Minutes, "minute"))
		hasPairs := slices.ContainsFunc(d.Pairs, func(u User) bool { return u.ToHost != "" })
		if !hasPairs || slices.ContainsFunc(d.Jobs, func(u User) bool { return u.Job != "" }) {
			l.table(&page, d.Jobs, []string{"JOB", "USER"}, func(u User) []string { return []string{u.Job, u.User} })
		}
		if len(d.Users) < len(d.Jobs) {
			l.table(&page, d.Users, []string{"USER"}, func(u User) []string { return []string{u.User} })
		}
		if hasPairs {
			l.table(&page, d.Pairs, []string{"FROM", "TO", "JOB"}, func(u User) []string { return []string{u.FromHost, u.ToHost, u.Job} })
		}
		estimated = estimated || slices.ContainsFunc(d.Jobs, func(u User) bool { return u.Method == string(attribution.Estimated) })
	}
	if estimated {
		page.Line("")
		page.Line(estimateNote)
	}
	return page.Flush(w)
}

const estimateNote = "Estimated shares are fitted to counters, not measured. Confirm them before you stop a job."

func (l Links) table(page *terminal.Page, users []User, titles []string, names func(User) []string) {
	var rows [][]string
	for _, u := range users {
		if u.Small && u.Share < 0.0005 {
			continue
		}
		cells, margin := names(u), ""
		for i := range cells {
			cells[i] = cmp.Or(cells[i], "-")
		}
		if u.Small {
			cells[0] = "(small users)"
		}
		if u.SamplingError != nil {
			margin = fmt.Sprintf("±%.1f points, from %s", 100*min(1, u.Share**u.SamplingError), terminal.Count(u.Samples, "sample"))
		}
		rows = append(rows, append(cells, terminal.Percent(&u.Share), terminal.SI(u.Bps, "b/s"), u.Method, margin))
	}
	page.Table(append(titles, "SHARE", "RATE", "METHOD", "SAMPLING ERROR"), rows, l.Limit)
}

func (l JobLink) String() string {
	return describe.Port(l.SrcName, l.SrcGUID, l.SrcPort) + " → " + describe.Port(l.DstName, l.DstGUID, l.DstPort)
}

// Write gives, for each fabric, the troubles first.
func (j Job) Write(w io.Writer) error {
	var page terminal.Page
	page.Line("Job %s (%s) of %s, on %s, %s", j.Run.ID, strings.ToLower(cmp.Or(j.Run.State, "state unknown")), cmp.Or(j.Run.User, "an unknown user"),
		terminal.Count(len(j.Run.Hosts), "host"), j.Range)
	if len(j.Fabrics) == 0 {
		page.Line(`None of its hosts has an adapter in any snapshot; "ibscope doctor" lists such hosts.`)
	}
	for _, f := range j.Fabrics {
		page.Line("")
		page.Line("Fabric %s: %s; %d of %s are attributed.", f.Fabric, terminal.Count(len(f.Links), "link direction"), f.Minutes,
			terminal.Count(int64(j.Until.Sub(j.From)/time.Minute), "minute"))
		var troubles, links, neighbours [][]string
		for _, t := range f.Troubles {
			troubles = append(troubles, []string{t.Kind, t.Link.String(), t.Evidence})
		}
		estimated := false
		for _, l := range f.Links {
			if l.Bytes > 0 {
				links = append(links, []string{l.String(), terminal.SI(l.Bps, "b/s"), terminal.Percent(&l.Share), terminal.Percent(l.Utilization), terminal.Percent(l.WaitShare), l.Method})
			}
			estimated = estimated || l.Method == string(attribution.Estimated)
		}
		for _, n := range f.Neighbours {
			neighbours = append(neighbours, []string{n.Job, n.User, fmt.Sprint(n.Links), terminal.SI(float64(n.Bytes), "B"), n.Method})
		}
		if troubles == nil {
			page.Line("No errors, degraded links or long waits were seen on them.")
		}
		page.Table([]string{"TROUBLE", "LINK", "EVIDENCE"}, troubles, j.Limit)
		page.Table([]string{"LINK IT LOADED", "ITS RATE", "ITS SHARE", "UTILIZATION", "WAITING", "METHOD"}, links, j.Limit)
		page.Table([]string{"SHARED WITH JOB", "USER", "LINKS", "THEIR BYTES THERE", "METHOD"}, neighbours, j.Limit)
		if estimated {
			page.Line("")
			page.Line(estimateNote)
		}
	}
	return page.Flush(w)
}
