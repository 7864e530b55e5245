package topology

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/discovery"
	"github.com/ibscope/ibscope/sink/store"
)

// managerHistory is what this process has seen of the subnet manager. The view subnet_manager_changes has the lasting record.
type managerHistory struct {
	last store.SubnetManager
	// reached is set once the subnet managers could be asked.
	reached bool
}

// managerChanged reports another state, another master, or one that has restarted.
func managerChanged(before, now store.SubnetManager) bool {
	return now.State != before.State || now.PortGUID != before.PortGUID || now.Activity < before.Activity
}

// note logs what is new.
func (h *managerHistory) note(now store.SubnetManager, log *zap.Logger) {
	switch {
	case !managerChanged(h.last, now) && now.Evidence == h.last.Evidence, now.State == store.ManagerUnwatched:
	case now.State == "":
		log.Info("the subnet manager is not watched", zap.String("reason", now.Evidence))
	case now.State == store.OneMaster:
		log.Info("the subnet manager is master", zap.String("name", now.Name), zap.Stringer("port_guid", now.PortGUID), zap.Uint32("activity", now.Activity), zap.Int("standbys", now.Standbys))
	default:
		log.Warn("the fabric may not have one master subnet manager", zap.String("evidence", now.Evidence))
	}
	h.last, h.reached = now, h.reached || now.State != ""
}

// cannotAsk is a finding only if the watcher once could ask. One that gets its dumps from elsewhere may never be able to.
func (h *managerHistory) cannotAsk(err error) store.SubnetManager {
	if h.reached {
		return store.SubnetManager{State: store.ManagerUnknown, Evidence: "The subnet manager can no longer be asked: " + err.Error()}
	}
	return store.SubnetManager{Evidence: err.Error()}
}

// locateManager looks for the subnet managers in the stored topology.
func (w *Watcher) locateManager(ctx context.Context) store.SubnetManager {
	if !w.WatchManager {
		return store.SubnetManager{State: store.ManagerUnwatched}
	}
	ctx, cancel := context.WithTimeout(ctx, w.Discover.Timeout)
	defer cancel()
	keys, err := w.reach()
	if err != nil {
		return w.manager.cannotAsk(err)
	}
	stored, err := w.storedFabric(ctx)
	if err != nil {
		return w.manager.cannotAsk(err)
	}
	survey, err := w.walker.Locate(ctx, keys, stored)
	if err != nil {
		return w.manager.cannotAsk(err)
	}
	return w.askManager(ctx, survey, stored)
}

func (w *Watcher) askManager(ctx context.Context, survey *discovery.Survey, stored *topology.Fabric) store.SubnetManager {
	if !w.WatchManager {
		return store.SubnetManager{State: store.ManagerUnwatched}
	}
	found, err := survey.Managers(ctx)
	if err != nil {
		return w.manager.cannotAsk(err)
	}
	m := store.SubnetManager{State: store.OneMaster, Seen: time.Now(), Evidence: found.Evidence, Standbys: found.Standbys}
	switch {
	case found.Unsure:
		m.State = store.ManagerUnknown
	case len(found.Masters) == 0:
		m.State = store.NoMaster
	case len(found.Masters) > 1:
		m.State = store.SeveralMasters
	}
	if len(found.Masters) > 0 {
		master := found.Masters[0]
		m.Node, m.PortGUID, m.LID, m.Priority, m.Activity = master.Node, master.GUID, master.LID, master.Priority, master.Activity
		m.Name = cmp.Or(cmp.Or(stored.Node(master.Node), &topology.Node{}).Name, master.Description, master.GUID.String())
	}
	return m
}
