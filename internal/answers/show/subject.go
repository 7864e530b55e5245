package show

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/stays.sql
var staysSQL string

// Stay is a cable's time in one port.
type Stay struct {
	GUID      string    `ch:"guid" json:"guid"`
	Port      uint8     `ch:"port" json:"port"`
	Name      string    `ch:"name" json:"name"`
	Serial    string    `ch:"serial" json:"serial"`
	Present   bool      `ch:"present" json:"present"`
	FirstSeen time.Time `ch:"first_seen" json:"first_seen"`
	LastSeen  time.Time `ch:"last_seen" json:"last_seen"`
	// Replaced is when another cable was first seen in the port, or nil.
	Replaced *time.Time `ch:"replaced" json:"replaced"`
}

// NotFoundError is a name that the fabric does not have, unlike a failure to ask the database.
type NotFoundError struct{ error }

// subject is what was asked about. For a cable, place is where it is now, and is empty if that is unknown.
type subject struct {
	place topology.Place
	stays []Stay
}

func findSubject(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, what string) (s subject, err error) {
	var noPlace error
	if s.place, noPlace = health.FindPlace(snapshot.Fabric, what); noPlace == nil {
		return s, nil
	}
	s.stays, err = store.Select[Stay](ctx, db, staysSQL, store.Params{"fabric": snapshot.FabricName, "serial": strings.TrimSpace(what)})
	if err != nil {
		return s, fmt.Errorf("%w. Looking for it as a serial number failed: %w", noPlace, err)
	}
	if len(s.stays) == 0 && strings.Contains(what, ":") {
		return s, NotFoundError{noPlace}
	}
	if len(s.stays) == 0 {
		return s, NotFoundError{fmt.Errorf("%w. No cable with that serial number has been read in fabric %s either", noPlace, snapshot.FabricName)}
	}
	for _, stay := range s.stays {
		if port := store.PortOf(stay.GUID, stay.Port); stay.Present && snapshot.Fabric.Node(port.Node) != nil {
			s.place = topology.Place{Nodes: []topology.GUID{port.Node}, Port: port.Number}
			break
		}
	}
	return s, nil
}

// FindCable gives the cable at a place, or the one with a serial number. That gives each link that has it now, such as both legs of a splitter.
func FindCable(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, what string) ([]topology.Link, error) {
	s, err := findSubject(ctx, db, snapshot, what)
	if err != nil {
		return nil, err
	}
	if len(s.stays) == 0 {
		return health.CableAt(snapshot.Fabric, s.place, what)
	}
	return linksWith(snapshot.Fabric, s.stays)
}

func linksWith(fabric *topology.Fabric, stays []Stay) (links []topology.Link, err error) {
	for _, stay := range stays {
		// Both ends of a one-piece cable have its serial number.
		port := store.PortOf(stay.GUID, stay.Port)
		if !stay.Present || slices.ContainsFunc(links, func(l topology.Link) bool { return l.A.Port == port || l.B.Port == port }) {
			continue
		}
		if planes, err := health.CableAt(fabric, topology.Place{Nodes: []topology.GUID{port.Node}, Port: port.Number}, stay.Serial); err == nil {
			links = append(links, planes...)
		}
	}
	if last := stays[0]; links == nil {
		return nil, fmt.Errorf("cable %s is in no link now; name the port, which was %q when the cable was last seen", last.Serial, describe.Port(last.Name, last.GUID, last.Port))
	}
	return links, nil
}
