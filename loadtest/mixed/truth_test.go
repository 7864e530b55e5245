package mixed_test

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
)

// reach is how far beyond a minute the intervals that it shares in may go, when a few datagrams are lost or a poller hands over.
const reach = 5 * poll

// ports returns every port that sends, in a fixed order.
func (s *scenario) ports() (ports []topology.Port) {
	for _, link := range s.fabric.Links {
		ports = append(ports, link.A.Port, link.B.Port)
	}
	return ports
}

// groups returns the sending ports by a key of theirs, without those whose key is empty.
func (s *scenario) groups(keyOf func(src, dst topology.Port) string) map[string][]topology.Port {
	groups := map[string][]topology.Port{}
	for _, port := range s.ports() {
		if key := keyOf(port, s.peers[port]); key != "" {
			groups[key] = append(groups[key], port)
		}
	}
	return groups
}

// usage is what some link directions did together in a stretch of time.
type usage struct {
	bytes float64
	// capacityBits is what they could have carried, and seconds how long any of them was up.
	capacityBits, seconds float64
}

func (u usage) bps() float64         { return u.bytes * 8 / u.seconds }
func (u usage) utilization() float64 { return u.bytes * 8 / u.capacityBits }

// usage goes second by second. All changes to links fall on whole seconds.
func (s *scenario) usage(ports []topology.Port, from, until time.Time) (u usage) {
	for _, port := range ports {
		u.bytes += float64(s.truth.Bytes(port, from, until))
	}
	for at := from; at.Before(until); at = at.Add(time.Second) {
		before := u.capacityBits
		for _, port := range ports {
			u.capacityBits += float64(s.truth.CapacityBps(port, at))
		}
		if u.capacityBits > before {
			u.seconds++
		}
	}
	return u
}

// bounds are the lowest and the highest that a figure truly was.
type bounds struct{ low, high float64 }

var noBounds = bounds{math.Inf(1), math.Inf(-1)}

func (b bounds) with(value float64) bounds { return bounds{min(b.low, value), max(b.high, value)} }

// holds allows for rounding to whole words and milliseconds.
func (b bounds) holds(value float64) bool {
	return value >= b.low*(1-1e-4) && value <= b.high*(1+1e-4)
}

// around is what some link directions did in each second that a minute's rows may depend on. Samples are spread
// evenly over their intervals, so a minute's mean lies within these bounds. While traffic is steady, they are one number.
type around struct{ bps, capacityBps bounds }

func (a around) utilization() bounds {
	return bounds{a.bps.low / a.capacityBps.high, a.bps.high / a.capacityBps.low}
}

func (s *scenario) around(ports []topology.Port, minute time.Time) around {
	// Links are read at different moments, so each may be at its own lowest or highest.
	var sum around
	for _, part := range s.cablesTogether(ports) {
		a := s.aroundPart(part, minute)
		sum.bps = bounds{sum.bps.low + a.bps.low, sum.bps.high + a.bps.high}
		sum.capacityBps = bounds{sum.capacityBps.low + a.capacityBps.low, sum.capacityBps.high + a.capacityBps.high}
	}
	return sum
}

func (s *scenario) aroundPart(ports []topology.Port, minute time.Time) around {
	key := fmt.Sprint(ports, minute.Unix())
	if a, known := s.arounds[key]; known {
		return a
	}
	a := around{noBounds, noBounds}
	for at := minute.Add(-reach); at.Before(minute.Add(time.Minute + reach)); at = at.Add(time.Second) {
		second := s.usage(ports, at, at.Add(time.Second))
		a = around{a.bps.with(second.bytes * 8), a.capacityBps.with(second.capacityBits)}
	}
	if s.breaksNear(ports, minute) {
		a.bps.low, a.capacityBps.low = a.bps.low*shareLeftByABreak, a.capacityBps.low*shareLeftByABreak
	}
	s.arounds[key] = a
	return a
}

// cablesTogether makes a part of each port, but one of the pulled cable and its sibling, whose sum is what stays steady.
func (s *scenario) cablesTogether(ports []topology.Port) (parts [][]topology.Port) {
	var pair []topology.Port
	for _, port := range ports {
		if s.isOn(port, s.pulled) || s.isOn(port, sibling(s.pulled)) {
			pair = append(pair, port)
		} else {
			parts = append(parts, []topology.Port{port})
		}
	}
	if pair != nil {
		parts = append(parts, pair)
	}
	return parts
}

// isOn reports whether a port is either end of another port's link.
func (s *scenario) isOn(port, link topology.Port) bool { return port == link || port == s.peers[link] }

// shareLeftByABreak is the least of a minute that is measured when two intervals are lost, and a datagram beside them.
const shareLeftByABreak = 0.5

func (s *scenario) breaksNear(ports []topology.Port, minute time.Time) bool {
	return slices.ContainsFunc(ports, func(port topology.Port) bool {
		return slices.ContainsFunc(slices.Concat(s.breaks[port], s.breaks[s.peers[port]]), func(at time.Time) bool {
			return at.After(minute.Add(-reach)) && at.Before(minute.Add(time.Minute+reach))
		})
	})
}
