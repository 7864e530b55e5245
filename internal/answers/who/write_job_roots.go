package who

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/terminal"
)

func (j Job) writeRoots(page *terminal.Page, f JobOnFabric) {
	var slowedBy, slowed [][]string
	for _, s := range f.SlowedBy {
		slowedBy = append(slowedBy, []string{s.Root.String(), s.DescribeCause(), describeSeconds(s.WaitedSeconds), s.Range.String(), j.describeLoads(s)})
	}
	for _, s := range f.Slowed {
		slowed = append(slowed, []string{j.nameOf(s.JobName), s.User, describeSeconds(s.WaitedSeconds), s.String(), terminal.Percent(&s.Share), describeMargin(s.Margin)})
	}
	page.Table([]string{"IT WAITED BEHIND", "CAUSE", "FOR", "WITHIN", "LOADED BY JOB"}, slowedBy, j.Limit)
	if slices.ContainsFunc(f.SlowedBy, func(s Slowdown) bool { return !s.IsFound() }) {
		page.Line("Where the cause is unmeasured or unexplained, no root was found, and the link is the last that was seen to wait.")
	}
	page.Table([]string{"IT SLOWED JOB", "USER", "FOR", "AT", "ITS SHARE THERE", "MARGIN"}, slowed, j.Limit)
	if len(slowedBy)+len(slowed) == 0 && len(f.Untraced) == 0 && slices.ContainsFunc(f.Links, func(l JobLink) bool { return l.WaitShare != nil }) {
		page.Line("In the waits that were read, no root of congestion slowed it, and it slowed no other job.")
	}
	writeRanges(page, "Who slowed whom is unknown, since an older ibscope attributed these minutes", f.Untraced)
	var unread []string
	for _, root := range f.RootsWithUnreadLinks {
		unread = append(unread, root.String())
	}
	if unread != nil {
		page.Line("It loaded roots of congestion behind which more may have waited, on links whose waits were not read: %s.", describe.SomeOf(unread))
	}
}

// nameOf names a job's cluster only if that is another.
func (j Job) nameOf(other JobName) string {
	if other.Cluster != "" && other.Cluster != j.Run.Cluster {
		return other.Job + " in " + other.Cluster
	}
	return other.Job
}

func (j Job) describeLoads(s Slowdown) string {
	const mostShown = 3
	var loads []string
	for _, l := range s.LoadedBy[:min(len(s.LoadedBy), mostShown)] {
		name := j.nameOf(l.JobName)
		if l.Own && !strings.Contains(l.Job, ",") {
			name = "itself"
		} else if l.User != "" {
			name += " of " + l.User
		}
		margin := "margin unknown"
		if l.Margin != nil {
			margin = describeMargin(l.Margin)
		}
		loads = append(loads, fmt.Sprintf("%s (%s, %s)", name, terminal.Percent(&l.Share), margin))
	}
	if more := len(s.LoadedBy) - mostShown; more > 0 {
		loads = append(loads, fmt.Sprint(more, " more"))
	}
	return cmp.Or(strings.Join(loads, ", "), "unknown")
}
