package who

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/job_parts.sql
	jobPartsSQL string
	//go:embed queries/job_neighbours.sql
	jobNeighboursSQL string
	//go:embed queries/job_minutes.sql
	jobMinutesSQL string
	//go:embed queries/job_jobless.sql
	jobJoblessSQL string
)

// JobOnFabric is the part of a Job that is about one fabric.
type JobOnFabric struct {
	Fabric string `json:"fabric"`
	// Minutes is how many of those in which the job ran are attributed, and Unattributed is the rest.
	Minutes      uint64            `json:"minutes"`
	Unattributed []timerange.Range `json:"unattributed"`
	// JoblessShare is how much of all that the fabric's hosts sent was estimated to be of no job.
	// It is high if jobs are missing, and the estimate then gives some of their traffic to the others.
	JoblessShare float64   `json:"jobless_share"`
	Troubles     []Trouble `json:"troubles"`
	// Findings were open on its links while it ran, and FabricFindings on the fabric as a whole.
	// NotRecorded is the running time for which findings are unknown. That is all of it if HistoryDenied.
	Findings       []health.Episode  `json:"findings"`
	FabricFindings []health.Episode  `json:"fabric_findings"`
	NotRecorded    []timerange.Range `json:"not_recorded"`
	HistoryDenied  bool              `json:"history_denied"`
	// Links are those of its hosts and those that carried its traffic, the most loaded first.
	Links      []JobLink   `json:"links"`
	Neighbours []Neighbour `json:"neighbours"`
	// SlowedBy has the roots of congestion that it waited behind, and Slowed the other jobs that waited behind roots which it loaded.
	// Both leave out the Untraced minutes, which an older ibscope attributed, and links whose waits were not read.
	SlowedBy             []Slowdown        `json:"slowed_by"`
	Slowed               []SlowedJob       `json:"slowed"`
	Untraced             []timerange.Range `json:"untraced"`
	RootsWithUnreadLinks []Root            `json:"roots_with_unread_links"`
}

// Neighbour is another job on some of the job's Links, in the same minutes.
type Neighbour struct {
	Job     string `ch:"job" json:"job"`
	Cluster string `ch:"cluster" json:"cluster"`
	User    string `ch:"user" json:"user"`
	Links   uint64 `json:"links"`
	// Bytes are its own on those links. JointBytes may be its own or those of a job with which it shares hosts.
	Bytes      uint64 `ch:"bytes" json:"bytes"`
	JointBytes uint64 `ch:"joint_bytes" json:"joint_bytes"`
	Method     string `ch:"method" json:"method"`
	// MarginBytes is how far off both together may be, nine times in ten. It is nil if unknown.
	MarginBytes *uint64 `ch:"margin_bytes" json:"margin_bytes"`
}

type neighbourOnLink struct {
	Neighbour
	SrcGUID string `ch:"src_guid"`
	SrcPort uint8  `ch:"src_port"`
}

// fabricSurvey adds up what a job met on one fabric, period by period.
type fabricSurvey struct {
	db     *store.Store
	job    *Job
	answer JobOnFabric
	// hosts are those of the job that the fabric has.
	hosts map[string]bool
	// linkPlaces gives the place in answer.Links of each link direction, by its two ends.
	linkPlaces map[[2]topology.Port]int
	neighbours []neighbourOnLink
	hostBytes  hostBytes
	roots      []rootMinute
	// scopes has the job's links in each period.
	scopes []periodScope
}

type hostBytes struct {
	Sent    uint64 `ch:"sent"`
	Jobless uint64 `ch:"jobless"`
}

func newFabricSurvey(db *store.Store, fabric string, job *Job) *fabricSurvey {
	return &fabricSurvey{
		db: db, job: job, hosts: map[string]bool{}, linkPlaces: map[[2]topology.Port]int{},
		answer: JobOnFabric{Fabric: fabric, Unattributed: []timerange.Range{}, Untraced: []timerange.Range{}, Troubles: []Trouble{}, Links: []JobLink{}},
	}
}

func (f *fabricSurvey) add(ctx context.Context, fabric *topology.Fabric, p period) error {
	adapters := hostsOn(fabric, p.runs)
	if len(adapters) == 0 {
		return nil
	}
	for _, host := range adapters {
		f.hosts[host] = true
	}
	params := store.Params{
		"fabric": f.answer.Fabric, "from": p.From.Unix(), "until": p.Until.Unix(),
		"parts": partsOf(f.job.ID), "cluster": f.job.Run.Cluster, "user": f.job.Run.User,
	}
	minutes, err := store.Value[[]time.Time](ctx, f.db, jobMinutesSQL, params)
	if err != nil {
		return err
	}
	f.answer.Minutes += uint64(len(minutes))
	f.answer.Unattributed = append(f.answer.Unattributed, without(p.Range, minutes)...)

	links, err := findLinks(ctx, f.db, fabric, adapters, len(minutes), params)
	if err != nil {
		return err
	}
	troubles, err := findTroubles(ctx, f.db, fabric, links, params)
	if err != nil {
		return err
	}
	for _, trouble := range troubles {
		trouble.Range = p.Range
		f.answer.Troubles = append(f.answer.Troubles, trouble)
	}
	f.addLinks(links)
	f.addScope(fabric, links, p.Range)
	if err := f.addHostBytes(ctx, params); err != nil {
		return err
	}
	if err := f.addRoots(ctx, params); err != nil {
		return err
	}
	return f.addNeighbours(ctx, links, params)
}

func (f *fabricSurvey) addHostBytes(ctx context.Context, params store.Params) error {
	rows, err := store.Select[hostBytes](ctx, f.db, jobJoblessSQL, params)
	for _, row := range rows {
		f.hostBytes.Sent += row.Sent
		f.hostBytes.Jobless += row.Jobless
	}
	return err
}

func (f *fabricSurvey) addLinks(links []JobLink) {
	for _, link := range links {
		ends := [2]topology.Port{link.src, link.dst}
		if place, seen := f.linkPlaces[ends]; seen {
			f.answer.Links[place].add(link)
		} else {
			f.linkPlaces[ends] = len(f.answer.Links)
			f.answer.Links = append(f.answer.Links, link)
		}
	}
}

// addNeighbours counts other jobs only on this job's links. The query also finds almost idle links that the job never used,
// since an estimate can give it a large share of those.
func (f *fabricSurvey) addNeighbours(ctx context.Context, links []JobLink, params store.Params) error {
	isJobs := map[topology.Port]bool{}
	for _, link := range links {
		isJobs[link.src] = true
	}
	rows, err := store.Select[neighbourOnLink](ctx, f.db, jobPartsSQL+jobNeighboursSQL, params)
	for _, row := range rows {
		if isJobs[store.PortOf(row.SrcGUID, row.SrcPort)] {
			f.neighbours = append(f.neighbours, row)
		}
	}
	return err
}

func (f *fabricSurvey) result() JobOnFabric {
	slices.SortStableFunc(f.answer.Links, func(a, b JobLink) int { return cmp.Compare(b.Bytes, a.Bytes) })
	f.answer.JoblessShare = float64(f.hostBytes.Jobless) / float64(max(1, f.hostBytes.Sent))
	f.answer.Neighbours = sumNeighbours(f.neighbours)
	f.answer.SlowedBy, f.answer.Slowed, f.answer.RootsWithUnreadLinks = sumSlowdowns(f.roots), sumSlowedJobs(f.roots), rootsWithUnreadLinks(f.roots)
	return f.answer
}

func sumNeighbours(rows []neighbourOnLink) []Neighbour {
	all, places, counted := []Neighbour{}, map[Neighbour]int{}, map[neighbourOnLink]bool{}
	for _, row := range rows {
		key := Neighbour{Job: row.Job, Cluster: row.Cluster, User: row.User}
		if _, seen := places[key]; !seen {
			places[key], all = len(all), append(all, key)
			all[places[key]].MarginBytes = new(uint64)
		}
		n := &all[places[key]]
		n.Bytes += row.Bytes
		n.JointBytes += row.JointBytes
		n.MarginBytes = addMargins(n.MarginBytes, row.MarginBytes)
		n.Method = weaker(n.Method, row.Method)
		if link := (neighbourOnLink{key, row.SrcGUID, row.SrcPort}); !counted[link] {
			counted[link] = true
			n.Links++
		}
	}
	slices.SortFunc(all, func(a, b Neighbour) int {
		return cmp.Or(cmp.Compare(b.Bytes+b.JointBytes, a.Bytes+a.JointBytes), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.User, b.User))
	})
	return all
}

// weaker returns the less sure of two methods, of which either may be empty. Their names sort from the weakest.
func weaker(a, b string) string { return min(cmp.Or(a, b), cmp.Or(b, a)) }
