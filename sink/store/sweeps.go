package store

import (
	"context"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Sweep is how one of a watcher's sweeps went.
type Sweep struct {
	Fabric string
	Every  time.Duration
	// Failure is empty if it went well.
	Failure string
	// UnansweredLinks is how many links may be there, though their far ends did not answer.
	UnansweredLinks int
	Manager         SubnetManager
}

// ManagerState says how many subnet managers are master.
type ManagerState string

// The states. With the empty one the watcher has no way to ask, and with ManagerUnwatched it was told not to.
const (
	OneMaster        ManagerState = "master"
	NoMaster         ManagerState = "none"
	SeveralMasters   ManagerState = "several"
	ManagerUnknown   ManagerState = "unknown"
	ManagerUnwatched ManagerState = "off"
)

// SubnetManager is what a sweep saw of a fabric's subnet managers.
type SubnetManager struct {
	State ManagerState
	// Seen is when they answered.
	Seen time.Time
	// Evidence explains any state but OneMaster.
	Evidence string
	Standbys int
	// The rest is about the master with the best claim.
	Node, PortGUID topology.GUID
	Name           string
	LID            uint16
	Priority       uint8
	Activity       uint32
}

// StoreSweep notes that a watcher swept the fabric just now.
func (s *Store) StoreSweep(ctx context.Context, sweep Sweep) error {
	m, now := sweep.Manager, time.Now()
	if m.Seen.IsZero() {
		m.Seen = now
	}
	return s.insertAtHome(ctx, "topology_sweeps", []column{
		cell("fabric", sweep.Fabric), cell("time", now), cell("every_s", uint32(sweep.Every.Seconds())), cell("failure", sweep.Failure),
		cell("unanswered_links", uint32(sweep.UnansweredLinks)),
		cell("sm_state", string(m.State)), cell("sm_time", m.Seen), cell("sm_evidence", m.Evidence), cell("sm_standbys", uint16(m.Standbys)),
		cell("sm_guid", uint64(m.Node)), cell("sm_port_guid", uint64(m.PortGUID)), cell("sm_name", m.Name),
		cell("sm_lid", m.LID), cell("sm_priority", m.Priority), cell("sm_activity", m.Activity),
	})
}
