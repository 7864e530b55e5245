package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

// misplaced is a planned cable, and the ports at which it was found.
type misplaced struct {
	*plannedCable
	found [2]topology.Port
}

// compare adds the faults of cabling and of rates to the report.
func (p *resolvedPlan) compare(report *Report) {
	f, isPlanned := p.fabric, map[*topology.Link]bool{}
	var gone []*plannedCable
	var goneEnds, strays [][2]topology.Port
	for _, cable := range p.cables {
		cable.ports = f.LowerFirst(cable.ports)
		if f.peer(cable.ports[0]) != cable.ports[1] {
			gone, goneEnds = append(gone, cable), append(goneEnds, cable.ports)
			continue
		}
		isPlanned[f.linkAt[cable.ports[0]]] = true
		report.InPlace++
		p.checkRate(report, cable, cable.ports)
	}
	for i := range f.Links {
		link := &f.Links[i]
		if !isPlanned[link] && !f.isInternal(link) && !p.inDoubt[link.A.Port] && !p.inDoubt[link.B.Port] {
			strays = append(strays, f.LowerFirst([2]topology.Port{link.A.Port, link.B.Port}))
		}
	}
	var moves []misplaced
	isExplained := make([]bool, len(strays))
	for i, j := range topology.PairCables(goneEnds, strays) {
		if j < 0 {
			p.addMissing(report, gone[i], nil)
			continue
		}
		isExplained[j] = true
		if _, isAbsent := p.absent[gone[i].ports[0]]; isAbsent {
			p.addMissing(report, gone[i], &strays[j])
			continue
		}
		moves = append(moves, misplaced{gone[i], strays[j]})
		p.checkRate(report, gone[i], strays[j])
	}
	p.addMoves(report, moves)
	for j, stray := range strays {
		if !isExplained[j] {
			found := p.describeBoth(stray)
			report.add(Extra, fmt.Sprintf("%s - %s is not in the plan", found[0], found[1]), Cable{Found: found})
		}
	}
}

func (p *resolvedPlan) describeBoth(ports [2]topology.Port) []End {
	return []End{p.describe(ports[0]), p.describe(ports[1])}
}

// addMissing takes the link that is at the port of a cable whose node is absent, or nil.
func (p *resolvedPlan) addMissing(report *Report, planned *plannedCable, instead *[2]topology.Port) {
	cable := Cable{Line: planned.line, Planned: p.describeBoth(planned.ports)}
	text := fmt.Sprintf("%s - %s", cable.Planned[0], cable.Planned[1])
	switch {
	case cable.Planned[1].Absent:
		text += ": the fabric has neither end"
	case cable.Planned[0].Absent:
		text += ": the fabric lacks the first end"
	default:
		text += ": there is no such link"
	}
	if instead != nil {
		cable.Found = p.describeBoth(*instead)
		text += fmt.Sprintf(", and that port leads to %s", p.describe(p.fabric.peer(planned.ports[1])))
	}
	report.add(Missing, text, cable)
}

// addMoves makes one fault of the cables that have taken each other's ports, and one of each other move.
func (p *resolvedPlan) addMoves(report *Report, moves []misplaced) {
	plannedAt, isReported := map[topology.Port]int{}, make([]bool, len(moves))
	for i, move := range moves {
		plannedAt[move.ports[0]], plannedAt[move.ports[1]] = i, i
	}
	for i := range moves {
		if isReported[i] {
			continue
		}
		kind, group := Swapped, swapAround(i, moves, plannedAt)
		if group == nil || slices.ContainsFunc(group, func(j int) bool { return isReported[j] }) {
			kind, group = Moved, []int{i}
		}
		var texts []string
		var cables []Cable
		for _, j := range group {
			move := moves[j]
			isReported[j], texts = true, append(texts, p.wordMove(move))
			cables = append(cables, Cable{Line: move.line, Planned: p.describeBoth(move.ports), Found: p.describeBoth(move.found)})
		}
		report.add(kind, strings.Join(texts, "; "), cables...)
	}
}

// swapAround returns the first move and those whose ports it leads to, in turn. It returns nil if that reaches a port that none of them should have.
func swapAround(first int, moves []misplaced, plannedAt map[topology.Port]int) []int {
	group, isInGroup := []int{first}, map[int]bool{first: true}
	for n := 0; n < len(group); n++ {
		for _, port := range moves[group[n]].found {
			owner, hasOwner := plannedAt[port]
			if !hasOwner {
				return nil
			}
			if !isInGroup[owner] {
				group, isInGroup[owner] = append(group, owner), true
			}
		}
	}
	return group
}

func (p *resolvedPlan) wordMove(move misplaced) string {
	for i, stayed := range move.ports {
		if slices.Contains(move.found[:], stayed) {
			return fmt.Sprintf("%s leads to %s, not to %s", p.describe(stayed), p.describe(p.fabric.peer(stayed)), p.describe(move.ports[1-i]))
		}
	}
	planned, found := p.describeBoth(move.ports), p.describeBoth(move.found)
	return fmt.Sprintf("%s - %s should be %s - %s", found[0], found[1], planned[0], planned[1])
}

func (p *resolvedPlan) checkRate(report *Report, planned *plannedCable, found [2]topology.Port) {
	link := p.fabric.linkAt[found[0]]
	switch {
	case link.Rate.CapacityBps() == 0:
		report.unknownRates++
	case planned.bps == 0:
		report.unplannedRates++
	}
	if why := p.fabric.whySlow(link, planned.bps); why != "" {
		ends := p.describeBoth(found)
		report.add(Slow, fmt.Sprintf("%s - %s runs at %s (%s), and %s", ends[0], ends[1], inGbps(link.Rate.CapacityBps()), link.Rate, why),
			Cable{Line: planned.line, Found: ends, Rate: link.Rate.String(), PlannedRate: planned.rate})
	}
}
