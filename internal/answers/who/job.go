package who

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/job_links.sql
	jobLinksSQL string
	//go:embed queries/job_usage.sql
	jobUsageSQL string
	//go:embed queries/job_neighbours.sql
	jobNeighboursSQL string
)

// Job is what one run of a job met, on every fabric that its hosts are on.
type Job struct {
	Run store.JobRun `json:"job"`
	timerange.Range
	Fabrics []JobOnFabric `json:"fabrics"`
	// Limit is the most lines of each table that Write shows.
	Limit int `json:"-"`
}

// JobOnFabric is the part of a Job that is about one fabric.
type JobOnFabric struct {
	Fabric string `json:"fabric"`
	// Minutes is how many of the range's are attributed.
	Minutes  uint64    `json:"minutes"`
	Troubles []Trouble `json:"troubles"`
	// Links are those of its hosts and those that carried its traffic, the most loaded first.
	Links      []JobLink   `json:"links"`
	Neighbours []Neighbour `json:"neighbours"`
}

// JobLink is a link direction while a job ran. Bytes, Bps and Share are the job's.
type JobLink struct {
	SrcGUID     string   `ch:"src_guid" json:"src_guid"`
	SrcPort     uint8    `ch:"src_port" json:"src_port"`
	SrcName     string   `json:"src_name"`
	DstGUID     string   `json:"dst_guid"`
	DstPort     uint8    `json:"dst_port"`
	DstName     string   `json:"dst_name"`
	Bytes       uint64   `ch:"bytes" json:"bytes"`
	Bps         float64  `ch:"bps_minutes" json:"bps"`
	Method      string   `ch:"method" json:"method"`
	Share       float64  `json:"share"`
	Utilization *float64 `ch:"utilization" json:"utilization"`
	WaitShare   *float64 `ch:"wait_share" json:"wait_share"`
	Congested   bool     `ch:"congested" json:"-"`

	link     *topology.Link
	src, dst topology.Port
}

// Neighbour is another job on the same links in the same minutes.
type Neighbour struct {
	Job    string `ch:"job" json:"job"`
	User   string `ch:"user" json:"user"`
	Links  uint64 `ch:"links" json:"links"`
	Bytes  uint64 `ch:"bytes" json:"bytes"`
	Method string `ch:"method" json:"method"`
}

// OfJob asks about the job's last run within a range, on one fabric or, if that is empty, on all.
func OfJob(ctx context.Context, db *store.Store, id, fabric string, within timerange.Range) (Job, error) {
	runs, err := store.Select[store.JobRun](ctx, db,
		"SELECT * FROM jobs WHERE job = @job AND start < toDateTime(@until) AND counted_until > toDateTime(@from) ORDER BY start DESC LIMIT 1",
		store.Params{"job": id, "from": within.From.Unix(), "until": within.Until.Unix()})
	if len(runs) == 0 {
		return Job{}, cmp.Or(err, fmt.Errorf(`%w %q is stored for that time; see "ibscope jobs --help"`, ErrNoRun, id))
	}
	j := Job{Run: runs[0], Fabrics: []JobOnFabric{}}
	j.Range = timerange.Range{
		From:  time.Unix(max(j.Run.Start.Unix(), within.From.Unix()), 0),
		Until: time.Unix(min(j.Run.CountedUntil.Unix(), within.Until.Unix()), 0),
	}.Widened(time.Minute)
	names, err := db.Fabrics(ctx)
	if err != nil {
		return j, err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return fabric != "" && name != fabric }) {
		snapshot, err := db.SnapshotAt(ctx, name, j.Until.Add(-time.Second))
		if err == nil {
			err = j.addFabric(ctx, db, snapshot)
		}
		if err != nil {
			return j, err
		}
	}
	return j, nil
}

func (j *Job) addFabric(ctx context.Context, db *store.Store, snapshot *topology.Snapshot) (err error) {
	isOwn := func(port topology.Port) bool {
		_, found := slices.BinarySearch(j.Run.Hosts, jobs.HostKey(snapshot.Fabric.Node(port.Node).Host))
		return found
	}
	if !slices.ContainsFunc(snapshot.Fabric.Links, func(l topology.Link) bool { return isOwn(l.A.Port) || isOwn(l.B.Port) }) {
		return nil
	}
	f := JobOnFabric{Fabric: snapshot.FabricName}
	params := store.Params{"fabric": f.Fabric, "job": j.Run.ID, "from": j.From.Unix(), "until": j.Until.Unix()}
	f.Minutes, err = store.Value[uint64](ctx, db,
		"SELECT uniqExact(time) FROM attributed_minutes WHERE fabric = @fabric AND time >= toDateTime(@from) AND time < toDateTime(@until)", params)
	if err != nil {
		return err
	}
	if err := f.findLinks(ctx, db, snapshot.Fabric, isOwn, params); err != nil {
		return err
	}
	if f.Troubles, err = findTroubles(ctx, db, snapshot.Fabric, f.Links, params); err != nil {
		return err
	}
	f.Neighbours, err = store.Select[Neighbour](ctx, db, jobNeighboursSQL, params)
	j.Fabrics = append(j.Fabrics, f)
	return err
}

func linksByPort(ctx context.Context, db *store.Store, query string, params store.Params) (map[topology.Port]JobLink, error) {
	rows, err := store.Select[JobLink](ctx, db, query, params)
	byPort := map[topology.Port]JobLink{}
	for _, row := range rows {
		byPort[store.PortOf(row.SrcGUID, row.SrcPort)] = row
	}
	return byPort, err
}

func (f *JobOnFabric) findLinks(ctx context.Context, db *store.Store, fabric *topology.Fabric, isOwn func(topology.Port) bool, params store.Params) error {
	loaded, err := linksByPort(ctx, db, jobLinksSQL, params)
	if err != nil {
		return err
	}
	// An estimate leaves a trickle on links that the job may never have used.
	var trickle uint64
	for _, l := range loaded {
		trickle = max(trickle, l.Bytes/200)
	}
	measured, err := linksByPort(ctx, db, jobUsageSQL, params)
	for i := range fabric.Links {
		link := &fabric.Links[i]
		for _, ends := range link.Directions() {
			l, all := loaded[ends[0]], measured[ends[0]]
			if l.Bytes <= trickle && !isOwn(ends[0]) && !isOwn(ends[1]) {
				continue
			}
			l.link, l.src, l.dst = link, ends[0], ends[1]
			l.SrcGUID, l.SrcPort, l.SrcName = l.src.Node.String(), l.src.Number, fabric.Node(l.src.Node).Name
			l.DstGUID, l.DstPort, l.DstName = l.dst.Node.String(), l.dst.Number, fabric.Node(l.dst.Node).Name
			l.Bps, l.Share = l.Bps/float64(max(1, f.Minutes)), float64(l.Bytes)/float64(max(1, l.Bytes, all.Bytes))
			l.Utilization, l.WaitShare, l.Congested = all.Utilization, all.WaitShare, all.Congested
			f.Links = append(f.Links, l)
		}
	}
	slices.SortStableFunc(f.Links, func(a, b JobLink) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return err
}
