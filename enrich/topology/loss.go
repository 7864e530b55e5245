package topology

import (
	"fmt"
	"slices"
	"strings"
)

// maxLostShare is the part of a fabric's links that a loaded dump may lack without Force.
// More is likelier the wrong file, or an outage, than a plan.
const maxLostShare = 0.2

// overlap compares the links of a dump with the stored ones. A replaced node's links count as the same.
type overlap struct {
	// stored includes the links that are missing, and present does not.
	stored, present int
	// found is the dump's links, and shared those of them that are stored.
	found, shared int
	// lost is the present links that the dump lacks.
	lost int
}

func overlapOf(earlier, dumped *Fabric) overlap {
	o := overlap{stored: len(earlier.Links), found: len(dumped.Links)}
	peers, successors := dumped.peers(), findReplacements(earlier, dumped)
	for _, link := range earlier.Links {
		isShared := peers[succeeding(link.A.Port, successors)] == succeeding(link.B.Port, successors)
		if isShared {
			o.shared++
		}
		if !link.IsMissing() {
			o.present++
			if !isShared {
				o.lost++
			}
		}
	}
	return o
}

// isAnotherSubnet tells a wrong subnet from an outage, in which what is left is all known, and from
// growth, in which what was known is all there. Nodes cannot tell, since one adapter can be in two subnets.
func (o overlap) isAnotherSubnet() bool { return 2*o.shared < min(o.stored, o.found) }

// follow gives a fabric that was built from the dump what it keeps of the earlier one: former rates, moves
// and missing links. A fatal problem refuses the dump.
func (u Update) follow(fabric, earlier *Fabric) []Problem {
	o := overlapOf(earlier, fabric)
	if reason := u.whyRefused(o); reason != "" {
		return []Problem{{File: u.Dump.file, Message: reason, Fatal: true}}
	}
	fabric.rememberRates(earlier, u.KeepMissing)
	switch {
	case o.isAnotherSubnet():
		// Force replaces the whole fabric.
	case u.KeepMissing || u.Force:
		fabric.keepAsMissing(earlier, fabric.followMoves(earlier, u.ValidFrom), u.ValidFrom)
	default:
		// A plain load says what the fabric should be, so no cable has moved. But only Accept ends a finding about a missing link.
		fabric.keepAsMissing(earlier, earlier.missingLinks(), u.ValidFrom)
	}
	return u.lossWarnings(fabric, earlier)
}

func (u Update) whyRefused(o overlap) string {
	switch {
	case u.Force:
		return ""
	case o.isAnotherSubnet():
		return fmt.Sprintf(`seems to be of another subnet: only %d of its %d links are stored for fabric %q; `+
			`if that fabric was rebuilt, use --force with "ibscope topology load"`, o.shared, o.found, u.FabricName)
	case u.KeepMissing && o.found == 0 && o.stored > 0:
		return "has no link at all, so the port that the sweep went through is down"
	case !u.KeepMissing && float64(o.lost) > maxLostShare*float64(o.present):
		return fmt.Sprintf("lacks %d of the %d links stored for fabric %q; to store them as missing, use --force", o.lost, o.present, u.FabricName)
	}
	return ""
}

// lossWarnings says what health will go on reporting, and which switches it will know nothing of.
func (u Update) lossWarnings(fabric, earlier *Fabric) (warnings []Problem) {
	if missing := len(fabric.missingLinks()); missing > 0 {
		warnings = append(warnings, Problem{File: u.Dump.file, Message: fmt.Sprintf(
			`lacks %d of the fabric's %d links, which stay as missing until they return, or until "ibscope topology accept"`, missing, len(fabric.Links))})
	}
	var forgotten []string
	successors := findReplacements(earlier, fabric)
	for _, node := range earlier.Nodes {
		if _, replaced := successors[node.GUID]; node.Kind == Switch && !replaced && fabric.Node(node.GUID) == nil {
			forgotten = append(forgotten, node.Name)
		}
	}
	if len(forgotten) > 0 {
		slices.Sort(forgotten)
		if len(forgotten) > maxProblemsShown {
			forgotten = append(forgotten[:maxProblemsShown], fmt.Sprintf("and %d more", len(forgotten)-maxProblemsShown))
		}
		warnings = append(warnings, Problem{File: u.Dump.file, Message: "these switches are no longer part of the fabric, so health will not say if they are down: " +
			strings.Join(forgotten, ", ")})
	}
	return warnings
}
