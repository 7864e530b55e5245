package findings

import (
	"context"
	_ "embed"
	"time"

	"github.com/ibscope/ibscope/enrich"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/base/snapshotcache"
	"github.com/ibscope/ibscope/sink/store"
)

var (
	//go:embed queries/ports.sql
	portsSQL string
	//go:embed queries/repairs.sql
	repairsSQL string
)

// sight is what a round can ask about a fabric besides its findings. Most rounds ask nothing, so each answer is fetched on first use.
type sight interface {
	topology() *topology.Fabric
	port(topology.Port) portState
	// repairedAt returns the time of a link's last repair within a day, or zero.
	repairedAt(topology.Port) time.Time
	// hasMute reports whether a mute with just this GUID, port and kind of finding is in force.
	hasMute(store.Mute) bool
}

// portState is what port_status says of a port.
type portState uint8

const (
	portUp portState = iota
	portDown
	portSilent
	// portUnknown is one that was never heard from, or whose source gives no state.
	portUnknown
)

// storedSight asks ClickHouse. After a failure it gives empty answers, and the round must be dropped.
type storedSight struct {
	ctx       context.Context
	db        *store.Store
	snapshots *snapshotcache.Cache[*topology.Fabric]
	name      string
	now       time.Time

	fabric  *topology.Fabric
	ports   map[topology.Port]portState
	repairs map[topology.Port]time.Time
	mutes   map[store.Mute]bool
	err     error
}

func (s *storedSight) note(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *storedSight) topology() *topology.Fabric {
	if s.fabric != nil {
		return s.fabric
	}
	refs, err := s.db.Snapshots(s.ctx)
	if id := enrich.NewHistory(refs).At(s.name, s.now.UnixMilli()); id != 0 {
		s.fabric, err = s.snapshots.Get(s.ctx, id)
	}
	s.note(err)
	if s.fabric == nil {
		s.fabric = &topology.Fabric{}
	}
	return s.fabric
}

func (s *storedSight) port(port topology.Port) portState {
	if s.ports == nil {
		type row struct {
			GUID  string `ch:"guid"`
			Port  uint8  `ch:"port"`
			State uint8  `ch:"port_state"`
		}
		rows, err := store.Select[row](s.ctx, s.db, portsSQL, store.Params{"fabric": s.name})
		s.note(err)
		s.ports = map[topology.Port]portState{}
		for _, r := range rows {
			s.ports[store.PortOf(r.GUID, r.Port)] = portState(r.State)
		}
	}
	return s.ports[port]
}

func (s *storedSight) repairedAt(port topology.Port) time.Time {
	if s.repairs == nil {
		type row struct {
			GUID string    `ch:"end_guid"`
			Port uint8     `ch:"end_port"`
			Time time.Time `ch:"repaired"`
		}
		rows, err := store.Select[row](s.ctx, s.db, repairsSQL, store.Params{"fabric": s.name, "now": s.now.Unix()})
		s.note(err)
		s.repairs = map[topology.Port]time.Time{}
		for _, r := range rows {
			s.repairs[store.PortOf(r.GUID, r.Port)] = r.Time
		}
	}
	return s.repairs[port]
}

func (s *storedSight) hasMute(mute store.Mute) bool {
	if s.mutes == nil {
		all, err := health.ListMutes(s.ctx, s.db)
		s.note(err)
		s.mutes = map[store.Mute]bool{}
		for _, m := range all.Mutes {
			if m.Fabric == s.name {
				s.mutes[store.Mute{GUID: m.GUID, Port: m.Port, Finding: m.Finding}] = true
			}
		}
	}
	return s.mutes[mute]
}

// byFabric keeps the order of each fabric's findings.
func byFabric(rows []health.Finding) map[string][]health.Finding {
	grouped := map[string][]health.Finding{}
	for _, row := range rows {
		grouped[row.Fabric] = append(grouped[row.Fabric], row)
	}
	return grouped
}
