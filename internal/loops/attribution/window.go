package attribution

import (
	"context"
	"time"

	"github.com/ibscope/ibscope/enrich/attribution"
	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

const (
	// A minute is first estimated from the firstLength that ends with it. It is refined along with its whole block,
	// from that and blockMargin on each side. One fit then serves ten minutes, which also makes a backlog quick.
	firstLength, block, blockMargin = 15 * time.Minute, 10 * time.Minute, 5 * time.Minute
	// windowReach is the furthest that data can be from a minute and still be in one of its windows.
	windowReach = max(firstLength, block+blockMargin)
	// mostConnections bounds those that are read for one minute of a whole fabric.
	mostConnections = 200_000
)

// FirstSpan returns the window from which a minute is first estimated.
func FirstSpan(minute time.Time) timerange.Range {
	return timerange.Range{From: minute.Add(time.Minute - firstLength), Until: minute.Add(time.Minute)}
}

// FinalSpan returns the window from which a minute is refined, once that is over.
func FinalSpan(minute time.Time) timerange.Range {
	start := minute.Truncate(block)
	return timerange.Range{From: start.Add(-blockMargin), Until: start.Add(block + blockMargin)}
}

// windowKey is the same for minutes that can share a fit.
type windowKey struct {
	fromS, untilS int64
	snapshot      uint32
	hash          uint64
}

type keptWindow struct {
	windowKey
	*attribution.Window
}

// windowOf returns the polls and the connections around a minute. It keeps each fabric's last, for the other minutes of its block.
func (a *Attributor) windowOf(ctx context.Context, m Minute, network *routing.Network) (*attribution.Window, error) {
	key := windowKey{m.span.From.Unix(), m.span.Until.Unix(), m.snapshot, m.inputs.WindowHash}
	if kept := a.windows[m.inputs.Fabric]; kept.windowKey == key && m.isFinal {
		return kept.Window, nil
	}
	delete(a.windows, m.inputs.Fabric)
	window := attribution.NewWindow(network, m.span.From, m.span.Until, m.jobsIn(m.span.From.Add(-jobMargin), m.span.Until.Add(jobMargin)))
	if hasJobs(m.inputs) {
		if err := a.addPolls(ctx, m, network, window); !a.canDoWithout(err, "polls") {
			return nil, err
		}
	}
	if !m.peersFrom.IsZero() {
		if err := a.addConnections(ctx, m, network, window); !a.canDoWithout(err, "hosts' connections") {
			return nil, err
		}
	}
	if m.isFinal {
		a.windows[m.inputs.Fabric] = keptWindow{key, window}
	}
	return window, nil
}

// addConnections leaves out those that are known to have been idle. Where only the peer's host is known, any of its ports may be the one.
func (a *Attributor) addConnections(ctx context.Context, m Minute, network *routing.Network, window *attribution.Window) error {
	portsOf, ports := map[string][]topology.Port{}, 1
	for _, d := range network.Directions {
		if host := jobs.HostKey(network.Fabric.Node(d.From.Node).Host); host != "" {
			portsOf[host], ports = append(portsOf[host], d.From.Port), ports+1
		}
	}
	connections, err := a.store.Connections(ctx, m.inputs.Fabric, m.peersFrom, m.span.Until, mostConnections/ports)
	for _, c := range connections {
		peers := portsOf[jobs.HostKey(c.PeerHost)]
		if c.PeerGUID != "" && c.PeerPort != 0 {
			peers = []topology.Port{store.PortOf(c.PeerGUID, c.PeerPort)}
		}
		for i := 0; !c.Idle && i < len(peers); i++ {
			// A host reports once a minute, so a connection may be a minute older than its first report, and outlive its last by as much.
			window.AddConnection(store.PortOf(c.GUID, c.Port), peers[i], c.First.Add(-time.Minute), c.Last.Add(2*time.Minute))
		}
	}
	return err
}
