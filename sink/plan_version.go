package sink

import (
	"errors"
	"fmt"
	"time"

	"github.com/ibscope/ibscope/enrich/counters"
	"github.com/ibscope/ibscope/sink/store"
)

// planVersion is the version of the rules by which this worker turns messages into rows. Whoever takes
// a partition over sends the last batch again under the same token, and must send the same rows.
// So a change that gives other rows for the same plan raises this number, and keeps the earlier rules
// for plans that have an earlier one.
//
// Version 4 takes the length of a wait tick from a switch that gives it, and keeps the sum of an adapter's planes off the first of them.
const planVersion = 4

// The earlier versions.
const (
	// firstPlanVersion is the first release's.
	firstPlanVersion = 1
	// releasedTablesVersion takes an impossible difference for a break and a link's capacity from the poller, and notes
	// in the rollups when a link was out. Later ones do too. It is the last that writes only the first release's tables.
	releasedTablesVersion = 2
	// ignoresDevicesVersion is the last that takes the length of a wait tick from the link's rate alone, and knows no planes.
	ignoresDevicesVersion = store.CompactPlanVersion
)

var errNewerPlan = errors.New("a newer worker planned a batch")

// checkVersions returns errNewerPlan if this worker lacks the rules for any of the plans.
func checkVersions(plans []store.Plan) error {
	for _, plan := range plans {
		if plan.Version > planVersion {
			return fmt.Errorf("%w: batch %d has version %d, and this worker knows up to %d", errNewerPlan, plan.Number, plan.Version, planVersion)
		}
	}
	return nil
}

// version returns the version for this worker's next plan.
func (w *Worker) version() uint32 {
	switch {
	case w.config.Counters.FirstRelease:
		return firstPlanVersion
	case w.lacksGrants.Load():
		return releasedTablesVersion
	}
	return planVersion
}

// settingsOf returns how a plan's samples were followed when it was made, whatever this worker's own settings are.
func settingsOf(plan store.Plan) counters.Settings {
	return counters.Settings{
		MaxGap: time.Duration(plan.MaxGapMs) * time.Millisecond, MaxAgents: int(plan.MaxAgents), MaxPorts: int(plan.MaxPorts),
		FirstRelease: plan.Version == firstPlanVersion,
	}
}
