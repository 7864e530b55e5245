package show

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibscope/ibscope/enrich/topology"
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

// subject is what was asked about. For a cable, place is where it is now, and is empty if that is unknown.
type subject struct {
	place topology.Place
	stays []Stay
}

func findSubject(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, what string) (s subject, err error) {
	var noPlace error
	if s.place, noPlace = findPlace(snapshot.Fabric, what); noPlace == nil {
		return s, nil
	}
	s.stays, err = store.Select[Stay](ctx, db, staysSQL, store.Params{"fabric": snapshot.FabricName, "serial": strings.TrimSpace(what)})
	if err != nil {
		return s, fmt.Errorf("%w. Looking for it as a serial number failed: %w", noPlace, err)
	}
	if len(s.stays) == 0 {
		return s, fmt.Errorf("%w. No cable with that serial number has been read in fabric %s either", noPlace, snapshot.FabricName)
	}
	for _, stay := range s.stays {
		if port := store.PortOf(stay.GUID, stay.Port); stay.Present && snapshot.Fabric.Node(port.Node) != nil {
			s.place = topology.Place{Nodes: []topology.GUID{port.Node}, Port: port.Number}
			break
		}
	}
	return s, nil
}

// findPlace also takes a port's GUID or its LID, which is how the subnet manager's log and ibstat name it.
func findPlace(fabric *topology.Fabric, what string) (topology.Place, error) {
	place, err := fabric.FindPlace(what)
	if err == nil {
		return place, nil
	}
	guid, isGUID := topology.ParseGUID(what)
	digits, isLID := strings.CutPrefix(strings.ToLower(what), "lid:")
	lid, notANumber := strconv.ParseUint(digits, 0, 16)
	for _, link := range fabric.Links {
		for _, end := range []topology.End{link.A, link.B} {
			hasLID := isLID && notANumber == nil && !link.IsMissing() && slices.Contains(slices.Collect(end.LIDs()), uint16(lid))
			if !hasLID && (!isGUID || guid == 0 || end.PortGUID != guid) {
				continue
			}
			// A switch's ports share these, and so do the planes of an adapter's port.
			if place.Nodes != nil || fabric.Node(end.Node).Kind == topology.Switch {
				end.Number = 0
			}
			place, err = topology.Place{Nodes: []topology.GUID{end.Node}, Port: end.Number}, nil
		}
	}
	return place, err
}
