package attribution

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/measured.sql
	measuredSQL string
	//go:embed queries/attributed.sql
	attributedSQL string
)

// Minute is one that is to be attributed.
type Minute struct {
	// inputs are what it will be stored under. If it keeps its users, they may name an older snapshot.
	inputs   store.MinuteInputs
	snapshot uint32
	// runs are all the jobs of the range that it was found in.
	runs           []jobs.Job
	clusterFabrics store.ClusterFabrics
	// keepsUsers is set if the links' users stay as they are. Finding them takes most of a minute's work.
	keepsUsers bool
	windowPlan
}

// Start returns when it begins.
func (m Minute) Start() time.Time { return time.Unix(m.inputs.StartS, 0) }

// jobsWithin returns the jobs that ran in the minute, or within a margin of it.
func (m Minute) jobsWithin(margin time.Duration) []jobs.Job {
	return m.jobsIn(m.Start().Add(-margin), m.Start().Add(time.Minute+margin))
}

func (m Minute) jobsIn(from, until time.Time) (running []jobs.Job) {
	for i := range m.runs {
		if m.runs[i].RanIn(from, until) && m.clusterFabrics.MayRunOn(m.runs[i].Cluster, m.inputs.Fabric) {
			running = append(running, m.runs[i])
		}
	}
	return running
}

// Stale returns the minutes that start in a range and are not up to date, newest first.
func (a *Attributor) Stale(ctx context.Context, from, until time.Time) ([]Minute, error) {
	from, until = from.Truncate(time.Minute), until.Add(time.Minute-1).Truncate(time.Minute)
	around := timerange.Range{From: from.Add(-windowReach), Until: until.Add(windowReach)}
	params := store.Params{"fabric": a.config.Fabric, "from": around.From.Unix(), "until": around.Until.Unix()}
	measured, err := store.Select[store.MinuteInputs](ctx, a.store, measuredSQL, params)
	if err != nil || len(measured) == 0 {
		return nil, err
	}
	attributed, err := store.Select[store.MinuteInputs](ctx, a.store, attributedSQL, params)
	if err != nil {
		return nil, err
	}
	refs, err := a.store.SnapshotsAfter(ctx, 0)
	if err != nil {
		return nil, err
	}
	stored, err := a.store.JobRuns(ctx, around.From.Add(-jobMargin), around.Until.Add(jobMargin))
	if err != nil {
		return nil, err
	}
	clusterFabrics, err := a.store.ClusterFabrics(ctx)
	if err != nil {
		return nil, err
	}
	peers, err := a.store.PeerMinutes(ctx, around.From, around.Until)
	if !a.canDoWithout(err, "hosts' connections") {
		return nil, err
	}
	runs := make([]jobs.Job, len(stored))
	for i := range stored {
		runs[i] = stored[i].Job()
	}
	before := map[store.MinuteInputs]store.MinuteInputs{}
	for _, inputs := range attributed {
		before[key(inputs)] = inputs
	}
	history, hashes, now := enrich.NewHistory(refs), newInputHashes(around, runs, measured, peers), time.Now()
	var stale []Minute
	for _, inputs := range measured {
		if inputs.StartS < from.Unix() || inputs.StartS >= until.Unix() {
			continue
		}
		index := hashes.index(inputs.StartS)
		inputs.Snapshot, inputs.JobsHash = history.At(inputs.Fabric, (inputs.StartS+30)*1000), hashes.jobs[index]
		plan := hashes.planWindow(inputs, now)
		inputs.WindowHash = hashes.hashWindow(inputs, plan)
		old := before[key(inputs)]
		ownersHash := hashOwners(inputs, hashes.edges[index])
		inputs.OwnersHash = old.OwnersHash
		// Packet samples expire before minutes do, and an estimate must not replace what they showed.
		minute := Minute{inputs: inputs, snapshot: inputs.Snapshot, runs: runs, clusterFabrics: clusterFabrics, windowPlan: plan}
		if old == inputs || old.Packets > inputs.Packets {
			minute.inputs, minute.keepsUsers = old, true
		}
		minute.inputs.OwnersHash = ownersHash
		if inputs.Snapshot != 0 && minute.inputs != old {
			stale = append(stale, minute)
		}
	}
	// A minute is stored under the inputs found here. Were its rows then read from a replica that is
	// behind, it would look up to date for good.
	if len(stale) > 0 {
		if err := a.store.CatchUp(ctx, "rollup_minutes", "raw_packets", "node_polls", "raw_samples", "peer_reports"); err != nil {
			return nil, err
		}
	}
	return newestFirst(stale), nil
}

func key(inputs store.MinuteInputs) store.MinuteInputs {
	return store.MinuteInputs{Fabric: inputs.Fabric, StartS: inputs.StartS}
}

// newestFirst keeps the first of any that are the same minute.
func newestFirst(minutes []Minute) []Minute {
	slices.SortStableFunc(minutes, func(a, b Minute) int {
		return cmp.Or(cmp.Compare(b.inputs.StartS, a.inputs.StartS), cmp.Compare(a.inputs.Fabric, b.inputs.Fabric))
	})
	return slices.CompactFunc(minutes, func(a, b Minute) bool { return key(a.inputs) == key(b.inputs) })
}

// notAmong returns those found that are new, or have changed since they began to wait.
func notAmong(waiting, found []Minute) []Minute {
	known := map[store.MinuteInputs]bool{}
	for _, m := range waiting {
		known[m.inputs] = true
	}
	return slices.DeleteFunc(slices.Clone(found), func(m Minute) bool { return known[m.inputs] })
}
