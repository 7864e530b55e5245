package ufm

import (
	"context"
	"slices"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/ingest/poller"
	"github.com/ibscope/ibscope/internal/base/timing"
	"github.com/ibscope/ibscope/schema"
)

// portsPerPause spreads a sample's datagrams, which in one burst would overflow a receiver's socket.
const portsPerPause = 16

// sentPort is the last that was sent of a port.
type sentPort struct {
	sample     *sample
	physicalMs int64
}

// emitNew gives each node's readings that have not been given yet.
func (r *Reader) emitNew(ctx context.Context, emit poller.Emit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var ports []topology.Port
	for _, e := range r.endpoints {
		for port, state := range e.ports {
			if state.isNew {
				ports, state.isNew = append(ports, port), false
			}
		}
	}
	slices.SortFunc(ports, topology.Port.Compare)
	ports = slices.Compact(ports)

	var node poller.NodeReading
	unpaced := 0
	for i, port := range ports {
		r.addCounters(&node, port)
		r.addPhysical(&node, port)
		if i+1 < len(ports) && ports[i+1].Node == port.Node {
			continue
		}
		if len(node.Ports)+len(node.Physical) > 0 || node.Sensors != nil {
			node.Node, node.Every = port.Node, max(node.Every, r.config.Every)
			emit(node)
		}
		unpaced += len(node.Ports) + len(node.Physical)
		if unpaced >= portsPerPause {
			timing.Sleep(ctx, time.Duration(unpaced)*time.Millisecond/portsPerPause)
			unpaced = 0
		}
		node = poller.NodeReading{}
	}
}

// addCounters takes a port's counters from one endpoint: the first of those that have the most, and are not frozen.
// Samples of two endpoints in turn would each lack some of the other's counters, and leave those unknown.
func (r *Reader) addCounters(node *poller.NodeReading, port topology.Port) {
	var live []*portState
	var chosen *portState
	for _, e := range r.endpoints {
		if state := e.ports[port]; state != nil && time.Since(state.sampledAt) <= r.patience(state.period) {
			live = append(live, state)
			if chosen == nil || state.sample.worth() > chosen.sample.worth() {
				chosen = state
			}
		}
	}
	// An endpoint that has yet to answer may have the port's traffic, from an earlier time than this sample's.
	if chosen == nil || !chosen.sample.hasData() && slices.ContainsFunc(r.endpoints, func(e *endpoint) bool { return !e.wasAsked }) {
		return
	}
	sent := r.sentOf(port)
	// A port whose traffic is no longer served must go silent, and not be vouched for by its other counters.
	if sent.sample != nil && (!chosen.sample.At.After(sent.sample.At) || chosen.sample.lacksDataOf(sent.sample)) {
		return
	}
	if chosen.held != nil && sent.sample == nil {
		node.Ports, sent.sample = append(node.Ports, chosen.held.readings(nil)...), chosen.held
	}
	merged := *chosen.sample
	hasMoved := sent.sample != nil && merged.hasData() && (merged.XmitData != sent.sample.XmitData || merged.RcvData != sent.sample.RcvData)
	for _, other := range live {
		if other != chosen {
			merged.borrow(other.sample, hasMoved)
		}
	}
	node.Ports, node.Every = append(node.Ports, merged.readings(sent.sample)...), max(node.Every, chosen.period.length())
	sent.sample, chosen.held = &merged, nil
}

// addPhysical takes a port's physical layer from the endpoint that has the most of it.
func (r *Reader) addPhysical(node *poller.NodeReading, port topology.Port) {
	var best *schema.PhysicalSample
	most := 0
	for _, e := range r.endpoints {
		state := e.ports[port]
		if state == nil {
			continue
		}
		if time.Since(state.physicalAt) <= missedPeriods*slowestPeriod && state.physicalFields > most {
			best, most = state.physical, state.physicalFields
		}
		if !state.sensorsAt.IsZero() && node.Sensors == nil && state.sensors.ReadUnixMs > r.sensorsSent[port.Node] {
			node.Sensors, r.sensorsSent[port.Node] = state.sensors, state.sensors.ReadUnixMs
		}
	}
	if sent := r.sentOf(port); best.GetReadUnixMs() > sent.physicalMs {
		node.Physical, sent.physicalMs = append(node.Physical, best), best.ReadUnixMs
	}
}

func (r *Reader) sentOf(port topology.Port) *sentPort {
	if r.sent[port] == nil {
		r.sent[port] = &sentPort{}
	}
	return r.sent[port]
}
