package discovery

import (
	"context"
	"errors"

	"github.com/ibscope/ibscope/internal/base/mad"
)

// route is a way from a local port to a node. The zero value leads nowhere.
type route struct {
	usable bool
	plane  uint8
	exits  mad.Route
	// last is the port that it leaves by last, or nil if it ends at the local node.
	last *port
	cost int
}

// routeThrough returns the route that leaves by p.
func routeThrough(p *port) route {
	r := p.node.route
	if !p.node.isSwitch() {
		r = route{usable: p.isOrigin, plane: p.plane} // Any other adapter forwards nothing.
	}
	if !r.usable || p.node.silent || len(r.exits) == mad.MaxHops {
		return route{}
	}
	// One doubt outweighs the two hops that the shortest detour adds.
	const costOfADoubt = 3
	return route{usable: true, plane: r.plane, exits: r.exits.Then(p.number), last: p, cost: r.cost + 1 + costOfADoubt*(p.doubts+p.node.doubts)}
}

// routeTo returns the route to an end port. An adapter answers for the port that a query comes in by.
func routeTo(p *port) route {
	switch {
	case p.node.isSwitch():
		return p.node.route
	case p.isOrigin:
		return route{usable: true, plane: p.plane}
	case p.peer != nil:
		return routeThrough(p.peer)
	}
	return route{}
}

// planRoutes gives each switch its cheapest route: the shortest, unless queries were lost on that.
func (s *Survey) planRoutes() {
	for _, n := range s.nodes {
		n.route = route{}
	}
	var queue []*node
	for _, origin := range s.origins {
		if origin.node.isSwitch() {
			origin.node.route = route{usable: true, plane: origin.plane}
		}
		queue = append(queue, origin.node)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for i := range queue[0].ports {
			p := &queue[0].ports[i]
			if p.peer == nil || p.assumed || !p.peer.node.isSwitch() {
				continue
			}
			if far, r := p.peer.node, routeThrough(p); r.usable && (!far.route.usable || r.cost < far.route.cost) {
				far.route = r
				queue = append(queue, far)
			}
		}
	}
}

// doubt makes every cable and switch on a route dearer, since any of them may have lost the query.
func doubt(r route) {
	for p := r.last; p != nil; p = p.node.route.last {
		p.doubts++
		p.node.doubts++
	}
}

func (s *Survey) send(ctx context.Context, r route, query mad.Query, data *mad.Data) error {
	if !r.usable {
		return mad.ErrNoAnswer
	}
	query.Class, query.Plane, query.Route = mad.Directed, r.plane, r.exits
	return s.local.Ask(ctx, query, data)
}

// askOnce asks an end port by its present route. If that fails, the next question takes another where there is one.
func (s *Survey) askOnce(ctx context.Context, end *port, query mad.Query, data *mad.Data) error {
	s.mu.Lock()
	r := routeTo(end)
	s.mu.Unlock()
	query.MKey = end.key
	err := s.send(ctx, r, query, data)
	if errors.Is(err, mad.ErrNoAnswer) && r.usable {
		s.mu.Lock()
		defer s.mu.Unlock()
		doubt(r)
		s.planRoutes()
	}
	return err
}

// ask asks an end port by up to two routes.
func (s *Survey) ask(ctx context.Context, end *port, query mad.Query, data *mad.Data) error {
	err := s.askOnce(ctx, end, query, data)
	if errors.Is(err, mad.ErrNoAnswer) {
		err = s.askOnce(ctx, end, query, data)
	}
	return err
}

// mostLongWaits bounds the time that silent ports cost. Each holds a query's place for about 3 seconds.
const mostLongWaits = 32

// patiently gives a port that may well be silent all the time that it may take, unless too many have been silent.
func (s *Survey) patiently(ask func(brief bool) error) error {
	err := ask(s.longWaits.Load() >= mostLongWaits)
	if errors.Is(err, mad.ErrNoAnswer) {
		s.longWaits.Add(1)
	}
	return err
}

// fatal returns an error of the local port's or the caller's, and nil for one that is only a device's.
func fatal(err error) error {
	if errors.Is(err, mad.ErrNoAnswer) || errors.Is(err, mad.ErrRefused) {
		return nil
	}
	return err
}
