package health

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

//go:embed queries/locations.sql
var locationsSQL string

// Location is where a node stands, by the labels of its fabric's latest snapshot.
type Location struct {
	Fabric string `ch:"fabric" json:"fabric"`
	GUID   string `ch:"guid" json:"guid"`
	Rack   string `ch:"rack" json:"rack"`
	Unit   string `ch:"unit" json:"unit"`
}

// Locations leaves out the nodes that have neither a rack nor a unit.
type Locations []Location

// locate finds the nodes at both ends of the findings. A reader who may not see labels gets the findings without them.
func locate(ctx context.Context, db *store.Store, findings []Finding) (Locations, error) {
	if len(findings) == 0 {
		return Locations{}, nil
	}
	all, err := store.Select[Location](ctx, db, locationsSQL, nil)
	if store.IsAccessDenied(err) {
		return Locations{}, nil
	}
	named := map[[2]string]bool{}
	for _, f := range findings {
		named[[2]string{f.Fabric, f.GUID}], named[[2]string{f.Fabric, f.PeerGUID}] = true, true
	}
	return slices.DeleteFunc(all, func(l Location) bool { return !named[[2]string{l.Fabric, l.GUID}] }), err
}

// describe says where the nodes stand that the finding's place names, or is empty.
func (all Locations) describe(f Finding) string {
	var ends []string
	add := func(name, guid string) {
		if i := slices.IndexFunc(all, func(l Location) bool { return l.Fabric == f.Fabric && l.GUID == guid }); i >= 0 {
			ends = append(ends, describe.Port(name, guid, 0)+" is in "+describe.Rack(all[i].Rack, all[i].Unit))
		}
	}
	if !f.isOfFabric() {
		add(f.Name, f.GUID)
		if f.about() != schema.AboutNode {
			add(f.PeerName, f.PeerGUID)
		}
	}
	return strings.Join(ends, "; ")
}
