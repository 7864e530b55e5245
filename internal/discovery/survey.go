// Package discovery finds a fabric's nodes, links, forwarding tables and subnet managers. It asks by
// directed route, so it needs neither LIDs nor a running subnet manager.
package discovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
)

// Survey is a fabric as it was found, with a route to each node for further questions.
type Survey struct {
	local    *mad.Port
	inFlight int
	byGUID   map[topology.GUID]*node
	// nodes are in the order in which they were found.
	nodes []*node
	// origins are the local ports, one for each plane. On a switch that is port 0.
	origins []*port
	// longWaits counts the ports that were waited for in vain.
	longWaits atomic.Int32

	// mu guards the warnings, and each node's route and doubts, while queries are under way.
	mu       sync.Mutex
	warnings []string
}

type node struct {
	guid, systemGUID topology.GUID
	kind             topology.NodeKind
	vendor           uint32
	device           uint16
	description      string
	described        bool
	// ports is indexed by number. Only a switch uses port 0.
	ports []port
	// silent marks a node that has stopped answering, or that is only known from earlier. No route leads through it.
	silent bool

	// The rest is for switches.
	switchInfo
	route  route
	doubts int
}

type linkState uint8

const (
	unread linkState = iota
	down
	up
)

type port struct {
	node   *node
	number uint8
	state  linkState
	rate   topology.Rate
	peer   *port
	// assumed marks a link that is taken from the earlier topology, because its far end did not answer.
	assumed bool
	// nextTry is how the walk will next ask who is at the far end.
	nextTry try
	doubts  int

	// The rest is for end ports: an adapter's or a router's, and a switch's port 0.
	guid topology.GUID
	key  uint64
	address
	isOrigin bool
	plane    uint8
}

func newSurvey(local *mad.Port, inFlight int) *Survey {
	return &Survey{local: local, inFlight: cmp.Or(inFlight, mad.DefaultSubnetInFlight), byGUID: map[topology.GUID]*node{}}
}

func (s *Survey) add(guid topology.GUID, kind topology.NodeKind, ports uint8) *node {
	n := &node{guid: guid, kind: kind, ports: make([]port, int(ports)+1)}
	for i := range n.ports {
		n.ports[i].node, n.ports[i].number = n, uint8(i)
	}
	s.byGUID[guid], s.nodes = n, append(s.nodes, n)
	return n
}

func (n *node) isSwitch() bool { return n.kind == topology.Switch }

func (n *node) String() string { return fmt.Sprintf("%s %q", n.guid, n.description) }

func (p *port) String() string { return fmt.Sprintf("port %d of %s", p.number, p.node) }

func (p *port) id() topology.Port { return topology.Port{Node: p.node.guid, Number: p.number} }

// endPort returns the port that has p's GUID, LID and M_Key.
func (p *port) endPort() *port {
	if p.node.isSwitch() {
		return &p.node.ports[0]
	}
	return p
}

// endPorts returns every end port that was found, or assumed.
func (s *Survey) endPorts() (ends []*port) {
	for _, n := range s.nodes {
		for i := range n.ports {
			if p := &n.ports[i]; p == p.endPort() && (n.isSwitch() || p.peer != nil || p.isOrigin) {
				ends = append(ends, p)
			}
		}
	}
	return ends
}

func connect(a, b *port) { a.peer, b.peer = b, a }

func (s *Survey) warn(format string, values ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = append(s.warnings, fmt.Sprintf(format, values...))
}

// Warnings says what could not be read, and what was done about it.
func (s *Survey) Warnings() []string {
	const mostShown = 20
	all := slices.Compact(slices.Sorted(slices.Values(s.warnings)))
	if more := len(all) - mostShown; more > 0 {
		return append(all[:mostShown], fmt.Sprintf("and %d more warnings", more))
	}
	return all
}

// inParallel does the work for each item, with as many at once as queries may be in flight.
func inParallel[T any](ctx context.Context, s *Survey, items []T, work func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(s.inFlight, len(items)) {
		group.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < len(items) && err == nil; i = int(next.Add(1)) - 1 {
				err = cmp.Or(ctx.Err(), work(ctx, items[i]))
			}
			return err
		})
	}
	return group.Wait()
}
