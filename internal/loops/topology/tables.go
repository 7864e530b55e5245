package topology

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/discovery"
	"github.com/ibscope/ibscope/sink/store"
)

// tableSchedule says whose forwarding tables may have changed since they were stored.
type tableSchedule struct {
	signature uint64
	manager   store.SubnetManager
	// roundBegan is when all tables last became due.
	roundBegan time.Time
	// again has them read once more, because the subnet manager routes some seconds after a change.
	again bool
	// current is the switches whose tables are stored since the round began, and read those that this sweep is about to store.
	current map[topology.GUID]bool
	read    []topology.GUID
	// paused spares the switches while sweeps are refused or cannot be stored.
	paused bool
}

// due returns the switches to read now.
func (t *tableSchedule) due(survey *discovery.Survey, manager store.SubnetManager, every time.Duration) []topology.GUID {
	signature := survey.RoutingSignature()
	changed := t.current != nil && (managerChanged(t.manager, manager) || signature != t.signature)
	if changed || t.again || time.Since(t.roundBegan) >= every {
		t.current, t.roundBegan = map[topology.GUID]bool{}, time.Now()
	}
	t.signature, t.manager, t.again = signature, manager, changed
	if t.paused {
		return nil
	}
	return slices.DeleteFunc(survey.Switches(), func(guid topology.GUID) bool { return t.current[guid] })
}

// settle ends a sweep.
func (t *tableSchedule) settle(stored bool) {
	for _, guid := range t.read {
		t.current[guid] = stored
	}
	t.read, t.paused = nil, !stored
}

// readTables returns nil if the stored tables stand. A switch that is not read in time keeps its table, and is due in the next sweep.
func (w *Watcher) readTables(ctx context.Context, survey *discovery.Survey, stored *topology.Fabric, manager store.SubnetManager) (*topology.Routes, error) {
	if w.ReadRoutesEvery <= 0 {
		return nil, nil
	}
	due := w.tables.due(survey, manager, w.ReadRoutesEvery)
	limited, cancel := context.WithTimeout(ctx, w.Discover.Timeout)
	defer cancel()
	fresh, err := survey.ReadTables(limited, due)
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	if err != nil || len(fresh) == 0 {
		return nil, err
	}
	w.Log.Info("read forwarding tables", zap.Int("switches", len(fresh)), zap.Int("unread", len(due)-len(fresh)))
	w.tables.read = slices.Collect(maps.Keys(fresh))
	tables := topology.Tables{}
	maps.Copy(tables, stored.Tables)
	maps.Copy(tables, fresh)
	return survey.Routes(walkName, tables)
}
