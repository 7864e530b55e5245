// Package congestion follows a minute's waits along the routes to their roots. It has no client and no clock.
//
// A port waits only while the buffer at its cable's far end is full, and that buffer is full only while some next
// link has a queue. So each wait is handed on to the next links that show a queue, until one does not wait itself.
package congestion

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ibscope/ibscope/enrich/attribution"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
)

// These are shares of a minute.
const (
	// namedFrom is how long some link must wait behind a root for the root to be named. The command show has the same figure, as tracedFrom.
	namedFrom = 0.05
	// listedFrom is the shortest wait that counts. Any busy link waits a little.
	listedFrom = 0.01
)

// Cause says why links wait behind a root.
type Cause string

// The causes. With the last two the true root was not found, and the link is the last that was seen to wait.
const (
	// Incast is a full link to a host, and Oversubscribed a full link between switches.
	Incast         Cause = "incast"
	Oversubscribed Cause = "oversubscribed"
	// SlowReceiver is a host that takes less than its link could carry.
	SlowReceiver Cause = "slow_receiver"
	// Unmeasured leads on to ports whose load or waits are unknown, and Unexplained only to ports that show no queue.
	Unmeasured  Cause = "unmeasured"
	Unexplained Cause = "unexplained"
)

// Reading is a link direction in a minute.
type Reading struct {
	// Utilization is the mean and Peak the highest between two polls. Busy is the share of the time above 80%.
	// All three count only with HasLoad.
	Utilization, Peak, Busy float64
	HasLoad                 bool
	// Wait is the share of WaitSeconds in which it could not send. With no such seconds, it is unknown.
	Wait, WaitSeconds float64
	Parts             []attribution.Part
}

// Root is a link direction that others wait behind.
type Root struct {
	// Port is the one that sends.
	Port  topology.Port
	Cause Cause
	// Inferred is set if no poll saw it full, and it is the only next link that was busy enough.
	Inferred bool
	// Links wait behind it, the longest first. It is among them itself unless it is a full link.
	Links []Waiter
	// Unread is how many more links lead into those or into the root, with traffic and with waits that nobody read.
	Unread int
	// Loads are the jobs that send over it, and Victims those that send over Links. Both have the largest first.
	Loads   []Load
	Victims []Victim
}

// Waiter is a link direction, by the port that sends, with the share of the time that it waited behind one root.
type Waiter struct {
	Port  topology.Port
	Share float64
}

// Find returns a minute's roots, in the order of their ports. The same minute always gives the same roots.
func Find(network *routing.Network, readings map[topology.Port]Reading) []Root {
	t := newTracer(network, readings)
	roots := t.gather()
	t.countUnread(roots)
	var found []Root
	for _, root := range roots {
		found = append(found, *root)
	}
	// The snapshot has no route on from a link that it lacks.
	for port, r := range readings {
		if _, isKnown := network.Leaving(port); !isKnown && r.Wait >= namedFrom {
			root := Root{Port: port, Cause: Unexplained, Links: []Waiter{{port, r.Wait}}, Loads: loadsOf(r.Parts)}
			root.noteVictims(root.Loads, r.Wait*r.WaitSeconds)
			found = append(found, root)
		}
	}
	for i := range found {
		root := &found[i]
		slices.SortFunc(root.Links, func(a, b Waiter) int { return cmp.Or(cmp.Compare(b.Share, a.Share), a.Port.Compare(b.Port)) })
		slices.SortFunc(root.Victims, func(a, b Victim) int { return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), compareJobs(a.Job, b.Job)) })
	}
	slices.SortFunc(found, func(a, b Root) int { return a.Port.Compare(b.Port) })
	return found
}

// MayHaveRoots is false for a calm minute, and needs no Parts. A full link counts only if there are waits that nobody read.
func MayHaveRoots(readings iter.Seq[Reading]) bool {
	var isAnyFilled, isAnyUnread bool
	for r := range readings {
		if r.Wait >= namedFrom {
			return true
		}
		isAnyFilled, isAnyUnread = isAnyFilled || r.isFilled(), isAnyUnread || r.mayWaitUnread()
	}
	return isAnyFilled && isAnyUnread
}
