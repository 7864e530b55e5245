package path

import (
	"cmp"
	"context"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/sink/store"
)

// status is what is known of a fabric's ports at one moment. Muted findings count, since a mute mends no link.
type status struct {
	ports        map[topology.Port]health.Port
	findings     []health.Finding
	deadSwitches map[topology.GUID]bool
}

func readStatus(ctx context.Context, db *store.Store, fabric string) (status, error) {
	ports, err := health.Ports(ctx, db, fabric)
	if err != nil {
		return status{}, err
	}
	findings, err := health.Findings(ctx, db, fabric)
	return newStatus(ports, findings), err
}

func newStatus(ports []health.Port, findings []health.Finding) status {
	s := status{ports: map[topology.Port]health.Port{}, findings: findings, deadSwitches: map[topology.GUID]bool{}}
	for _, port := range ports {
		s.ports[store.PortOf(port.GUID, port.Number)] = port
	}
	for _, f := range findings {
		if f.Kind == "switch_down" {
			s.deadSwitches[store.PortOf(f.GUID, 0).Node] = true
		}
	}
	return s
}

const active = "Active"

func (s status) stateOf(link topology.Link) string {
	a, b := s.ports[link.A.Port], s.ports[link.B.Port]
	switch {
	case link.IsMissing():
		return missing
	case s.deadSwitches[link.A.Node] || s.deadSwitches[link.B.Node] || saysDown(a, b) || saysDown(b, a):
		return down
	case a.State == active || b.State == active:
		return up
	}
	return unknown
}

// saysDown believes an end that is not active, unless its peer has become active since that was last heard.
func saysDown(end, peer health.Port) bool {
	if !end.Watched || end.State == active || end.State == unknown {
		return false
	}
	return peer.State != active || !peer.Since.After(*end.LastSeen)
}

// judge gives a hop its MTU, its findings and its health.
func (s status) judge(h *Hop) {
	h.Health = "ok"
	for _, end := range h.ends() {
		if port := s.ports[end]; port.Watched {
			h.MTU = cmp.Or(port.MTU, h.MTU)
		} else {
			h.Health = unknown
		}
	}
	if h.isOut() {
		h.Health = "warning" // The finding may name another link, as host_down does.
	}
	for _, f := range s.findings {
		if slices.ContainsFunc(h.ends(), f.IsAbout) {
			h.Health, h.Findings = worse(h.Health, f.Severity), append(h.Findings, f.Kinds...)
		}
	}
}

// polledRate returns the poller's reading of a link's rate. Of ends that disagree, the one that changed last is right.
func (s status) polledRate(h Hop) (newest health.Port, found bool) {
	for _, end := range h.ends() {
		port := s.ports[end]
		switch {
		case !port.Polled || port.SpeedBps == nil:
		case !found, *port.SpeedBps != *newest.SpeedBps && port.Since.After(*newest.Since):
			newest, found = port, true
		}
	}
	return newest, found
}

// lowerRateByAgent returns an agent's ifSpeed if that is below the hop's capacity.
func (s status) lowerRateByAgent(h Hop) (bps uint64, isLower bool) {
	for _, end := range h.ends() {
		if claimed := s.ports[end].SpeedBps; claimed != nil && h.CapacityBps != nil && *claimed < *h.CapacityBps && !isSameRate(*claimed, *h.CapacityBps) {
			return *claimed, true
		}
	}
	return 0, false
}

// severities are in rising order.
var severities = []string{"ok", "info", unknown, "warning", "critical"}

func worse(a, b string) string {
	return severities[max(slices.Index(severities, a), slices.Index(severities, b))]
}
