package discovery

import (
	"context"
	"errors"

	"github.com/ibscope/ibscope/internal/base/mad"
)

// read asks end ports that were just found about themselves. A node has one query under way at a time.
func (s *Survey) read(ctx context.Context, found []*port) error {
	var nodes []*node
	ends := map[*node][]*port{}
	for _, end := range found {
		if ends[end.node] == nil {
			nodes = append(nodes, end.node)
		}
		ends[end.node] = append(ends[end.node], end)
	}
	err := inParallel(ctx, s, nodes, func(ctx context.Context, n *node) error {
		for _, end := range ends[n] {
			r := reader{survey: s, end: end}
			r.readAll(ctx)
			if r.failure != nil {
				return r.failure
			}
		}
		return nil
	})
	s.planRoutes() // A switch may have fallen silent.
	return err
}

// reader asks one end port a series of questions, and gives up on one that has stopped answering.
type reader struct {
	survey     *Survey
	end        *port
	data       mad.Data
	unanswered int
	// failure is an error that ends the walk.
	failure error
}

const mostUnanswered = 2

func (r *reader) get(ctx context.Context, attribute uint16, number uint8) error {
	if r.failure != nil || r.unanswered >= mostUnanswered {
		return mad.ErrNoAnswer
	}
	err := r.survey.ask(ctx, r.end, mad.Query{Attribute: attribute, Port: number}, &r.data)
	r.failure = fatal(err)
	if errors.Is(err, mad.ErrNoAnswer) {
		r.unanswered++
	}
	return err
}

func (r *reader) readAll(ctx context.Context) {
	n := r.end.node
	if !n.described && r.get(ctx, mad.NodeDescription, 0) == nil {
		n.description, n.described = readDescription(&r.data), true
	}
	if n.isSwitch() && r.get(ctx, mad.SwitchInfo, 0) == nil {
		n.switchInfo = readSwitchInfo(&r.data)
	}
	if r.get(ctx, mad.PortInfo, r.end.number) == nil {
		r.end.address = readAddress(&r.data)
		r.readLinks(ctx, mad.ReadSpeedFields(&r.data))
	}
	if r.unanswered > 0 || !r.end.hasAddress {
		r.survey.warn("%s did not answer every question; what was known of it stands", n)
	}
	if n.isSwitch() && (r.unanswered >= mostUnanswered || !r.end.hasAddress) {
		r.survey.mu.Lock()
		defer r.survey.mu.Unlock()
		n.silent = true
	}
}

// readLinks starts with the end port's PortInfo in r.data.
func (r *reader) readLinks(ctx context.Context, fields mad.SpeedFields) {
	n := r.end.node
	if !n.isSwitch() {
		r.noteLink(ctx, r.end, fields)
		return
	}
	for i := 1; i < len(n.ports); i++ {
		switch err := r.get(ctx, mad.PortInfo, uint8(i)); {
		case err == nil:
			r.noteLink(ctx, &n.ports[i], fields)
		case errors.Is(err, mad.ErrRefused):
			n.ports[i].state = down // It counts a port that it does not have.
		}
	}
}

func (r *reader) noteLink(ctx context.Context, p *port, fields mad.SpeedFields) {
	p.state, p.rate = readLink(&r.data, fields)
	if p.rate.Speed != "QDR" || !mayRunFDR10(p.node.device) {
		return
	}
	switch err := r.get(ctx, mad.NvidiaPortInfo, p.number); {
	case err == nil && readsFDR10(&r.data):
		p.rate.Speed = "FDR10"
	case errors.Is(err, mad.ErrNoAnswer):
		p.rate.Speed = "" // To call it QDR could make the link look degraded.
	}
}
