package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Move is a cable that has left its ports in service, which nobody has accepted.
type Move struct {
	// Was is where the cable belongs, with the end of the lower tier first. Names are those nodes', which may have left the fabric.
	Was   [2]Port
	Names [2]string
	// Now is the link that the cable makes now. It is zero if the cable is nowhere to be found, and another has taken its port.
	Now     [2]Port
	SinceMs int64
}

func (m Move) isFound() bool { return m.Now != [2]Port{} }

// followMoves sets f.Moves, from the links that a sweep found and the earlier fabric. It returns the
// earlier links without those whose cables turned up at other ports, since these are not missing.
func (f *Fabric) followMoves(earlier *Fabric, now time.Time) []Link {
	successors, peers := earlier.successorsIn(f), f.peers()
	renew := func(ends [2]Port) [2]Port {
		return [2]Port{succeeding(ends[0], successors), succeeding(ends[1], successors)}
	}
	// isSettled has the earlier links whose cables are accounted for, and isHome the ports that have the cable that belongs there.
	isSettled, isHome := map[[2]Port]bool{}, map[Port]bool{}
	var away []Move
	for _, cable := range earlier.cablesAsMeant(now) {
		cable.Was = renew(cable.Was)
		if peers[cable.Was[0]] == cable.Was[1] {
			isSettled[inOrder(cable.Now)], isHome[cable.Was[0]], isHome[cable.Was[1]] = true, true, true
		} else {
			away = append(away, cable)
		}
	}
	var strays [][2]Port
	for _, link := range f.Links {
		if !isHome[link.A.Port] {
			strays = append(strays, f.LowerFirst(link.ports()))
		}
	}
	for i, place := range locate(away, strays, renew) {
		move := away[i]
		wasInPlace, lastSeen := renew(move.Now) == move.Was, renew(move.Now)
		switch {
		case place != [2]Port{}:
			isSettled[inOrder(move.Now)], move.Now = true, place
		case peers[lastSeen[0]] != Port{} || peers[lastSeen[1]] != Port{}:
			move.Now = [2]Port{}
		case wasInPlace:
			continue // It is only missing.
		case lastSeen != move.Now:
			move.Now = [2]Port{} // A replaced node keeps no missing link.
		}
		for end, port := range move.Was {
			if node := f.Node(port.Node); node != nil {
				move.Names[end] = node.Name
			}
		}
		f.Moves = append(f.Moves, move)
	}
	f.forgetMovesToNewSwitches(earlier, away)
	slices.SortFunc(f.Moves, func(a, b Move) int { return cmp.Or(a.Was[0].Compare(b.Was[0]), a.Was[1].Compare(b.Was[1])) })
	return slices.DeleteFunc(slices.Clone(earlier.Links), func(link Link) bool { return isSettled[link.ports()] })
}

// forgetMovesToNewSwitches is for a switch that is replaced over several sweeps, a few cables at a time. Cables that went from
// a switch that is gone to the same port numbers of another have not moved, if that one has its name or most of its cables.
func (f *Fabric) forgetMovesToNewSwitches(earlier *Fabric, away []Move) {
	// handover returns the switch that the cable left and the one that it went to, or the zero value.
	handover := func(move Move) (switches [2]*Node) {
		for i, left := range move.Was {
			stayed := slices.Index(move.Now[:], move.Was[1-i])
			if old := earlier.Node(left.Node); stayed >= 0 && old != nil && old.Kind == Switch && f.Node(left.Node) == nil {
				taken := move.Now[1-stayed]
				if successor := f.Node(taken.Node); successor != nil && successor.Kind == Switch && taken.Number == left.Number {
					return [2]*Node{old, successor}
				}
			}
		}
		return switches
	}
	// checkable counts each node's cables whose far ends are there to tell where they lead.
	handedOver, checkable := map[[2]*Node]int{}, map[GUID]int{}
	for _, move := range f.Moves {
		handedOver[handover(move)]++
	}
	for _, cable := range away {
		for i, end := range cable.Was {
			if f.Node(cable.Was[1-i].Node) != nil {
				checkable[end.Node]++
			}
		}
	}
	f.Moves = slices.DeleteFunc(f.Moves, func(move Move) bool {
		switches := handover(move)
		old, successor := switches[0], switches[1]
		return old != nil && (old.Name == successor.Name && !IsFactoryName(old.Name) || 2*handedOver[switches] > checkable[old.GUID])
	})
}

// cablesAsMeant returns every cable with the ports that it belongs in. Now equals Was for one that has not moved.
func (f *Fabric) cablesAsMeant(now time.Time) []Move {
	cables, hasMoved := slices.Clone(f.Moves), map[[2]Port]bool{}
	for _, move := range f.Moves {
		hasMoved[inOrder(move.Now)] = true
	}
	for _, link := range f.Links {
		if ends := f.LowerFirst(link.ports()); !hasMoved[link.ports()] {
			names := [2]string{f.Node(ends[0].Node).Name, f.Node(ends[1].Node).Name}
			cables = append(cables, Move{Was: ends, Names: names, Now: ends, SinceMs: now.UnixMilli()})
		}
	}
	return cables
}

// successorsIn is findReplacements, except that a node which lost its port to another is not new when it returns.
func (f *Fabric) successorsIn(later *Fabric) map[GUID]GUID {
	successors, isKnown := findReplacements(f, later), map[GUID]bool{}
	for _, move := range f.Moves {
		isKnown[move.Was[0].Node], isKnown[move.Was[1].Node] = true, true
	}
	maps.DeleteFunc(successors, func(_, successor GUID) bool { return isKnown[successor] })
	return successors
}

// locate returns the stray link that each cable makes now, or the zero value. A cable is looked
// for exactly where it was last seen, then near where it belongs, and then near where it was last seen.
func locate(cables []Move, strays [][2]Port, renew func([2]Port) [2]Port) [][2]Port {
	places, isFree := make([][2]Port, len(cables)), map[[2]Port]bool{}
	for _, stray := range strays {
		isFree[inOrder(stray)] = true
	}
	for i, cable := range cables {
		if lastSeen := renew(cable.Now); isFree[inOrder(lastSeen)] {
			places[i], isFree[inOrder(lastSeen)] = lastSeen, false
		}
	}
	for _, near := range []func(Move) [2]Port{func(m Move) [2]Port { return m.Was }, func(m Move) [2]Port { return renew(m.Now) }} {
		strays = slices.DeleteFunc(strays, func(stray [2]Port) bool { return !isFree[inOrder(stray)] })
		sought := make([][2]Port, len(cables))
		for i, cable := range cables {
			if places[i] == [2]Port{} {
				sought[i] = near(cable)
			}
		}
		for i, j := range PairCables(sought, strays) {
			if j >= 0 {
				places[i], isFree[inOrder(strays[j])] = strays[j], false
			}
		}
	}
	return places
}

// inOrder returns two ports as a Link has them.
func inOrder(ends [2]Port) [2]Port {
	slices.SortFunc(ends[:], Port.Compare)
	return ends
}

// acceptMoves ends the moves of the chosen cables, which may be chosen where they were or where they are.
func (f *Fabric) acceptMoves(chosen func(Link) bool) (changes []Change) {
	isChosen := func(ends [2]Port) bool {
		ends = inOrder(ends)
		return chosen(Link{A: End{Port: ends[0]}, B: End{Port: ends[1]}})
	}
	var left []Move
	for _, move := range f.Moves {
		if !isChosen(move.Was) && (!move.isFound() || !isChosen(move.Now)) {
			left = append(left, move)
			continue
		}
		change := Change{
			Kind: MoveAccepted, After: "gone",
			GUID: move.Was[0].Node, Port: move.Was[0].Number, Name: move.Names[0],
			PeerGUID: move.Was[1].Node, PeerPort: move.Was[1].Number, PeerName: move.Names[1],
		}
		if a, b := f.Node(move.Now[0].Node), f.Node(move.Now[1].Node); a != nil && b != nil {
			change.After = fmt.Sprintf("%s [%d] - %s [%d]", a.Name, move.Now[0].Number, b.Name, move.Now[1].Number)
		}
		changes = append(changes, change)
	}
	f.Moves = left
	return changes
}
