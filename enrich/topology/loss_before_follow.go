package topology

import (
	"time"
)

// These two serve Propose until it calls follow.

func (f *Fabric) keepMissing(earlier *Fabric, now time.Time) {
	f.keepAsMissing(earlier, earlier.Links, now)
}

func (u Update) checkLoss(earlier, fabric *Fabric, _ []Change) error {
	if reason := u.whyRefused(overlapOf(earlier, fabric.withoutMissing())); reason != "" {
		return Problem{File: u.Dump.file, Message: reason}
	}
	return nil
}
