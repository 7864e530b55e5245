package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// ChangeKind says what changed.
type ChangeKind string

// The kinds of change.
const (
	NodeAdded       ChangeKind = "node_added"
	NodeRemoved     ChangeKind = "node_removed"
	NodeReplaced    ChangeKind = "node_replaced"
	NodeRenamed     ChangeKind = "node_renamed"
	LinkAdded       ChangeKind = "link_added"
	LinkRemoved     ChangeKind = "link_removed"
	LinkMissing     ChangeKind = "link_missing"
	LinkReturned    ChangeKind = "link_returned"
	RateChanged     ChangeKind = "rate_changed"
	RateAccepted    ChangeKind = "rate_accepted"
	MoveAccepted    ChangeKind = "move_accepted"
	LIDChanged      ChangeKind = "lid_changed"
	RoutesChanged   ChangeKind = "routes_changed"
	AgentMapChanged ChangeKind = "agent_map_changed"
	LabelsChanged   ChangeKind = "labels_changed"
)

// Change is one difference between two snapshots. Fields that do not apply to its kind are zero.
type Change struct {
	Kind     ChangeKind `json:"change"`
	GUID     GUID       `json:"guid,omitempty"`
	Port     uint8      `json:"port,omitempty"`
	Name     string     `json:"name,omitempty"`
	PeerGUID GUID       `json:"peer_guid,omitempty"`
	PeerPort uint8      `json:"peer_port,omitempty"`
	PeerName string     `json:"peer_name,omitempty"`
	Before   string     `json:"before,omitempty"`
	After    string     `json:"after,omitempty"`
}

// Diff lists what changed from before to after. A new GUID in an old one's place is one change.
func Diff(before, after *Fabric) []Change {
	successors := findReplacements(before, after)
	changes := diffNodes(before, after, successors)
	changes = append(changes, diffLinks(before, after, successors)...)
	changes = append(changes, diffLIDs(before, after)...)
	if !equalLabels(before.Labels, after.Labels) {
		changes = append(changes, Change{
			Kind: LabelsChanged, Before: fmt.Sprintf("%d rows", len(before.Labels)), After: fmt.Sprintf("%d rows", len(after.Labels)),
		})
	}
	return changes
}

func diffNodes(before, after *Fabric, successors map[GUID]GUID) []Change {
	var changes []Change
	replacing := map[GUID]bool{}
	for _, old := range before.Nodes {
		successor, replaced := successors[old.GUID]
		switch now := after.Node(old.GUID); {
		case replaced:
			replacing[successor] = true
			changes = append(changes, Change{
				Kind: NodeReplaced, GUID: successor, Name: after.Node(successor).Name, Before: old.GUID.String(), After: successor.String(),
			})
		case now == nil:
			changes = append(changes, Change{Kind: NodeRemoved, GUID: old.GUID, Name: old.Name})
		case now.Name != old.Name:
			changes = append(changes, Change{Kind: NodeRenamed, GUID: old.GUID, Name: now.Name, Before: old.Name, After: now.Name})
		}
	}
	for _, node := range after.Nodes {
		if before.Node(node.GUID) == nil && !replacing[node.GUID] {
			changes = append(changes, Change{Kind: NodeAdded, GUID: node.GUID, Name: node.Name})
		}
	}
	return changes
}

func diffLinks(before, after *Fabric, successors map[GUID]GUID) []Change {
	added := make(map[[2]Port]Link, len(after.Links))
	for _, link := range after.Links {
		added[link.ports()] = link
	}
	var changes []Change
	for _, old := range before.Links {
		key := [2]Port{succeeding(old.A.Port, successors), succeeding(old.B.Port, successors)}
		slices.SortFunc(key[:], Port.Compare)
		now, kept := added[key]
		delete(added, key)
		switch {
		case !kept:
			changes = append(changes, linkChange(LinkRemoved, before, old, old.Rate.String(), ""))
		case now.IsMissing() && !old.IsMissing():
			changes = append(changes, linkChange(LinkMissing, after, now, old.Rate.String(), ""))
		case old.IsMissing() && !now.IsMissing():
			changes = append(changes, linkChange(LinkReturned, after, now, old.Rate.String(), now.Rate.String()))
		case now.Rate != old.Rate:
			changes = append(changes, linkChange(RateChanged, after, now, old.Rate.String(), now.Rate.String()))
		case now.AcceptedBps != old.AcceptedBps && now.AcceptedBps != 0:
			changes = append(changes, linkChange(RateAccepted, after, now, "", fmt.Sprintf("%.4g Gb/s", float64(now.AcceptedBps)/1e9)))
		}
	}
	for _, link := range after.Links {
		if _, isNew := added[link.ports()]; isNew {
			changes = append(changes, linkChange(LinkAdded, after, link, "", link.Rate.String()))
		}
	}
	return changes
}

func linkChange(kind ChangeKind, fabric *Fabric, link Link, before, after string) Change {
	return Change{
		Kind: kind, Before: before, After: after,
		GUID: link.A.Node, Port: link.A.Number, Name: fabric.Node(link.A.Node).Name,
		PeerGUID: link.B.Node, PeerPort: link.B.Number, PeerName: fabric.Node(link.B.Node).Name,
	}
}

func diffLIDs(before, after *Fabric) []Change {
	old := before.lids()
	var changes []Change
	for port, lid := range after.lids() {
		if was, known := old[port]; known && was != lid {
			changes = append(changes, Change{
				Kind: LIDChanged, GUID: port.Node, Port: port.Number, Name: after.Node(port.Node).Name,
				Before: strconv.Itoa(int(was)), After: strconv.Itoa(int(lid)),
			})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Or(cmp.Compare(a.GUID, b.GUID), cmp.Compare(a.Port, b.Port)) })
	return changes
}

// lids returns each port's LID. A switch has one, on port 0.
func (f *Fabric) lids() map[Port]uint16 {
	lids := map[Port]uint16{}
	for _, link := range f.Links {
		for _, end := range []End{link.A, link.B} {
			if f.Node(end.Node).Kind == Switch {
				end.Number = 0
			}
			lids[end.Port] = end.LID
		}
	}
	return lids
}
