package attribution

import (
	"context"
	_ "embed"
	"io"
	"time"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/usage.sql
	usageSQL string
	//go:embed queries/seen_down.sql
	seenDownSQL string
)

type linkRow struct {
	store.LinkUsers
	HostSent     uint64 `ch:"host_sent"`
	HostReceived uint64 `ch:"host_received"`
	// CapacityBits is what it could have carried while it was measured, or 0 if unknown.
	CapacityBits float64 `ch:"capacity_bits"`
	// withWaits fills in the rest. Peak and BusySeconds are 0 if unknown. WaitShare is of WaitSeconds, which are 0 if nobody read the waits.
	Peak        float64 `ch:"peak"`
	BusySeconds float64 `ch:"busy_seconds"`
	WaitShare   float64 `ch:"wait_share"`
	WaitSeconds float64 `ch:"wait_seconds"`
}

func (r *linkRow) src() topology.Port { return store.PortOf(r.SrcGUID, r.SrcPort) }

type portRow struct {
	GUID string `ch:"src_guid"`
	Port uint8  `ch:"src_port"`
}

// AttributeAll works through minutes in order, with a progress line.
func (a *Attributor) AttributeAll(ctx context.Context, minutes []Minute, messages io.Writer) error {
	if err := a.Summarize(ctx, minutes); err != nil {
		return err
	}
	progress := terminal.NewProgress(messages, "Attributing "+terminal.Count(len(minutes), "minute"), int64(len(minutes)))
	defer progress.Done()
	for i, minute := range minutes {
		if err := a.Attribute(ctx, minute); err != nil {
			return err
		}
		progress.Set(int64(i + 1))
	}
	return nil
}

// Summarize fills tier_usage, which is quick, so that it need not wait for a backlog.
// It must come before Attribute, which marks a minute as done.
func (a *Attributor) Summarize(ctx context.Context, minutes []Minute) error {
	const mostAtOnce = 20 * 60
	groups := map[store.MinuteInputs][]int64{}
	for _, m := range minutes {
		group := store.MinuteInputs{Fabric: m.inputs.Fabric, StartS: m.inputs.StartS / mostAtOnce, Snapshot: m.snapshot}
		groups[group] = append(groups[group], m.inputs.StartS)
	}
	for group, starts := range groups {
		network, err := a.networks.Get(ctx, group.Snapshot)
		if err != nil {
			return err
		}
		snapshot := &topology.Snapshot{ID: group.Snapshot, FabricName: group.Fabric, Fabric: network.Fabric}
		if err := a.store.SummarizeTiersUnder(ctx, snapshot, starts); err != nil {
			return err
		}
	}
	return nil
}

func (a *Attributor) measurementsOf(ctx context.Context, m Minute, links []linkRow) (measurements, error) {
	measured := measurements{rows: make(map[topology.Port]linkRow, len(links)), seenDown: map[topology.Port]bool{}}
	for _, link := range links {
		measured.rows[link.src()] = link
	}
	params := store.Params{"fabric": m.inputs.Fabric, "start": m.inputs.StartS, "whole_ms": store.WholeMinute.Milliseconds()}
	down, err := store.SelectLatest[portRow](ctx, a.store, seenDownSQL, params)
	for _, port := range down {
		measured.seenDown[store.PortOf(port.GUID, port.Port)] = true
	}
	return measured, err
}

// Attribute works one minute out, and replaces what was stored for it.
func (a *Attributor) Attribute(ctx context.Context, m Minute) error {
	// The microseconds are left for StoreOwnersAndLeaves to count in.
	result := &store.AttributedMinute{MinuteInputs: m.inputs, ReadAt: time.Now().Truncate(time.Millisecond)}
	network, err := a.networks.Get(ctx, m.snapshot)
	if err != nil {
		return err
	}
	params := store.Params{"fabric": m.inputs.Fabric, "start": m.inputs.StartS}
	links, err := store.SelectLatest[linkRow](ctx, a.store, usageSQL, params)
	if err != nil {
		return err
	}
	measured, err := a.measurementsOf(ctx, m, links)
	if err != nil {
		return err
	}
	result.Owners = accountFor(network.Fabric, m.Start(), m.jobsWithin(jobMargin), links)
	result.Leaves = measured.leaves(network.Fabric)
	if m.keepsUsers {
		err = a.store.StoreOwnersAndLeaves(ctx, result)
	} else {
		err = a.storeWithUsers(ctx, m, network, links, result)
	}
	if err != nil {
		return err
	}
	a.done.Inc()
	a.seconds.Set(time.Since(result.ReadAt).Seconds())
	return nil
}

// storeWithUsers adds the links' users and the roots of congestion to a result, and stores it.
func (a *Attributor) storeWithUsers(ctx context.Context, m Minute, network *routing.Network, links []linkRow, result *store.AttributedMinute) error {
	if err := a.findUsers(ctx, m, network, links, result); err != nil {
		return err
	}
	links, err := a.withWaits(ctx, m, links)
	if err != nil {
		return err
	}
	result.Roots = findRoots(network, links, result.Links)
	return a.store.StoreAttribution(ctx, result)
}
