package show

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/schema"
)

// Command is a line to paste into a shell, on a host of the fabric.
type Command struct {
	Line    string `json:"line"`
	Purpose string `json:"purpose"`
}

// commandsFor offers commands for the ends that can answer. Whatever changes the link goes to a switch's end.
func (a *Answer) commandsFor(fabric *topology.Fabric, link Link) []Command {
	commands := []Command{}
	add := func(purpose, format string, end *End) {
		commands = append(commands, Command{fmt.Sprintf(format, *end.LID, end.Port), purpose + " " + end.harmlessName()})
	}
	var atSwitch *End
	for _, end := range link.ends() {
		if !a.canReach(link, end) {
			continue
		}
		add("the counters of", "perfquery %d %d", end)
		if end.Node.Kind == topology.Switch && (atSwitch == nil || end.isDisabled()) {
			atSwitch = end
		}
	}
	if atSwitch != nil {
		add("the state and rate of", "ibportstate %d %d query", atSwitch)
		if panel := mlxlinkPort(fabric, atSwitch); panel != "" {
			commands = append(commands, Command{fmt.Sprintf("mlxlink -d lid-%d -p %s -m -c", *atSwitch.LID, panel), "the module and error rates of " + atSwitch.harmlessName()})
		}
		if atSwitch.isDisabled() {
			add("turns on", "ibportstate %d %d enable", atSwitch)
		} else if link.Far != nil {
			add("takes the link down to train it again, at", "ibportstate %d %d reset", atSwitch)
		}
	}
	if link.Far != nil {
		line := "ibscope health repaired " + shellName(fabric, link.Near)
		if a.Fabric != schema.DefaultFabric {
			line += " --fabric " + a.Fabric
		}
		commands = append(commands, Command{line + " --note TEXT", "afterwards, with what was done"})
	}
	return commands
}

func (e *End) isDisabled() bool {
	return e.Status.PhysicalState != nil && *e.Status.PhysicalState == "Disabled"
}

// canReach reports whether a query to the end's LID can arrive. A switch has other links, and an adapter's port only this one.
func (a *Answer) canReach(link Link, end *End) bool {
	switch {
	case end.LID == nil:
		return false
	case end.Node.Kind == topology.Switch:
		return !slices.ContainsFunc(a.Findings, func(f health.Finding) bool { return f.Kind == "switch_down" && f.GUID == end.Node.GUID.String() })
	}
	isOut := func(e *End) bool { return e.Status.State != "Active" && e.Status.State != "unknown" }
	return link.MissingSince == nil && !slices.ContainsFunc(link.ends(), isOut) && !slices.Contains(link.Findings, "switch_down")
}

// mlxlinkPort returns a switch's port as mlxlink takes it, which is by its cage. The number of ports tells the layout.
// It is empty for a layout that is not known, since another port's readings would blame the wrong cable.
func mlxlinkPort(fabric *topology.Fabric, end *End) string {
	hasTwinCages := false
	for _, link := range health.LinksAt(fabric, topology.Place{Nodes: []topology.GUID{end.Node.GUID}}) {
		if link.Rate.Speed == "XDR" {
			return ""
		}
		hasTwinCages = hasTwinCages || link.Rate.Speed == "NDR"
	}
	inCage := func(port int) string { return fmt.Sprintf("%d/%d", (port+1)/2, 2-port%2) }
	port, half := int(end.Port), ""
	if port%2 == 0 {
		half = "/2"
	}
	// A switch may have one more port, which leads to its aggregation node and has no cage.
	switch ports := int(end.Node.Ports) &^ 1; {
	case port > ports && (ports == 36 || ports == 40 || ports >= 64):
		return ""
	case ports <= 40 && !hasTwinCages:
		return strconv.Itoa(port)
	case ports == 80 && !hasTwinCages:
		return strconv.Itoa((port+1)/2) + half
	case ports == 64 && hasTwinCages:
		return inCage(port)
	case ports == 128 && hasTwinCages:
		return inCage((port+1)/2) + half
	}
	return ""
}

var (
	plainWord  = regexp.MustCompile(`^\w[\w./-]*$`)
	plainWords = regexp.MustCompile(`^\w[\w./ -]*$`)
)

// harmlessName is for the words beside a command, which may get pasted with it. Any host can set its own description.
func (e *End) harmlessName() string {
	name := e.Node.Name
	if !plainWords.MatchString(name) || topology.IsFactoryName(name) {
		name = e.Node.GUID.String()
	}
	return fmt.Sprintf("%s:%d", name, e.Port)
}

// shellName names a port by its node's name if that is safe in a shell and means no other node, and else by its GUID.
func shellName(fabric *topology.Fabric, end *End) string {
	if plainWord.MatchString(end.Node.Name) {
		if place, err := fabric.FindPlace(end.Node.Name); err == nil && slices.Equal(place.Nodes, []topology.GUID{end.Node.GUID}) {
			return fmt.Sprintf("%s:%d", end.Node.Name, end.Port)
		}
	}
	return fmt.Sprintf("%s:%d", end.Node.GUID, end.Port)
}
