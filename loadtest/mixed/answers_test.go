package mixed_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// The types in this file are the JSON that commands and the API share, as a user's program would declare it.

type linkAnswer struct {
	SrcGUID     string   `json:"src_guid"`
	SrcPort     uint8    `json:"src_port"`
	DstGUID     string   `json:"dst_guid"`
	Bytes       float64  `json:"bytes"`
	Bps         float64  `json:"bps"`
	Seconds     float64  `json:"seconds"`
	Share       float64  `json:"share"`
	CapacityBps float64  `json:"capacity_bps"`
	Utilization *float64 `json:"utilization"`
}

func (l linkAnswer) port() topology.Port { return portOf(l.SrcGUID, l.SrcPort) }

// during returns what some ports did around any minute of a range.
func (s *scenario) during(ports []topology.Port, span timerange.Range) around {
	all := around{noBounds, noBounds}
	for minute := span.From.Truncate(time.Minute); minute.Before(span.Until); minute = minute.Add(time.Minute) {
		a := s.around(ports, minute)
		all = around{all.bps.with(a.bps.low).with(a.bps.high), all.capacityBps.with(a.capacityBps.low).with(a.capacityBps.high)}
	}
	return all
}

// expectLoad holds a utilization to what some ports did in a range. It must be unknown if they were out all along.
func (r *run) expectLoad(what string, ports []topology.Port, span timerange.Range, got *float64) {
	switch truth := r.during(ports, span); {
	case truth.capacityBps.high == 0:
		r.expect(got == nil, "%s has a utilization while it is out", what)
	case truth.capacityBps.low == 0:
	case got == nil:
		r.expect(false, "%s has no utilization", what)
	default:
		r.expect(truth.utilization().holds(*got), "%s utilization: want %v, got %g", what, truth.utilization(), *got)
	}
}

type whoAnswer struct {
	Directions []struct {
		Bps         float64  `json:"bps"`
		Utilization *float64 `json:"utilization"`
		Jobs        []struct {
			Bps float64 `json:"bps"`
		} `json:"jobs"`
	} `json:"directions"`
}

// expectWho takes the ports of a segment at the end that was named first.
func (r *run) expectWho(what string, answer whoAnswer, ports []topology.Port, span timerange.Range, tolerance float64) {
	r.expect(len(answer.Directions) == 2, "%s has %d directions", what, len(answer.Directions))
	for _, direction := range answer.Directions {
		truth, ofJobs := r.usage(ports, span.From, span.Until), 0.0
		for _, job := range direction.Jobs {
			ofJobs += job.Bps
		}
		r.expectNear(what+" rate", truth.bps(), direction.Bps, tolerance)
		r.expectNear(what+" rate of all jobs", truth.bps(), ofJobs, tolerance)
		r.expect(direction.Utilization != nil && bounds{1 - tolerance, 1 + tolerance}.holds(*direction.Utilization/truth.utilization()), "%s utilization", what)
		ports = r.reverse(ports)
	}
}

func (s *scenario) reverse(ports []topology.Port) (back []topology.Port) {
	for _, port := range ports {
		back = append(back, s.peers[port])
	}
	return back
}

type jobAnswer struct {
	Job struct {
		User string `json:"user"`
	} `json:"job"`
	Fabrics []struct {
		Links      []linkAnswer `json:"links"`
		Neighbours []struct {
			User  string `json:"user"`
			Links int    `json:"links"`
		} `json:"neighbours"`
	} `json:"fabrics"`
}

// expectJob wants no link to show more than it carried while the job ran, and only neighbours that ran beside it.
func (r *run) expectJob(what string, answer jobAnswer, j job) {
	r.expect(answer.Job.User == j.user && len(answer.Fabrics) == 1, "%s is of %s, on %d fabrics", what, answer.Job.User, len(answer.Fabrics))
	ran := timerange.Range{From: slices.MaxFunc([]time.Time{j.start, r.start}, time.Time.Compare), Until: j.end}
	if j.end.IsZero() {
		ran.Until = r.sentUntil
	}
	for _, fabric := range answer.Fabrics {
		listed := map[topology.Port]bool{}
		for _, link := range fabric.Links {
			listed[link.port()] = true
			highest := r.during([]topology.Port{link.port()}, ran).bps.high
			r.expect(bounds{0, highest}.holds(link.Bps), "%s has %g b/s on %s, which carried at most %g", what, link.Bps, teststack.Key(link.port()), highest)
		}
		for _, adapter := range r.adaptersOf(j.hosts...) {
			r.expect(listed[adapter], "%s lacks the link of its host %s", what, r.node(adapter).Host)
		}
		for _, neighbour := range fabric.Neighbours {
			beside := slices.ContainsFunc(r.jobs, func(other job) bool {
				return other.user == neighbour.User && other.user != j.user && other.start.Before(ran.Until.Add(time.Minute)) &&
					(other.end.IsZero() || other.end.After(ran.From.Add(-time.Minute)))
			})
			r.expect(beside && neighbour.Links <= len(listed), "%s shares %d of %d links with %s", what, neighbour.Links, len(listed), neighbour.User)
		}
	}
}

type pathAnswer struct {
	Links      []linkAnswer `json:"links"`
	Bottleneck *linkAnswer  `json:"bottleneck"`
}

// acrossTheSlowedLink returns a host under the slowed link's leaf, and one under another.
func (s *scenario) acrossTheSlowedLink() (from, to string) {
	hosts := s.groups(func(src, dst topology.Port) string {
		if s.node(src).Host == "" {
			return ""
		}
		return fmt.Sprint(dst.Node == s.slowed.Node)
	})
	return s.node(hosts["true"][0]).Host, s.node(hosts["false"][0]).Host
}

// expectPath wants each link's true rate and load, and a bottleneck that no other link is sure to undercut.
func (r *run) expectPath(what string, answer pathAnswer, span timerange.Range) {
	rooms := map[topology.Port]bounds{}
	for _, link := range answer.Links {
		ports, name := []topology.Port{link.port()}, what+" "+teststack.Key(link.port())
		truth := r.during(ports, span)
		r.expect(truth.capacityBps.holds(link.CapacityBps), "%s capacity: want %v, got %g", name, truth.capacityBps, link.CapacityBps)
		r.expectLoad(name, ports, span, link.Utilization)
		rooms[link.port()] = bounds{(truth.capacityBps.low - truth.bps.high) / link.Share, (truth.capacityBps.high - truth.bps.low) / link.Share}
	}
	_, crossesSlowed := rooms[r.slowed]
	_, crossesPulled := rooms[r.pulled]
	r.expect(crossesSlowed && !crossesPulled && answer.Bottleneck != nil, "%s goes by %v", what, slices.Collect(maps.Keys(rooms)))
	for port, room := range rooms {
		r.expect(answer.Bottleneck == nil || rooms[answer.Bottleneck.port()].low <= room.high, "%s has less room at %s than at its bottleneck", what, teststack.Key(port))
	}
}

type healthAnswer struct {
	Findings []finding `json:"findings"`
}
