package topology

import (
	"fmt"
	"slices"
)

// Route gives the fabric its tables, and says how it routes.
func (u Update) Route(fabric, earlier *Fabric) (problems []Problem) {
	fabric.Adaptive = earlier.Adaptive
	if u.Adaptive != nil {
		fabric.Adaptive = *u.Adaptive
	}
	if u.Routes == nil {
		return u.carryTables(fabric, earlier)
	}
	// The LID of a node that is off may be another's by now, so such a node has no say.
	fabric.Tables, problems = u.Routes.Match(fabric.withoutMissing())
	isLaterSweep := u.KeepMissing && len(earlier.Links) > 0
	if Refusal(problems) == nil || !isLaterSweep {
		return problems
	}
	// Tables that lag behind the fabric must not keep the poller from following it.
	return append(asWarnings(problems, ", so these files are not used"), u.carryTables(fabric, earlier)...)
}

// carryTables keeps the earlier tables as they are, since most routes outlast a change. Whoever
// follows one checks that it crosses no missing link, and that it ends at the LID's present owner.
func (u Update) carryTables(fabric, earlier *Fabric) []Problem {
	fabric.Tables = earlier.Tables
	sameRoutes := func(a, b Link) bool { return a.A == b.A && a.B == b.B && a.IsMissing() == b.IsMissing() }
	if len(earlier.Tables) == 0 || slices.EqualFunc(fabric.Links, earlier.Links, sameRoutes) {
		return nil
	}
	message := "cables or LIDs have changed, so the stored forwarding tables may be stale; give new ones with --routes"
	hasTable := func(node Node) bool { return earlier.Tables[node.GUID] != nil }
	if !slices.ContainsFunc(fabric.Nodes, hasTable) || movedShare(fabric, earlier) > maxLostShare {
		fabric.Tables = nil
		message = "many switches or LIDs have changed, so the stored forwarding tables are dropped; give new ones with --routes"
	}
	return []Problem{{File: u.Dump.file, Message: message}}
}

// movedShare is the part of the ports in both fabrics whose LID has changed.
func movedShare(fabric, earlier *Fabric) float64 {
	before := earlier.withoutMissing().lids()
	moved, inBoth := 0, 0
	for port, lid := range fabric.withoutMissing().lids() {
		if was, known := before[port]; known {
			inBoth++
			if was != lid {
				moved++
			}
		}
	}
	return float64(moved) / float64(max(1, inBoth))
}

func (f *Fabric) routing() string {
	if f.Adaptive {
		return fmt.Sprintf("adaptive, %d tables", len(f.Tables))
	}
	return fmt.Sprintf("static, %d tables", len(f.Tables))
}
