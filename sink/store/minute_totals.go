package store

import (
	"context"
	"math"
	"time"

	"github.com/ibscope/ibscope/enrich/attribution"
)

// Owner is whom a host's bytes are put down to. The view account_usage explains the fields.
type Owner struct{ Cluster, Account, User, Unassigned, Role string }

// OwnerUsage is an owner's part of the hosts' bytes in a minute.
type OwnerUsage struct {
	Owner
	TxBytes, RxBytes, EstimatedBytes uint64
}

// LeafUsage is a leaf switch in a minute. The view leaf_usage explains the fields.
type LeafUsage struct {
	GUID, Name                                       string
	HostLinks, Uplinks, SideLinks, UnmeasuredLinks   uint8
	HostCapacityBps, UplinkCapacityBps               uint64
	FromHostsBytes, ToHostsBytes, UpBytes, DownBytes uint64
	// These are nil if unknown.
	UpUtilization, DownUtilization, MaxUplinkUtilization *float32
}

type storedFit struct {
	WorkedAt    time.Time `ch:"worked_at"`
	ByTables    bool      `ch:"by_tables"`
	Misfit      *float64  `ch:"misfit"`
	IDs         []string  `ch:"ids"`
	Users       []string  `ch:"users"`
	Accounts    []string  `ch:"accounts"`
	Clusters    []string  `ch:"clusters"`
	Hosts       []uint32  `ch:"hosts"`
	SharedHosts []uint32  `ch:"shared_hosts"`
	TxBytes     []uint64  `ch:"tx_bytes"`
	RxBytes     []uint64  `ch:"rx_bytes"`
	CongestionRoots
}

// StoreOwnersAndLeaves replaces only those two parts of a minute.
// It does nothing if the minute has meanwhile been attributed from other inputs.
func (s *Store) StoreOwnersAndLeaves(ctx context.Context, m *AttributedMinute) error {
	fits, err := SelectLatest[storedFit](ctx, s, sql("stored_fit"), Params{
		"fabric": m.Fabric, "start": m.StartS, "snapshot": m.Snapshot, "measured_ms": m.MeasuredMs, "packets": m.Packets, "jobs_hash": m.JobsHash,
	})
	if err != nil || len(fits) == 0 {
		return err
	}
	// A microsecond is enough to replace the row. Within the same millisecond, the hour's users need not be summed again.
	fit, whole := fits[0], *m
	whole.ReadAt, whole.ByTables, whole.Misfit, whole.Jobs = fit.WorkedAt.Add(time.Microsecond), fit.ByTables, math.NaN(), nil
	whole.Roots = fit.CongestionRoots
	if fit.Misfit != nil {
		whole.Misfit = *fit.Misfit
	}
	for i, id := range fit.IDs {
		whole.Jobs = append(whole.Jobs, attribution.JobUsage{
			Job: id, User: fit.Users[i], Account: fit.Accounts[i], Cluster: fit.Clusters[i],
			Hosts: fit.Hosts[i], SharedHosts: fit.SharedHosts[i], TxBytes: fit.TxBytes[i], RxBytes: fit.RxBytes[i],
		})
	}
	return s.markAttributed(ctx, &whole)
}

func ownerCells(owners []OwnerUsage) []column {
	type owner = OwnerUsage
	return []column{
		arrayCell("owners.cluster", owners, func(o *owner) string { return o.Cluster }),
		arrayCell("owners.account", owners, func(o *owner) string { return o.Account }),
		arrayCell("owners.user", owners, func(o *owner) string { return o.User }),
		arrayCell("owners.unassigned", owners, func(o *owner) string { return o.Unassigned }),
		arrayCell("owners.role", owners, func(o *owner) string { return o.Role }),
		arrayCell("owners.tx_bytes", owners, func(o *owner) uint64 { return o.TxBytes }),
		arrayCell("owners.rx_bytes", owners, func(o *owner) uint64 { return o.RxBytes }),
		arrayCell("owners.estimated_bytes", owners, func(o *owner) uint64 { return o.EstimatedBytes }),
	}
}

func leafCells(leaves []LeafUsage) []column {
	type leaf = LeafUsage
	return []column{
		arrayCell("leaves.guid", leaves, func(l *leaf) string { return l.GUID }),
		arrayCell("leaves.name", leaves, func(l *leaf) string { return l.Name }),
		arrayCell("leaves.host_links", leaves, func(l *leaf) uint8 { return l.HostLinks }),
		arrayCell("leaves.uplinks", leaves, func(l *leaf) uint8 { return l.Uplinks }),
		arrayCell("leaves.side_links", leaves, func(l *leaf) uint8 { return l.SideLinks }),
		arrayCell("leaves.unmeasured_links", leaves, func(l *leaf) uint8 { return l.UnmeasuredLinks }),
		arrayCell("leaves.host_capacity_bps", leaves, func(l *leaf) uint64 { return l.HostCapacityBps }),
		arrayCell("leaves.uplink_capacity_bps", leaves, func(l *leaf) uint64 { return l.UplinkCapacityBps }),
		arrayCell("leaves.from_hosts_bytes", leaves, func(l *leaf) uint64 { return l.FromHostsBytes }),
		arrayCell("leaves.to_hosts_bytes", leaves, func(l *leaf) uint64 { return l.ToHostsBytes }),
		arrayCell("leaves.up_bytes", leaves, func(l *leaf) uint64 { return l.UpBytes }),
		arrayCell("leaves.down_bytes", leaves, func(l *leaf) uint64 { return l.DownBytes }),
		arrayCell("leaves.up_utilization", leaves, func(l *leaf) *float32 { return l.UpUtilization }),
		arrayCell("leaves.down_utilization", leaves, func(l *leaf) *float32 { return l.DownUtilization }),
		arrayCell("leaves.max_uplink_utilization", leaves, func(l *leaf) *float32 { return l.MaxUplinkUtilization }),
	}
}
