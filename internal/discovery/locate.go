package discovery

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
)

// ErrOtherFabric is Locate's error for a local port that is not part of the fabric.
var ErrOtherFabric = errors.New("the local port is not on this fabric")

// Locate makes a survey of a fabric that something else has discovered, good only for finding its subnet managers.
// It costs one query for each adapter's port and each switch.
func (w *Walker) Locate(ctx context.Context, keys Keys, fabric *topology.Fabric) (*Survey, error) {
	s := newSurvey(w.Port, w.InFlight)
	for _, link := range fabric.Links {
		if link.IsMissing() {
			continue
		}
		if a, b := s.recall(fabric, link.A), s.recall(fabric, link.B); a != nil && b != nil {
			connect(a, b)
		}
	}
	ends := s.endPorts()
	for _, end := range ends {
		end.key = keys.of(end.guid)
	}
	if err := s.placeOrigins(ctx, keys, ends); err != nil {
		return nil, err
	}
	s.planRoutes()
	if err := s.checkFirstHop(ctx); err != nil {
		return nil, err
	}
	return s, inParallel(ctx, s, ends, s.askAddress)
}

// placeOrigins goes by port GUIDs, which every form of dump has.
func (s *Survey) placeOrigins(ctx context.Context, keys Keys, ends []*port) error {
	planes, err := s.askLocal(ctx, keys)
	if err != nil {
		return err
	}
	for _, plane := range s.local.Local().Planes {
		for _, end := range ends {
			if seen := planes[plane]; seen.answered && end.guid == seen.portGUID && (end.number == seen.port || end.node.isSwitch()) {
				end.isOrigin, end.plane, end.key = true, plane, seen.key
				s.origins = append(s.origins, end)
			}
		}
	}
	if len(s.origins) == 0 {
		return ErrOtherFabric
	}
	return nil
}

// checkFirstHop makes sure that a local cable leads where the fabric says. Otherwise every route would lead astray.
func (s *Survey) checkFirstHop(ctx context.Context) error {
	for _, origin := range s.origins {
		if origin.node.isSwitch() {
			return nil
		}
		var data mad.Data
		far := origin.peer.endPort()
		switch err := s.ask(ctx, far, mad.Query{Attribute: mad.NodeInfo}, &data); {
		case fatal(err) != nil:
			return err
		case err == nil && readNodeInfo(&data).portGUID == far.guid:
			return nil
		case err == nil:
			return ErrOtherFabric
		}
	}
	return fmt.Errorf("nothing answers through %s; check its link, --m-key and --guid2mkey", s.local.Local())
}

func (s *Survey) askAddress(ctx context.Context, end *port) error {
	var data mad.Data
	ask := func(brief bool) error {
		return s.askOnce(ctx, end, mad.Query{Attribute: mad.PortInfo, Port: end.number, Brief: brief}, &data)
	}
	err := ask(true)
	if errors.Is(err, mad.ErrNoAnswer) {
		err = s.patiently(ask)
	}
	if err == nil {
		end.address = readAddress(&data)
	}
	return fatal(err)
}
