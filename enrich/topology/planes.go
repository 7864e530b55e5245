package topology

import (
	"regexp"
	"strings"
)

// IsPlaneOf reports whether two ends of adapters are planes of one port, as those of an XDR adapter are: they share a
// port GUID and a LID. Each has a link of its own, to another chip of one switch. A plane that is not set up yet has no LID.
func (e End) IsPlaneOf(other End) bool {
	sharesLID := e.LID == other.LID || e.LID == 0 || other.LID == 0
	return e.Port == other.Port || e.Node == other.Node && e.PortGUID != 0 && e.PortGUID == other.PortGUID && sharesLID
}

// Chip returns the managed switch that the node's description names, and which of its chips the node is, such as U2 or L16/U2.
// Both are empty for a node that is no such chip.
func (n *Node) Chip() (switchName, chip string) {
	if switchName, _, chip = readManaged(n.Description); chip == "" {
		return "", ""
	}
	return switchName, chip
}

// planeChip leaves out a director's chips, which are in several tiers and so do not count as one switch.
var planeChip = regexp.MustCompile(`^U\d+$`)

// chipsBySwitch returns the chips of each switch that has several, by the switch's name.
func (f *Fabric) chipsBySwitch() map[string][]*Node {
	chips, hasSeveral := map[string][]*Node{}, map[string]bool{}
	for i := range f.Nodes {
		node := &f.Nodes[i]
		if name, model, chip := readManaged(node.Description); planeChip.MatchString(chip) && node.Kind == Switch {
			chips[name] = append(chips[name], node)
			// A Q3400 is known by its model too, so that its first chip keeps its name while the others are not found.
			hasSeveral[name] = hasSeveral[name] || chip != "U1" || strings.HasPrefix(model, "Q34")
		}
	}
	for name := range chips {
		if !hasSeveral[name] {
			delete(chips, name)
		}
	}
	return chips
}

// nameChips calls the first chip of a switch with several leaf1/U1, like the others, where it would be plain leaf1.
func (f *Fabric) nameChips() {
	for name, chips := range f.chipsBySwitch() {
		for _, chip := range chips {
			if chip.Name == name && f.Names[chip.GUID] == "" {
				chip.Name += "/U1"
			}
		}
	}
}
