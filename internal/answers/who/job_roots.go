package who

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/job_roots.sql
	jobRootsSQL string
	//go:embed queries/job_untraced.sql
	jobUntracedSQL string
)

// blamedFrom is the share of a root's bytes from which a job is said to slow others there.
const blamedFrom = 0.1

// Root is a link direction that causes waiting, as in congestion_roots.
type Root struct {
	SrcGUID  string `ch:"src_guid" json:"src_guid"`
	SrcPort  uint8  `ch:"src_port" json:"src_port"`
	SrcName  string `ch:"src_name" json:"src_name"`
	DstGUID  string `ch:"dst_guid" json:"dst_guid"`
	DstPort  uint8  `ch:"dst_port" json:"dst_port"`
	DstName  string `ch:"dst_name" json:"dst_name"`
	Cause    string `ch:"cause" json:"cause"`
	Inferred bool   `ch:"inferred" json:"inferred"`
}

func (r Root) String() string {
	return describe.Port(r.SrcName, r.SrcGUID, r.SrcPort) + " → " + describe.Port(r.DstName, r.DstGUID, r.DstPort)
}

// IsFound is false if the link is only the last that was seen to wait. Its jobs are then victims too.
func (r Root) IsFound() bool { return r.Cause != "unmeasured" && r.Cause != "unexplained" }

// DescribeCause marks a root that no poll saw full.
func (r Root) DescribeCause() string {
	if r.Inferred {
		return r.Cause + " (inferred)"
	}
	return r.Cause
}

// JobName is a job as link_users has it, so it can be a list of jobs that share their hosts.
type JobName struct {
	Job     string `json:"job"`
	Cluster string `json:"cluster"`
	User    string `json:"user"`
}

// Slowdown is the job's waiting behind one root.
type Slowdown struct {
	Root
	// WaitedSeconds adds up the longest wait on any of the job's links in each minute. Range spans those minutes.
	WaitedSeconds float64 `json:"waited_seconds"`
	timerange.Range
	// LoadedBy has the largest share first. It is empty unless the root IsFound.
	LoadedBy []RootLoad `json:"loaded_by"`
}

// RootLoad is a job's share of a root's bytes, as a mean over the time that was waited.
type RootLoad struct {
	JobName
	// Own is set if it is the job that was asked about, or a list that has it.
	Own    bool     `json:"own"`
	Share  float64  `json:"share"`
	Margin *float64 `json:"margin"`
}

// SlowedJob is another job's waiting behind a root that the job loaded. Share is the job's part of that load.
type SlowedJob struct {
	JobName
	Root
	WaitedSeconds float64 `json:"waited_seconds"`
	Share         float64 `json:"share"`
	// Margin is as in User. Like Share, it is a mean over the time that was waited.
	Margin *float64 `json:"margin"`
}

// rootMinute is a root in a minute. Shares and margins are in thousandths.
type rootMinute struct {
	Root
	Time            time.Time `ch:"time"`
	UnreadLinks     uint32    `ch:"unread_links"`
	Jobs            []string  `ch:"jobs"`
	Users           []string  `ch:"users"`
	Clusters        []string  `ch:"clusters"`
	Shares          []uint16  `ch:"shares"`
	Margins         []uint16  `ch:"margins"`
	OwnLoads        []bool    `ch:"own_loads"`
	WaitingJobs     []string  `ch:"waiting_jobs"`
	WaitingUsers    []string  `ch:"waiting_users"`
	WaitingClusters []string  `ch:"waiting_clusters"`
	WaitingMs       []uint16  `ch:"waiting_ms"`
	OwnWaits        []bool    `ch:"own_waits"`
}

func (m *rootMinute) ownSeconds() (seconds float64) {
	for i, isOwn := range m.OwnWaits {
		if isOwn {
			seconds = max(seconds, float64(m.WaitingMs[i])/1000)
		}
	}
	return seconds
}

func (m *rootMinute) ownShare() (share float64) {
	for i, isOwn := range m.OwnLoads {
		if isOwn {
			share += float64(m.Shares[i]) / 1000
		}
	}
	return share
}

// ownMargin is that of ownShare, or nil if any part of the share was stored without one.
func (m *rootMinute) ownMargin() *float64 {
	var margin float64
	for i, isOwn := range m.OwnLoads {
		if !isOwn {
			continue
		}
		if m.Margins[i] == 0 {
			return nil
		}
		margin += float64(m.Margins[i]) / 1000
	}
	return new(min(1, margin))
}

func (m *rootMinute) blamesJob() bool { return m.IsFound() && m.ownShare() >= blamedFrom }

func (f *fabricSurvey) addRoots(ctx context.Context, params store.Params) error {
	untraced, err := store.Value[[]time.Time](ctx, f.db, jobUntracedSQL, params)
	if err != nil {
		return err
	}
	f.answer.Untraced = append(f.answer.Untraced, stretches(untraced)...)
	minutes, err := store.Select[rootMinute](ctx, f.db, jobRootsSQL, params)
	f.roots = append(f.roots, minutes...)
	return err
}

// sumSlowdowns takes the minutes in order, and returns the longest wait first.
func sumSlowdowns(minutes []rootMinute) []Slowdown {
	all, places := []Slowdown{}, map[Root]int{}
	for _, m := range minutes {
		seconds := m.ownSeconds()
		if seconds == 0 {
			continue
		}
		if _, seen := places[m.Root]; !seen {
			places[m.Root], all = len(all), append(all, Slowdown{Root: m.Root, Range: timerange.Range{From: m.Time}, LoadedBy: []RootLoad{}})
		}
		all[places[m.Root]].add(&m, seconds)
	}
	for _, s := range all {
		for i := range s.LoadedBy {
			load := &s.LoadedBy[i]
			load.Share /= s.WaitedSeconds
			if load.Margin != nil {
				*load.Margin /= s.WaitedSeconds
			}
		}
		slices.SortStableFunc(s.LoadedBy, func(a, b RootLoad) int { return cmp.Compare(b.Share, a.Share) })
	}
	slices.SortStableFunc(all, func(a, b Slowdown) int { return cmp.Compare(b.WaitedSeconds, a.WaitedSeconds) })
	return all
}

// add leaves shares and margins multiplied by the seconds that were waited.
func (s *Slowdown) add(m *rootMinute, seconds float64) {
	s.WaitedSeconds += seconds
	s.Until = m.Time.Add(time.Minute)
	if !m.IsFound() {
		return
	}
	for i, job := range m.Jobs {
		name := JobName{job, m.Clusters[i], m.Users[i]}
		place := slices.IndexFunc(s.LoadedBy, func(l RootLoad) bool { return l.JobName == name })
		if place < 0 {
			place, s.LoadedBy = len(s.LoadedBy), append(s.LoadedBy, RootLoad{JobName: name, Own: m.OwnLoads[i], Margin: new(0.0)})
		}
		load := &s.LoadedBy[place]
		load.Share += seconds * float64(m.Shares[i]) / 1000
		if m.Margins[i] == 0 {
			load.Margin = nil
		} else if load.Margin != nil {
			*load.Margin += seconds * float64(m.Margins[i]) / 1000
		}
	}
}

// sumSlowedJobs returns first the waiting that the job has most to do with.
func sumSlowedJobs(minutes []rootMinute) []SlowedJob {
	all, places := []SlowedJob{}, map[SlowedJob]int{}
	for _, m := range minutes {
		for i, job := range m.WaitingJobs {
			key, seconds := SlowedJob{JobName: JobName{job, m.WaitingClusters[i], m.WaitingUsers[i]}, Root: m.Root}, float64(m.WaitingMs[i])/1000
			if m.OwnWaits[i] || seconds == 0 || !m.blamesJob() {
				continue
			}
			if _, seen := places[key]; !seen {
				places[key], all = len(all), append(all, key)
				all[places[key]].Margin = new(0.0)
			}
			all[places[key]].add(&m, seconds)
		}
	}
	slices.SortStableFunc(all, func(a, b SlowedJob) int { return cmp.Compare(b.Share*b.WaitedSeconds, a.Share*a.WaitedSeconds) })
	return all
}

// add keeps the share and the margin as running means.
func (s *SlowedJob) add(m *rootMinute, seconds float64) {
	s.WaitedSeconds += seconds
	weight := seconds / s.WaitedSeconds
	s.Share += (m.ownShare() - s.Share) * weight
	if margin := m.ownMargin(); margin == nil {
		s.Margin = nil
	} else if s.Margin != nil {
		*s.Margin += (*margin - *s.Margin) * weight
	}
}

// rootsWithUnreadLinks returns those at which the job may have slowed others, or been slowed, unseen.
func rootsWithUnreadLinks(minutes []rootMinute) []Root {
	roots := []Root{}
	for _, m := range minutes {
		if m.UnreadLinks > 0 && m.IsFound() && m.ownShare() > 0 && !slices.Contains(roots, m.Root) {
			roots = append(roots, m.Root)
		}
	}
	return roots
}
