package topology

import "fmt"

// maxLostShare is the part of a fabric's links that may vanish at once without Force.
// More is likelier a sweep of the wrong subnet, or one that a dead switch cut short.
const maxLostShare = 0.2

// checkLoss refuses an update that lacks too much of the earlier fabric.
func (u Update) checkLoss(earlier, _ *Fabric, changes []Change) error {
	lost, had := countKind(changes, LinkRemoved)+countKind(changes, LinkMissing), len(earlier.Links)
	if !u.Force && float64(lost) > maxLostShare*float64(had) {
		return Problem{File: u.Dump.file, Message: fmt.Sprintf(
			"lacks %d of the %d links stored for fabric %q; if that is right, use --force", lost, had, u.FabricName)}
	}
	return nil
}

func countKind(changes []Change, kind ChangeKind) int {
	count := 0
	for _, change := range changes {
		if change.Kind == kind {
			count++
		}
	}
	return count
}
