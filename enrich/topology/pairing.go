package topology

// PairCables says which of the cables that were found at unexpected ports are the ones that are gone from theirs.
// For each cable in gone it returns an index into found, or -1. Give each cable as LowerFirst returns it:
// where two readings are possible, a cable is followed from that end, so that a host keeps its own.
func PairCables(gone, found [][2]Port) []int {
	// A likeness is a port and a node that two cables both have. The surest come first.
	type likeness struct {
		port Port
		node GUID
	}
	passes := []func(cable [2]Port) []likeness{
		func(c [2]Port) []likeness { return []likeness{{c[0], c[1].Node}, {c[1], c[0].Node}} },
		func(c [2]Port) []likeness { return []likeness{{port: c[0]}} },
		func(c [2]Port) []likeness { return []likeness{{port: c[0]}, {port: c[1]}} },
		func(c [2]Port) []likeness {
			return []likeness{{Port{Node: min(c[0].Node, c[1].Node)}, max(c[0].Node, c[1].Node)}}
		},
	}
	pairs, isTaken := make([]int, len(gone)), make([]bool, len(found))
	for i := range pairs {
		pairs[i] = -1
	}
	for _, likenessesOf := range passes {
		alike := map[likeness][]int{}
		for j, cable := range found {
			for _, key := range likenessesOf(cable) {
				alike[key] = append(alike[key], j)
			}
		}
		for i, cable := range gone {
			for _, key := range likenessesOf(cable) {
				for _, j := range alike[key] {
					if pairs[i] < 0 && !isTaken[j] {
						pairs[i], isTaken[j] = j, true
					}
				}
			}
		}
	}
	return pairs
}

// LowerFirst puts the end of the lower tier first: the host's, or the leaf's. A node that is not in the fabric counts as the lowest.
func (f *Fabric) LowerFirst(ends [2]Port) [2]Port {
	if a, b := f.Node(ends[0].Node), f.Node(ends[1].Node); a != nil && (b == nil || b.Tier < a.Tier) {
		return [2]Port{ends[1], ends[0]}
	}
	return ends
}
