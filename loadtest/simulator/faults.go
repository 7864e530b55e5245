package simulator

import (
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

// Faults is what goes wrong. The zero value is a perfect fabric on a perfect network.
type Faults struct {
	// Loss, Repeat and Late are each datagram's chance to vanish, to come twice, and to come after
	// its agent's next poll.
	Loss, Repeat, Late float64
	// MaxDelay is the longest that any other datagram is under way.
	MaxDelay time.Duration
	// WrapAt, if set, is about when every agent's uptime and sequence numbers wrap.
	WrapAt time.Time

	Restarts []Restart
	Clears   []Clear
	Silences []Silence
	Errors   []Errors

	Outages   []Outage
	PowerOffs []PowerOff
	// These hold for the whole run: a port's steady utilization and its waits in ticks a second,
	// and the rate that its link trained at and its link's MTU.
	Loads, Waits map[topology.Port]float64
	Rates        map[topology.Port]topology.Rate
	MTUs         map[topology.Port]uint16
	// FullWaits are the ports whose PortXmitWait has 32 bits, and is at its maximum.
	FullWaits []topology.Port

	// These show only with Config.Physical. The maps hold for the whole run, and only optical modules have sensors.
	Decays                            []Decay
	Swaps                             []Swap
	ModuleCelsius, ReceivedMilliwatts map[topology.Port]float64
	SwitchCelsius                     map[topology.GUID]float64
	FailedFans                        []topology.GUID
}

// Outage takes a port's link out of use. A zero Until is never, and a zero State is Down.
// One link's outages must not overlap.
type Outage struct {
	Port        topology.Port
	From, Until time.Time
	State       schema.PortState
}

// PowerOff silences a node, takes its links down, and restarts it at Until, unless that is zero.
type PowerOff struct {
	Node        topology.GUID
	From, Until time.Time
}

// Restart sets a node's agent's uptime, sequence numbers and counters to zero.
type Restart struct {
	Node topology.GUID
	At   time.Time
}

// Clear sets a port's counters to zero, as perfquery -R does.
type Clear struct {
	Port topology.Port
	At   time.Time
	// ErrorsOnly leaves the traffic counters alone.
	ErrorsOnly bool
}

// Silence loses all that a node's agent sends for a while.
type Silence struct {
	Node        topology.GUID
	From, Until time.Time
}

// Errors makes a port's error counter rise steadily, until it sticks at its maximum.
type Errors struct {
	Port        topology.Port
	Counter     schema.ErrorCounter
	From, Until time.Time
	PerSecond   float64
}

// upTo returns how many errors there have been by a time. A zero Until is never.
func (e Errors) upTo(t time.Time) uint64 {
	if !e.Until.IsZero() && t.After(e.Until) {
		t = e.Until
	}
	return uint64(max(0, t.Sub(e.From).Seconds()) * e.PerSecond)
}
