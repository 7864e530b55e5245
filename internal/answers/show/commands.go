package show

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/cages"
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

// mlxlinkPort returns a switch's port as mlxlink takes it, or "" if that is not known.
func mlxlinkPort(fabric *topology.Fabric, end *End) string {
	var speeds []string
	for _, link := range health.LinksAt(fabric, topology.Place{Nodes: []topology.GUID{end.Node.GUID}}) {
		speeds = append(speeds, link.Rate.Speed)
	}
	return cages.ForMlxlink(end.Port, end.Node.Ports, speeds)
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
