// Package path follows the path between two hosts, and says how each link on it is doing.
package path

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
)

// The ways in which a path is found.
const (
	ByTables      = "tables"
	Adaptive      = "adaptive"
	WithoutTables = "no_tables"
	// StaleTables is for a pair that the tables no longer join, because the fabric has changed.
	StaleTables = "stale_tables"
)

// The states of a link, besides unknown. One that is up but not active carries nothing, and counts as down.
const (
	up      = "up"
	down    = "down"
	missing = "missing"
)

const mayBeRerouted = "The subnet manager may have routed around that since the tables were read; give new ones with --routes."

// Hop is one link direction of a path. A nil figure is unknown.
type Hop struct {
	SrcGUID topology.GUID `json:"src_guid"`
	SrcPort uint8         `json:"src_port"`
	SrcName string        `json:"src_name"`
	DstGUID topology.GUID `json:"dst_guid"`
	DstPort uint8         `json:"dst_port"`
	DstName string        `json:"dst_name"`
	// Number counts hops from 1, and Share is the part of the pair's traffic that takes this link.
	Number      int      `json:"hop"`
	Share       float64  `json:"share"`
	CapacityBps *uint64  `json:"capacity_bps"`
	Utilization *float64 `json:"utilization"`
	MTU         *uint16  `json:"mtu"`
	// Health is ok, unknown, or the worst severity among Findings.
	Health   string   `json:"health"`
	Findings []string `json:"findings"`
	// State is up, down, missing or unknown.
	State string `json:"state"`
}

// Path is the way from one adapter port to another.
type Path struct {
	Routing string `json:"routing"`
	// Hops is the path; where traffic spreads over paths or planes, one of many. Links then has every link of them all.
	Hops  []Hop `json:"hops"`
	Links []Hop `json:"links"`
	// Bottleneck is the link that leaves the pair the least room. A broken path has none.
	Bottleneck *Hop    `json:"bottleneck"`
	MTU        *uint16 `json:"mtu"`
	// Planes is how many planes share the traffic evenly. It is 1 between ordinary ports.
	Planes int `json:"planes"`
	// OtherPorts is how many more ports the two ends have together. The planes of one port count once.
	OtherPorts int `json:"other_ports"`
	// Broken is set if the path crosses a link that is down or missing, and no way around it is known.
	Broken bool `json:"broken"`
	// RoomBps is how much more the pair could send. It is nil unless every link's load is known.
	RoomBps *float64 `json:"room_bps"`
	// Warnings says, in sentences, what is broken, what was left out, and what could not be seen.
	Warnings []string `json:"warnings"`

	pair pair
	// notes are the warnings that do not follow from the links.
	notes []string
}

// room is the rate at which the pair would fill the link.
func (h Hop) room() float64 {
	return float64(*h.CapacityBps) * max(0, 1-*cmp.Or(h.Utilization, new(0.0))) / h.Share
}

func (h Hop) isOut() bool { return h.State == down || h.State == missing }

func (p *Path) linksWhere(holds func(Hop) bool) []Hop {
	return slices.DeleteFunc(slices.Clone(p.Links), func(h Hop) bool { return !holds(h) })
}

// conclude works out all that follows from the links.
func (p *Path) conclude() {
	out := p.linksWhere(Hop.isOut)
	unrated := p.linksWhere(func(h Hop) bool { return h.CapacityBps == nil })
	unmeasured := p.linksWhere(func(h Hop) bool { return h.Utilization == nil && !h.isOut() })
	p.Broken, p.Bottleneck, p.RoomBps, p.MTU, p.Warnings = len(out) > 0, nil, nil, nil, []string{}
	if !p.Broken && len(unrated) == 0 {
		p.Bottleneck = new(slices.MinFunc(p.Links, func(a, b Hop) int { return cmp.Compare(a.room(), b.room()) }))
		if len(unmeasured) == 0 {
			p.RoomBps = new(p.Bottleneck.room())
		}
	}
	if !slices.ContainsFunc(p.Links, func(h Hop) bool { return h.MTU == nil }) {
		p.MTU = slices.MinFunc(p.Links, func(a, b Hop) int { return cmp.Compare(*a.MTU, *b.MTU) }).MTU
	}

	if p.Broken {
		p.Warnings = append(p.Warnings, "Down or missing: "+nameLinks(out)+".")
	}
	if p.Routing == ByTables && slices.ContainsFunc(out, p.isBetweenSwitches) {
		p.Warnings = append(p.Warnings, mayBeRerouted)
	}
	src, dst := len(p.pair.src.planes), len(p.pair.dst.planes)
	if planes := max(src, dst); min(src, dst) > 1 && p.Planes < planes {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"Only %d of %d planes join the two. The figures take the traffic to move to those, but a fabric may instead stop using the whole port.", p.Planes, planes))
	}
	if len(unmeasured) == len(p.Links) {
		p.Warnings = append(p.Warnings, "No link of the path is measured, so any of them may be full or down.")
	} else if len(unmeasured) > 0 {
		p.Warnings = append(p.Warnings, "Not measured, so perhaps full or down: "+nameLinks(unmeasured)+".")
	}
	p.Warnings = append(p.Warnings, p.notes...)
}

func (p *Path) isBetweenSwitches(h Hop) bool {
	return p.pair.fabric.Node(h.SrcGUID).Kind == topology.Switch && p.pair.fabric.Node(h.DstGUID).Kind == topology.Switch
}
