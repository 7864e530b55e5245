package verify

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/terminal"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/checkpoints.sql
	checkpointsSQL string
	//go:embed queries/last_sweep.sql
	lastSweepSQL string
)

type checkpoint struct {
	State string `ch:"state"`
}

// StoredCounters reads the workers' checkpoints, which have each port's last sample. The tables of errors hold only rises.
func StoredCounters(ctx context.Context, db *store.Store, snapshot *topology.Snapshot) (Counters, error) {
	checkpoints, err := store.Select[checkpoint](ctx, db, checkpointsSQL, nil)
	if store.IsAccessDenied(err) {
		return Counters{WhyNone: fmt.Sprintf("this user may not read them; GRANT SELECT ON %s.checkpoints to it, or add --poll", db.Database())}, nil
	}
	if err != nil {
		return Counters{}, err
	}
	counters := Counters{WhyNone: "no worker has saved this fabric's counters yet; add --poll to read them now"}
	resolver := topology.NewResolver(snapshot.Fabric, snapshot.Agents)
	for _, saved := range checkpoints {
		var state schema.TrackerState
		if err := state.UnmarshalVT([]byte(saved.State)); err != nil {
			return Counters{}, fmt.Errorf("damaged checkpoint: %w", err)
		}
		for _, agent := range state.Agents {
			if agent.Fabric == snapshot.FabricName {
				counters.addAgent(agent, resolver)
			}
		}
	}
	return counters, nil
}

func (c *Counters) addAgent(agent *schema.AgentState, resolver *topology.Resolver) {
	address, _ := netip.AddrFromSlice(agent.Address)
	for _, baseline := range agent.Ports {
		if baseline.Ifindex > math.MaxUint32 {
			continue // It is a packet sampler.
		}
		// Only an InfiniBand port has these counters, so another kind adds no reading.
		node, number, _ := resolver.Resolve(topology.Interface{
			Agent: address, SubAgent: agent.SubAgent, HostName: agent.HostName, Node: topology.GUID(agent.NodeGuid),
			IfIndex: uint32(baseline.Ifindex), InfiniBand: true,
		})
		for i := range baseline.Errors {
			baseline.Errors[i]-- // They are saved as one more, so 0 becomes schema.Unknown.
		}
		if node != nil {
			c.Add(topology.Port{Node: node.GUID, Number: number}, time.UnixMilli(baseline.ReceivedUnixMs), baseline.Errors)
		}
	}
}

type lastSweep struct {
	Time       time.Time `ch:"last_sweep"`
	Unanswered uint32    `ch:"unanswered"`
}

// SnapshotDoubts says in which ways a stored snapshot may differ from the fabric, for Input.NotChecked.
func SnapshotDoubts(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, now time.Time) ([]string, error) {
	sweeps, err := store.Select[lastSweep](ctx, db, lastSweepSQL, store.Params{"fabric": snapshot.FabricName})
	if store.IsAccessDenied(err) {
		return []string{fmt.Sprintf("whether sweeps confirm the snapshot; GRANT SELECT ON %s.topology_sweeps to this user", db.Database())}, nil
	}
	if err != nil {
		return nil, err
	}
	// The snapshot's own time says nothing, since a load of labels or of an old dump stores one with no look at the fabric.
	last := sweeps[0]
	if last.Time.Unix() <= 0 {
		return []string{"the cabling as it is now, since no sweep has confirmed the snapshot; --poll looks now"}, nil
	}
	// Cables are often moved a moment before they are verified, so even a young sweep may be too old.
	doubts := []string{"changes in the last " + terminal.Age(now.Sub(last.Time)) + ", in which no sweep has confirmed the snapshot; --poll looks now"}
	if last.Unanswered > 0 && now.Sub(last.Time) <= staleAfter {
		doubts = append(doubts, Unanswered(int(last.Unanswered)))
	}
	return doubts, nil
}

// Unanswered words the links that a sweep could not follow, for Input.NotChecked.
func Unanswered(links int) string {
	return "the far end of " + terminal.Count(links, "link") + ", which did not answer the sweep"
}
