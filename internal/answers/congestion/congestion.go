// Package congestion gives a minute's roots of congestion, each with the links and the jobs that wait behind it.
package congestion

import (
	"context"
	_ "embed"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/traced_minute.sql
	tracedMinuteSQL string
	//go:embed queries/roots.sql
	rootsSQL string
)

// Minute is the rows of congestion_roots for one minute.
type Minute struct {
	// Time is nil if attribution has traced no minute of the range. Congestion is then unknown.
	Time *time.Time `json:"time"`
	// Roots has the one with the most waiting behind it first.
	Roots []Root `json:"roots"`
}

// Root is a link direction that causes waiting.
type Root struct {
	who.Root
	// Found is false if this is only the last link that was seen to wait. LoadedBy is then empty, since its jobs are victims too.
	Found       bool     `json:"found"`
	Utilization *float64 `ch:"utilization" json:"utilization"`
	WaitShare   *float64 `ch:"wait_share" json:"wait_share"`
	// UnreadLinks is how many more links lead into it, with waits that nobody read.
	UnreadLinks  uint32        `ch:"unread_links" json:"unread_links"`
	LoadedBy     []Load        `json:"loaded_by"`
	WaitingJobs  []WaitingJob  `json:"waiting_jobs"`
	WaitingLinks []WaitingLink `json:"waiting_links"`
}

// Load is a job's share of a root's bytes.
type Load struct {
	who.JobName
	Share  float64  `json:"share"`
	Margin *float64 `json:"margin"`
}

// WaitingJob has the longest that one of a job's links waited behind a root.
type WaitingJob struct {
	who.JobName
	WaitedSeconds float64 `json:"waited_seconds"`
}

// WaitingLink is a link direction that waits behind a root. Its far end is empty if the snapshot has no link there.
type WaitingLink struct {
	SrcGUID   string  `json:"src_guid"`
	SrcPort   uint8   `json:"src_port"`
	SrcName   string  `json:"src_name"`
	DstGUID   string  `json:"dst_guid"`
	DstPort   uint8   `json:"dst_port"`
	DstName   string  `json:"dst_name"`
	WaitShare float64 `json:"wait_share"`
}

type row struct {
	Root
	Jobs            []string   `ch:"jobs"`
	Users           []string   `ch:"users"`
	Clusters        []string   `ch:"clusters"`
	Shares          []float64  `ch:"shares"`
	Margins         []*float64 `ch:"margins"`
	WaitingIDs      []string   `ch:"waiting_jobs"`
	WaitingUsers    []string   `ch:"waiting_users"`
	WaitingClusters []string   `ch:"waiting_clusters"`
	WaitingSeconds  []float64  `ch:"waiting_seconds"`
	LinkGUIDs       []string   `ch:"link_guids"`
	LinkPorts       []uint8    `ch:"link_ports"`
	LinkWaitShares  []float64  `ch:"link_wait_shares"`
}

// Latest gives the last minute of a range that attribution has traced.
func Latest(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, span timerange.Range) (m Minute, err error) {
	m.Roots = []Root{}
	params := store.Params{"fabric": snapshot.FabricName, "from": span.From.Unix(), "until": span.Until.Unix()}
	if m.Time, err = store.Value[*time.Time](ctx, db, tracedMinuteSQL, params); err != nil || m.Time == nil {
		return m, err
	}
	params["minute"] = m.Time.Unix()
	rows, err := store.Select[row](ctx, db, rootsSQL, params)
	farEnds := map[topology.Port]topology.Port{}
	for _, link := range snapshot.Fabric.Links {
		farEnds[link.A.Port], farEnds[link.B.Port] = link.B.Port, link.A.Port
	}
	for _, r := range rows {
		root := r.withJobs()
		for i, guid := range r.LinkGUIDs {
			link := WaitingLink{SrcGUID: guid, SrcPort: r.LinkPorts[i], WaitShare: r.LinkWaitShares[i]}
			near := store.PortOf(guid, link.SrcPort)
			if far, isCabled := farEnds[near]; isCabled {
				link.SrcName, link.DstName = snapshot.Fabric.Node(near.Node).Name, snapshot.Fabric.Node(far.Node).Name
				link.DstGUID, link.DstPort = far.Node.String(), far.Number
			}
			root.WaitingLinks = append(root.WaitingLinks, link)
		}
		m.Roots = append(m.Roots, root)
	}
	return m, err
}

func (r row) withJobs() Root {
	root := r.Root
	root.Found, root.LoadedBy, root.WaitingJobs, root.WaitingLinks = root.IsFound(), []Load{}, []WaitingJob{}, []WaitingLink{}
	for i, job := range r.Jobs {
		if root.Found {
			root.LoadedBy = append(root.LoadedBy, Load{who.JobName{Job: job, Cluster: r.Clusters[i], User: r.Users[i]}, r.Shares[i], r.Margins[i]})
		}
	}
	for i, job := range r.WaitingIDs {
		root.WaitingJobs = append(root.WaitingJobs, WaitingJob{who.JobName{Job: job, Cluster: r.WaitingClusters[i], User: r.WaitingUsers[i]}, r.WaitingSeconds[i]})
	}
	return root
}
