package verify

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

// plannedCable is a row whose ends have been put on the fabric's ports.
type plannedCable struct {
	row
	choices [2]choices
	ports   [2]topology.Port
	bps     uint64
}

// resolvedPlan is a plan in the fabric's terms.
type resolvedPlan struct {
	fabric     *cabling
	file       string
	cables     []*plannedCable
	replaced   []Replacement
	unreadable []topology.Problem
	// inDoubt has the ports of rows that were left out. Their cables are not called extra.
	inDoubt map[topology.Port]bool
	// absent has the ends that the fabric lacks, each under a made-up port.
	absent map[topology.Port]writtenEnd
	// vagueEnds is how many ends could be any of several cabled ports of a host.
	vagueEnds int
}

func resolve(plan *Plan, fabric *cabling) (*resolvedPlan, error) {
	rows, err := plan.rowsFor(fabric.Fabric)
	if err != nil {
		return nil, err
	}
	p := &resolvedPlan{
		fabric: fabric, file: plan.file, unreadable: slices.Clone(plan.unreadable),
		inDoubt: map[topology.Port]bool{}, absent: map[topology.Port]writtenEnd{},
	}
	nodes, replaced := fabric.identify(rows)
	p.replaced = replaced
	for _, r := range rows {
		p.add(r, nodes)
	}
	p.choosePorts()
	p.dropRepeatsAndConflicts()
	slices.SortStableFunc(p.unreadable, func(a, b topology.Problem) int { return cmp.Compare(a.Line, b.Line) })
	return p, nil
}

func (p *resolvedPlan) complain(line int, err error) {
	p.unreadable = append(p.unreadable, topology.Problem{File: p.file, Line: line, Message: err.Error()})
}

var errOneEnd = errors.New("the row does not name both ends of a cable")

func (p *resolvedPlan) add(r row, nodes map[topology.GUID]*topology.Node) {
	cable := &plannedCable{row: r}
	var errs [2]error
	for i, end := range r.ends {
		errs[i] = errOneEnd
		if !end.isEmpty() {
			cable.choices[i], errs[i] = p.fabric.choicesFor(end, nodes)
		}
	}
	for i, ports := range cable.choices {
		// A plan that lists every port of a switch leaves the far end of a spare one empty.
		isSwitchPort := errs[i] == nil && len(ports) == 1 && p.fabric.Node(ports[0].Node).Kind == topology.Switch
		if other := r.ends[1-i]; isSwitchPort && other.isEmpty() && other.port == "" {
			return
		}
	}
	if err := cmp.Or(errs[:]...); err != nil {
		p.complain(r.line, err)
		for _, port := range slices.Concat(cable.choices[:]...) {
			p.inDoubt[port] = true
		}
		return
	}
	var err error
	// A dump may have a rate that is newer than this program.
	if cable.bps, err = plannedBps(r.rate); err != nil && r.line > 0 {
		p.complain(r.line, err)
	}
	p.cables = append(p.cables, cable)
}

// choosePorts gives each end one port. An end with several choices takes the one that its far end
// leads to, else a cabled one that no other row has, and else it counts as absent.
func (p *resolvedPlan) choosePorts() {
	isTaken := map[topology.Port]bool{}
	for _, cable := range p.cables {
		for i, ports := range cable.choices {
			agrees := slices.IndexFunc(ports, func(port topology.Port) bool { return slices.Contains(cable.choices[1-i], p.fabric.peer(port)) })
			if agrees >= 0 || len(ports) == 1 {
				cable.ports[i] = ports[max(agrees, 0)]
				isTaken[cable.ports[i]] = true
			}
		}
	}
	// chosen lets a row that comes again, or from the other end, get the same port.
	chosen := map[[2]string]topology.Port{}
	for _, cable := range p.cables {
		for i, ports := range cable.choices {
			cabled := slices.DeleteFunc(slices.Clone(ports), func(port topology.Port) bool { return p.fabric.linkAt[port] == nil })
			if len(cabled) > 1 {
				p.vagueEnds++
			}
			if cable.ports[i] != (topology.Port{}) {
				continue
			}
			key := [2]string{cable.ends[i].key(), cable.ends[1-i].key()}
			if _, isRepeat := chosen[key]; !isRepeat {
				if free := slices.IndexFunc(cabled, func(port topology.Port) bool { return !isTaken[port] }); free >= 0 {
					chosen[key], isTaken[cabled[free]] = cabled[free], true
				} else {
					chosen[key] = topology.Port{Node: topology.GUID(math.MaxUint64 - uint64(len(p.absent))), Number: 1}
					p.absent[chosen[key]] = cable.ends[i]
				}
			}
			cable.ports[i] = chosen[key]
		}
	}
}

func (w writtenEnd) key() string {
	return strings.ToLower(strings.Join([]string{w.name, w.adapter, w.port, w.guid}, "\n"))
}

// dropRepeatsAndConflicts keeps one row for a cable that is listed twice, and none of the rows that disagree about a port.
func (p *resolvedPlan) dropRepeatsAndConflicts() {
	firstAt, isDropped := map[topology.Port]*plannedCable{}, map[*plannedCable]bool{}
	for _, cable := range p.cables {
		first := cmp.Or(firstAt[cable.ports[0]], firstAt[cable.ports[1]])
		switch {
		case cable.ports[0] == cable.ports[1]:
			p.complain(cable.line, errors.New("both ends are the same port"))
			first = cable
		case first == nil:
			firstAt[cable.ports[0]], firstAt[cable.ports[1]] = cable, cable
			continue
		case slices.Contains(first.ports[:], cable.ports[0]) && slices.Contains(first.ports[:], cable.ports[1]):
			first.bps, isDropped[cable] = max(first.bps, cable.bps), true
			continue
		default:
			shared := cable.ports[0]
			if firstAt[shared] == nil {
				shared = cable.ports[1]
			}
			p.complain(cable.line, fmt.Errorf("line %d has another cable at %s, so both rows are left out", first.line, p.describe(shared)))
		}
		for _, doubtful := range []*plannedCable{first, cable} {
			isDropped[doubtful], p.inDoubt[doubtful.ports[0]], p.inDoubt[doubtful.ports[1]] = true, true, true
		}
	}
	p.cables = slices.DeleteFunc(p.cables, func(cable *plannedCable) bool { return isDropped[cable] })
}
