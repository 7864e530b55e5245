package enrich

import (
	"cmp"
	"slices"
	"sort"
)

// SnapshotRef says when a stored snapshot holds, without its contents.
type SnapshotRef struct {
	ID          uint32
	Fabric      string
	ValidFromMs int64
}

// History says which snapshot holds for a fabric at a moment. It is read-only.
type History struct {
	byFabric map[string][]SnapshotRef
}

// NewHistory orders snapshots in time. Of two from the same moment, the later one loaded wins.
func NewHistory(refs []SnapshotRef) History {
	h := History{byFabric: map[string][]SnapshotRef{}}
	for _, ref := range refs {
		h.byFabric[ref.Fabric] = append(h.byFabric[ref.Fabric], ref)
	}
	for _, refs := range h.byFabric {
		slices.SortFunc(refs, func(a, b SnapshotRef) int {
			return cmp.Or(cmp.Compare(a.ValidFromMs, b.ValidFromMs), cmp.Compare(a.ID, b.ID))
		})
	}
	return h
}

// At returns the id of the snapshot valid at a time, or of the first if the time is before all.
// It returns 0 for a fabric with none.
func (h History) At(fabric string, unixMs int64) uint32 {
	refs := h.byFabric[fabric]
	if len(refs) == 0 {
		return 0
	}
	unixMs = max(unixMs, refs[0].ValidFromMs)
	return refs[sort.Search(len(refs), func(i int) bool { return refs[i].ValidFromMs > unixMs })-1].ID
}
