package ui

import (
	"fmt"
	"maps"
	"slices"
)

// group is some switches that the map can draw as one, given by their places in Switches.
type group struct {
	Name     string `json:"name"`
	Switches []int  `json:"switches"`
}

// grouping puts every switch into one group.
type grouping struct {
	// By is pod, rail or rack.
	By     string  `json:"by"`
	Groups []group `json:"groups"`
}

const leafTier, spineTier = 1, 2

// groupNames has the name of a switch's group under the switch's place.
type groupNames map[int]string

// groupings returns those that part the fabric, and do more than give each switch a group of its own.
func (l *Layout) groupings() []grouping {
	all := []grouping{}
	offer := func(by string, names groupNames) {
		if count := len(names.groups()); count > 1 && count < len(names) {
			all = append(all, grouping{by, append(names.groups(), l.remainingGroups(names)...)})
		}
	}
	offer("pod", l.withSpines(l.pods()))
	offer("rail", l.withSpines(l.rails()))
	offer("rack", l.racks())
	return all
}

func (names groupNames) groups() (groups []group) {
	members := map[string][]int{}
	for _, place := range slices.Sorted(maps.Keys(names)) {
		members[names[place]] = append(members[names[place]], place)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		groups = append(groups, group{name, members[name]})
	}
	sortByName(groups, func(g group) string { return g.Name })
	return groups
}

// pods are leaves under the same spines. Where each rail has spines of its own, the rails that serve the same hosts
// are one pod. Where that leaves the fabric in one piece, a pod is the leaves that serve the same hosts.
func (l *Layout) pods() groupNames {
	leaves := l.eachAlone(func(place int) bool { return l.Switches[place].Tier == leafTier })
	underSameSpines := joinAlike(leaves, func(leaf int) []int { return l.neighboursIn(leaf, spineTier) })
	hostsOf := func(leaf int) []string { return l.Switches[leaf].Hosts }
	pods := slices.DeleteFunc(joinAlike(underSameSpines, hostsOf), isAlone)
	if len(pods) < 2 {
		pods = slices.DeleteFunc(joinAlike(leaves, hostsOf), isAlone)
	}
	names := groupNames{}
	for i, pod := range pods {
		for _, leaf := range pod {
			names[leaf] = fmt.Sprint("pod ", i+1)
		}
	}
	return names
}

// rails names each leaf after the adapter that most of its hosts reach it by. Only hosts with several links have rails.
func (l *Layout) rails() groupNames {
	linksOfHost := map[string]int{}
	for _, s := range l.Switches {
		for _, port := range s.hostPorts {
			linksOfHost[port.host]++
		}
	}
	names := groupNames{}
	for place, s := range l.Switches {
		var rails []string
		for _, port := range s.hostPorts {
			if linksOfHost[port.host] > 1 && port.device != "" {
				rails = append(rails, port.rail())
			}
		}
		if rail, count := commonest(rails); s.Tier == leafTier && 2*count > len(s.hostPorts) {
			names[place] = rail
		}
	}
	return names
}

func (p hostPort) rail() string {
	if p.number > 1 {
		return fmt.Sprintf("rail %s/%d", p.device, p.number)
	}
	return "rail " + p.device
}

func (l *Layout) racks() groupNames {
	names := groupNames{}
	for place, s := range l.Switches {
		if s.rack != "" {
			names[place] = "rack " + s.rack
		}
	}
	return names
}

// withSpines adds each spine to the group that over three quarters of its grouped leaves are in.
func (l *Layout) withSpines(names groupNames) groupNames {
	for place, s := range l.Switches {
		var served []string
		for _, leaf := range l.neighboursIn(place, leafTier) {
			if name, grouped := names[leaf]; grouped {
				served = append(served, name)
			}
		}
		if name, count := commonest(served); s.Tier == spineTier && 4*count > 3*len(served) {
			names[place] = name
		}
	}
	return names
}

// remainingGroups takes the switches that have no name yet. Those that serve the same switches below them
// go together, and all that are left are "other".
func (l *Layout) remainingGroups(named groupNames) []group {
	remaining := l.eachAlone(func(place int) bool { return named[place] == "" })
	below := func(place int) []int { return l.neighboursIn(place, l.Switches[place].Tier-1) }
	names, sets, other := groupNames{}, map[string][][]int{}, group{Name: "other"}
	for _, set := range joinAlike(remaining, below) {
		switch tier := l.Switches[set[0]].Tier; {
		case isAlone(set) || tier < spineTier:
			other.Switches = append(other.Switches, set...)
		case tier == spineTier:
			sets["spines"] = append(sets["spines"], set)
		default:
			sets["cores"] = append(sets["cores"], set)
		}
	}
	for kind, ofKind := range sets {
		for i, set := range ofKind {
			for _, place := range set {
				if names[place] = kind; len(ofKind) > 1 {
					names[place] = fmt.Sprint(kind, " ", i+1)
				}
			}
		}
	}
	if len(other.Switches) == 0 {
		return names.groups()
	}
	return append(names.groups(), other)
}

// eachAlone returns a set of one for each switch that is wanted.
func (l *Layout) eachAlone(wanted func(place int) bool) (sets [][]int) {
	for place := range l.Switches {
		if wanted(place) {
			sets = append(sets, []int{place})
		}
	}
	return sets
}

func isAlone(set []int) bool { return len(set) == 1 }

func (l *Layout) neighboursIn(place int, tier uint8) []int {
	return slices.DeleteFunc(slices.Clone(l.Switches[place].neighbours), func(other int) bool { return l.Switches[other].Tier != tier })
}

// joinAlike joins two sets of switches if each shares over half its traits with the other. So a few missing
// cables part no pod, and a service leaf or a storage host that reaches into two pods does not join them.
func joinAlike[Trait comparable](sets [][]int, traitsOf func(place int) []Trait) (joined [][]int) {
	traits, holders := make([][]Trait, len(sets)), map[Trait][]int{}
	for i, set := range sets {
		for _, place := range set {
			for _, trait := range traitsOf(place) {
				if held := holders[trait]; len(held) == 0 || held[len(held)-1] != i {
					traits[i], holders[trait] = append(traits[i], trait), append(held, i)
				}
			}
		}
	}
	taken := make([]bool, len(sets))
	for first := range sets {
		if taken[first] {
			continue
		}
		taken[first] = true
		var members []int
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			members = append(members, sets[queue[0]]...)
			shared := map[int]int{}
			for _, trait := range traits[queue[0]] {
				for _, other := range holders[trait] {
					shared[other]++
				}
			}
			for other, count := range shared {
				if !taken[other] && 2*count > max(len(traits[queue[0]]), len(traits[other])) {
					taken[other], queue = true, append(queue, other)
				}
			}
		}
		slices.Sort(members)
		joined = append(joined, members)
	}
	return joined
}

func commonest(names []string) (name string, count int) {
	counts := map[string]int{}
	for _, candidate := range names {
		if counts[candidate]++; counts[candidate] > count {
			name, count = candidate, counts[candidate]
		}
	}
	return name, count
}
