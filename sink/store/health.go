package store

import (
	"context"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Mute keeps findings out of reports and alerts for a while. Zero fields stand for all.
type Mute struct {
	Fabric  string    `ch:"fabric" json:"fabric"`
	GUID    string    `ch:"guid" json:"guid"`
	Port    uint8     `ch:"port" json:"port"`
	Finding string    `ch:"finding" json:"finding"`
	Name    string    `ch:"name" json:"name"`
	Until   time.Time `ch:"until" json:"until"`
	Reason  string    `ch:"reason" json:"reason"`
}

// SetMutes replaces the mutes for the same ports and findings. One that ends in the past ends them.
func (s *Store) SetMutes(ctx context.Context, mutes []Mute) error {
	return s.insertAtHome(ctx, "mute_log", []column{
		columnOf("fabric", mutes, func(m *Mute) string { return m.Fabric }),
		columnOf("guid", mutes, func(m *Mute) string { return m.GUID }),
		columnOf("port", mutes, func(m *Mute) uint8 { return m.Port }),
		columnOf("finding", mutes, func(m *Mute) string { return m.Finding }),
		columnOf("name", mutes, func(m *Mute) string { return m.Name }),
		columnOf("until", mutes, func(m *Mute) time.Time { return m.Until }),
		columnOf("reason", mutes, func(m *Mute) string { return m.Reason }),
	})
}

// SetThreshold changes one of link_health's thresholds. A nil value brings back its default.
func (s *Store) SetThreshold(ctx context.Context, name string, value *float64) error {
	return s.insertAtHome(ctx, "threshold_log", []column{cell("name", name), cell("value", value)})
}

// SetMulticastGroups replaces a fabric's multicast groups.
func (s *Store) SetMulticastGroups(ctx context.Context, fabric string, groups []topology.MulticastGroup) error {
	type group = topology.MulticastGroup
	return s.insertAtHome(ctx, "multicast_groups", []column{
		cell("fabric", fabric),
		arrayCell("mgids", groups, func(g *group) string { return g.MGID.String() }),
		arrayCell("mtus", groups, func(g *group) uint16 { return g.MTU }),
		arrayCell("broadcasts", groups, func(g *group) bool { return g.IsBroadcast() }),
	})
}

// RecordSweep notes that a watcher swept the fabric just now. Failure is empty if that went well.
func (s *Store) RecordSweep(ctx context.Context, fabric string, every time.Duration, failure string) error {
	return s.insertAtHome(ctx, "topology_sweeps", []column{
		cell("fabric", fabric), cell("time", time.Now()), cell("every_s", uint32(every.Seconds())), cell("failure", failure),
	})
}
