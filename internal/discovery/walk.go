package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/mad"
)

// Walker walks one fabric, again and again. It is not safe for concurrent use.
type Walker struct {
	Port *mad.Port
	// InFlight is how many queries it has under way, or 0 for the port's default.
	InFlight int
	keyring  keyring
}

// try is a way to ask who is at a cable's far end. The walk takes the next only where all else is done.
type try uint8

const (
	briefly try = iota
	patientlyByAnotherRoute
	withOtherKeys
	noMore
)

// sighting is the answer from the far end of a port.
type sighting struct {
	near     *port
	answered bool
	nodeInfo
	key uint64
}

type walk struct {
	*Survey
	keyring *keyring
	earlier earlierFabric
}

// Walk finds the fabric. Earlier, which may be nil, is the same fabric as it was last known. It says whose M_Key to
// expect at each port, and it stands in for what has a link but does not answer.
func (w *Walker) Walk(ctx context.Context, keys Keys, earlier *topology.Fabric) (*Survey, error) {
	w.keyring.beginWalk(keys)
	k := walk{Survey: newSurvey(w.Port, w.InFlight), keyring: &w.keyring, earlier: index(earlier)}
	found, err := k.findOrigins(ctx)
	for err == nil {
		k.planRoutes()
		if err = k.read(ctx, found); err != nil {
			break
		}
		open, how := k.openPorts()
		if len(open) == 0 {
			k.assumeUnanswered()
			return k.Survey, k.checkEnoughAnswered()
		}
		found, err = k.lookThrough(ctx, open, how)
	}
	return nil, err
}

// askLocal asks the local node who it is, on each plane.
func (s *Survey) askLocal(ctx context.Context, keys Keys) (map[uint8]sighting, error) {
	local, planes := s.local.Local(), map[uint8]sighting{}
	for _, plane := range local.Planes {
		var data mad.Data
		var err error
		for _, key := range slices.Compact([]uint64{keys.of(topology.GUID(local.GUID)), keys.Common}) {
			if err = s.send(ctx, route{usable: true, plane: plane}, mad.Query{Attribute: mad.NodeInfo, MKey: key}, &data); err == nil {
				planes[plane] = sighting{answered: true, nodeInfo: readNodeInfo(&data), key: key}
				break
			}
		}
		if fatal(err) != nil {
			return nil, err
		}
	}
	if len(planes) == 0 {
		return nil, fmt.Errorf("the local port, %s, does not answer subnet queries; check --m-key and --guid2mkey, and that it is no virtual function", local)
	}
	return planes, nil
}

func (k *walk) findOrigins(ctx context.Context) ([]*port, error) {
	planes, err := k.askLocal(ctx, k.keyring.Keys)
	if err != nil {
		return nil, err
	}
	for _, plane := range k.local.Local().Planes {
		seen := planes[plane]
		if !seen.answered {
			return nil, fmt.Errorf("plane %d of the local port does not answer", plane)
		}
		p, err := k.admit(seen)
		if err != nil {
			return nil, fmt.Errorf("the local node %w", err)
		}
		origin := p.endPort()
		origin.isOrigin, origin.plane = true, plane
		k.origins = append(k.origins, origin)
	}
	return k.origins, nil
}

// admit returns the port that a sighting is of, and adds its node if that is new. Its errors continue a sentence about the node.
func (k *walk) admit(seen sighting) (*port, error) {
	isLocalSwitch := seen.near == nil && seen.kind == topology.Switch
	if seen.kind == "" || seen.guid == 0 || seen.port > seen.ports || seen.port == 0 && !isLocalSwitch {
		return nil, errors.New("gives an impossible type, GUID or port number")
	}
	n := k.byGUID[seen.guid]
	if n == nil {
		n = k.add(seen.guid, seen.kind, seen.ports)
		n.systemGUID, n.vendor, n.device = seen.systemGUID, seen.vendor, seen.device
	}
	if n.kind != seen.kind || len(n.ports) != int(seen.ports)+1 {
		return nil, fmt.Errorf("has the GUID of another node, %s", n)
	}
	p := &n.ports[seen.port]
	if p == seen.near || p.peer != nil && p.peer != seen.near {
		return nil, fmt.Errorf("says that it is %s, which has another cable: two nodes share a GUID, or a cable was just moved", p)
	}
	if end := p.endPort(); end.guid == 0 {
		end.guid, end.key = seen.portGUID, seen.key
	}
	return p, nil
}

// isOpen reports a port that a query can leave by, and that may have a link whose far end is not known.
func (p *port) isOpen() bool {
	return p.peer == nil && p.state != down && p.number != 0 && (p.node.isSwitch() || p.isOrigin)
}

// openPorts returns those open ports that are due for the cheapest try.
func (k *walk) openPorts() (open []*port, how try) {
	how = noMore - 1
	for _, n := range k.nodes {
		for i := range n.ports {
			p := &n.ports[i]
			if !p.isOpen() || n.silent || p.nextTry > how {
				continue
			}
			if p.nextTry < how {
				open, how = nil, p.nextTry
			}
			open = append(open, p)
		}
	}
	return open, how
}

// lookThrough links ports to their far ends, and returns the end ports that are new.
func (k *walk) lookThrough(ctx context.Context, open []*port, how try) (found []*port, err error) {
	sightings := make([]*sighting, len(open))
	for i, p := range open {
		sightings[i], p.nextTry = &sighting{near: p}, how+1
	}
	if how == withOtherKeys {
		k.keyring.listUnaccounted(k.Survey)
	}
	if err := inParallel(ctx, k.Survey, sightings, func(ctx context.Context, seen *sighting) error { return k.identify(ctx, seen, how) }); err != nil {
		return nil, err
	}
	listed := map[*port]bool{}
	for _, seen := range sightings {
		if !seen.answered {
			if how == briefly {
				doubt(routeThrough(seen.near))
			}
			continue
		}
		if seen.near.peer != nil {
			continue // Its far end was asked at the same time.
		}
		known := k.byGUID[seen.guid]
		far, err := k.admit(*seen)
		if err != nil {
			k.warn("the node at the far end of %s %v", seen.near, err)
			seen.near.nextTry = noMore
			continue
		}
		connect(seen.near, far)
		k.keyring.noteWorked(seen.near, seen.key)
		if end := far.endPort(); (known == nil || !far.node.isSwitch()) && !end.isOrigin && !listed[end] {
			found, listed[end] = append(found, end), true
		}
	}
	if len(k.nodes) >= topology.FirstMulticastLID {
		return nil, fmt.Errorf("found %d nodes, which is more than a subnet has LIDs for", len(k.nodes))
	}
	return found, nil
}

func (k *walk) identify(ctx context.Context, seen *sighting, how try) error {
	ask := func(key uint64, brief bool) error {
		var data mad.Data
		err := k.send(ctx, routeThrough(seen.near), mad.Query{Attribute: mad.NodeInfo, MKey: key, Brief: brief}, &data)
		if err == nil {
			seen.answered, seen.nodeInfo, seen.key = true, readNodeInfo(&data), key
		}
		return err
	}
	likely := k.keyring.likely(seen.near, k.earlier.farEnd(seen.near.id()).PortGUID)
	switch how {
	case briefly:
		return fatal(ask(likely[0], true))
	case patientlyByAnotherRoute:
		return fatal(k.patiently(func(brief bool) error { return ask(likely[0], brief) }))
	}
	for key := range k.keyring.guesses(seen.near, likely) {
		if err := ask(key, true); !errors.Is(err, mad.ErrNoAnswer) {
			return fatal(err)
		}
	}
	return nil
}

// checkEnoughAnswered fails a walk that is mostly assumption, so that a wrong key cannot pass for a fabric that never changes.
func (k *walk) checkEnoughAnswered() error {
	seen, unanswered := 0, k.unanswered()
	for _, n := range k.nodes {
		for i := range n.ports {
			if p := &n.ports[i]; p.peer != nil && !p.assumed && p.isFirstEnd() {
				seen++
			}
		}
	}
	if len(unanswered) <= seen {
		return nil
	}
	return fmt.Errorf("only %d links answered, and %d did not, such as that at %s; check --m-key and --guid2mkey", seen, len(unanswered), unanswered[0])
}

// isFirstEnd holds for one end of each link.
func (p *port) isFirstEnd() bool {
	return cmp.Or(cmp.Compare(p.node.guid, p.peer.node.guid), cmp.Compare(p.number, p.peer.number)) < 0
}
