package health

import (
	"context"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/sink/store"
)

// Unwatched is a node that nobody hears from at one of its links to a peer. That link's health is unknown.
type Unwatched struct {
	GUID     string `json:"guid"`
	PeerGUID string `json:"peer_guid"`
}

// UnwatchedNow gives each pair of nodes once.
func UnwatchedNow(ctx context.Context, db *store.Store, fabric string) ([]Unwatched, error) {
	ports, err := Ports(ctx, db, fabric)
	return unwatchedAmong(ports), err
}

// UnwatchedDuring is the same for a past range.
func UnwatchedDuring(ctx context.Context, db *store.Store, snapshot *topology.Snapshot, span timerange.Range) ([]Unwatched, error) {
	heard, err := PortsDuring(ctx, db, snapshot.FabricName, span)
	wasHeard := map[topology.Port]bool{}
	for _, port := range heard {
		wasHeard[store.PortOf(port.GUID, port.Number)] = true
	}
	var ports []Port
	for _, link := range snapshot.Fabric.Links {
		for _, ends := range link.Directions() {
			ports = append(ports, Port{GUID: ends[0].Node.String(), PeerGUID: ends[1].Node.String(), LinkKind: string(link.Kind), Watched: wasHeard[ends[0]]})
		}
	}
	return unwatchedAmong(ports), err
}

func unwatchedAmong(ports []Port) []Unwatched {
	all, seen := []Unwatched{}, map[Unwatched]bool{}
	for _, port := range ports {
		if end := (Unwatched{port.GUID, port.PeerGUID}); !port.Watched && port.LinkKind != string(topology.OtherLink) && !seen[end] {
			seen[end] = true
			all = append(all, end)
		}
	}
	return all
}
