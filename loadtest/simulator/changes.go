package simulator

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/schema"
)

// Retraining has a port's link go down for an instant, and come up at another rate. Its traffic
// changes in proportion, so that its utilization stays.
type Retraining struct {
	Port topology.Port
	At   time.Time
	Rate topology.Rate
}

// Pull takes a port's cable out for good. Its traffic moves to the cable at the port Sibling of the same node.
type Pull struct {
	Port    topology.Port
	At      time.Time
	Sibling uint8
}

// Misreading has the first sample of a port from a time on give Value for its byte and packet counters.
type Misreading struct {
	Port  topology.Port
	At    time.Time
	Value uint64
}

// takeover is the traffic of another direction that one carries from a time on.
type takeover struct {
	from *direction
	at   time.Time
}

// applyChanges puts retrainings and pulls on the network.
func (s *Simulator) applyChanges() {
	links := s.network.byPort
	for _, r := range slices.SortedFunc(slices.Values(s.config.Retrainings), func(a, b Retraining) int { return a.At.Compare(b.At) }) {
		links[r.Port].retrainings = append(links[r.Port].retrainings, r)
	}
	for _, pull := range s.config.Pulls {
		pulled, sibling := links[pull.Port], links[topology.Port{Node: pull.Port.Node, Number: pull.Sibling}]
		pulled.outages = append(pulled.outages, Outage{Port: pull.Port, From: pull.At, Until: orNever(time.Time{}), State: schema.Down})
		sibling.takeovers = append(sibling.takeovers, takeover{pulled, pull.At})
		sibling.reverse.takeovers = append(sibling.reverse.takeovers, takeover{pulled.reverse, pull.At})
	}
}

func (c *condition) rateAt(t time.Time) topology.Rate {
	rate := c.active
	for _, r := range c.retrainings {
		if !t.Before(r.At) {
			rate = r.Rate
		}
	}
	return rate
}

func (d *direction) capacityAt(t time.Time) uint64 {
	return cmp.Or(d.rateAt(t).CapacityBps(), d.capacityBps)
}

// CapacityBps returns the rate at which a cabled port truly ran at a time, or 0 while its link was out.
func (s *Simulator) CapacityBps(port topology.Port, at time.Time) uint64 {
	if d := s.network.byPort[port]; d.stateAt(at) == schema.Active {
		return d.capacityAt(at)
	}
	return 0
}

// offered returns the bytes that would have crossed a direction by a time, had its link never been out.
func (s *Simulator) offered(d *direction, t time.Time) uint64 {
	var bytes, counted uint64
	share := 1.0
	countUpTo := func(end time.Time) {
		planned := s.planned(d, end)
		if share == 1 {
			bytes += planned - counted
		} else {
			bytes += uint64(float64(planned-counted)*share) &^ 3
		}
		counted = planned
	}
	for _, r := range d.retrainings {
		if t.After(r.At) {
			countUpTo(r.At)
			share = float64(r.Rate.CapacityBps()) / float64(d.capacityBps)
		}
	}
	countUpTo(t)
	for _, taken := range d.takeovers {
		if t.After(taken.at) {
			bytes += s.planned(taken.from, t) - s.planned(taken.from, taken.at)
		}
	}
	return bytes
}

// misread spoils a sample, if a Misreading has come due since the agent's last poll.
func (s *Simulator) misread(port topology.Port, lastPoll, now time.Time, sample *schema.CounterSample) {
	for _, m := range s.config.Misreadings {
		if m.Port == port && m.At.After(lastPoll) && !m.At.After(now) {
			sample.OutOctets, sample.InOctets, sample.PortXmitPkts, sample.PortRcvPkts = m.Value, m.Value, m.Value, m.Value
			sample.OutPackets, sample.InPackets = uint64(uint32(m.Value)), uint64(uint32(m.Value))
		}
	}
}
