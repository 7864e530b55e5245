package verify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

// Replacement is a node that stands in for one of the plan, under another GUID. It is no fault.
type Replacement struct {
	Name        string        `json:"name"`
	GUID        topology.GUID `json:"guid"`
	PlannedGUID topology.GUID `json:"planned_guid"`
}

// identify says which node each of the plan's GUIDs is today. One that is gone was replaced if a node that the plan
// does not know has its name alone, or has most of its cables under a name that does not contradict the plan.
func (f *cabling) identify(rows []row) (nodes map[topology.GUID]*topology.Node, replaced []Replacement) {
	nodes = map[topology.GUID]*topology.Node{}
	isTaken, goneNames := map[*topology.Node]bool{}, map[topology.GUID]string{}
	// farEnds has what the plan cables to each GUID that is gone.
	farEnds, plannedNamesakes := map[topology.GUID][]writtenEnd{}, map[string]int{}
	for _, r := range rows {
		for i, end := range r.ends {
			guid, hasGUID := topology.ParseGUID(end.guid)
			if node := cmp.Or(f.Node(guid), f.Node(f.byPortGUID[guid].Node)); hasGUID && guid != 0 && node != nil {
				nodes[guid], isTaken[node] = node, true
			} else if hasGUID {
				if farEnds[guid] == nil {
					plannedNamesakes[end.name]++
				}
				goneNames[guid], farEnds[guid] = end.name, append(farEnds[guid], r.ends[1-i])
			}
		}
	}
	successorOf := func(guid topology.GUID) *topology.Node {
		name := goneNames[guid]
		if named := f.lookUp(name); len(named) == 1 && !topology.IsFactoryName(name) && plannedNamesakes[name] == 1 {
			return named[0]
		}
		node := f.mostCabledTo(farEnds[guid], nodes)
		if node != nil && (topology.IsFactoryName(name) || strings.EqualFold(name, node.Name) || slices.Contains(f.lookUp(name), node)) {
			return node
		}
		return nil
	}
	// A new switch brings a new aggregation node, which is found in the next turn.
	for found := true; found; {
		found = false
		for _, guid := range slices.Sorted(maps.Keys(goneNames)) {
			if node := successorOf(guid); node != nil && !isTaken[node] {
				nodes[guid], isTaken[node], found = node, true, true
				replaced = append(replaced, Replacement{Name: node.Name, GUID: node.GUID, PlannedGUID: guid})
				delete(goneNames, guid)
			}
		}
	}
	return nodes, replaced
}

// mostCabledTo returns the node that most of these ends lead to, of those that are in the fabric, or nil.
func (f *cabling) mostCabledTo(ends []writtenEnd, nodes map[topology.GUID]*topology.Node) *topology.Node {
	votes, voters := map[topology.GUID]int{}, 0
	for _, end := range ends {
		if ports, err := f.choicesFor(end, nodes); err == nil && len(ports) == 1 {
			votes[f.peer(ports[0]).Node]++
			voters++
		}
	}
	for guid, count := range votes {
		if 2*count > voters {
			return f.Node(guid)
		}
	}
	return nil
}
