package show

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/sink/store"
)

// Jobs are those that work on the subject would disturb.
type Jobs struct {
	// Running hold a host at an end of the links. It is nil if no job at all is stored for the recent time.
	Running []store.JobRun `json:"running"`
	// Sent and Received divide the links' recent traffic, as "who" does. Each is nil if no minute of it is attributed.
	Sent     []who.User `json:"sent"`
	Received []who.User `json:"received"`
}

func (a *Answer) addJobs(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, place topology.Place, now time.Time) error {
	if len(a.Links) == 0 {
		return nil
	}
	if err := a.addRunningJobs(ctx, db, now); err != nil {
		return err
	}
	users, err := who.OfLinks(ctx, db, snapshot, place, topology.Place{}, a.Recent)
	if errors.Is(err, who.ErrNoCable) {
		return nil
	} else if err != nil {
		return err
	}
	if sent := users.Directions[0]; sent.Minutes > 0 {
		a.Jobs.Sent = sent.Jobs
	}
	if received := users.Directions[1]; received.Minutes > 0 {
		a.Jobs.Received = received.Jobs
	}
	return nil
}

func (a *Answer) addRunningJobs(ctx context.Context, db *store.Store, now time.Time) error {
	runs, err := db.JobRuns(ctx, a.Recent.From, a.Recent.Until)
	if err != nil || len(runs) == 0 {
		return err
	}
	clusterFabrics, err := db.ClusterFabrics(ctx)
	hosts := a.hosts()
	a.Jobs.Running = slices.DeleteFunc(runs, func(run store.JobRun) bool {
		return !run.CountedUntil.After(now) || !clusterFabrics.MayRunOn(run.Cluster, a.Fabric) ||
			!slices.ContainsFunc(run.Hosts, func(host string) bool { return hosts[host] })
	})
	return err
}

// hosts returns those at the links' ends, as jobs name them.
func (a *Answer) hosts() map[string]bool {
	hosts := map[string]bool{}
	for _, end := range a.ends() {
		if end.Node.Host != "" {
			hosts[jobs.HostKey(end.Node.Host)] = true
		}
	}
	return hosts
}
