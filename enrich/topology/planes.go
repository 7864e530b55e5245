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

// Each chip of a managed switch is a node, which calls itself MF0;name:model/U1, /U2 and so on.
var switchChip = regexp.MustCompile(`^MF\d+;([^:]+):([^/]+)/(U\d+)$`)

// chipsBySwitch returns the chips of each switch that has several, by the switch's name.
func (f *Fabric) chipsBySwitch() map[string][]*Node {
	chips, hasSeveral := map[string][]*Node{}, map[string]bool{}
	for i := range f.Nodes {
		node := &f.Nodes[i]
		if parts := switchChip.FindStringSubmatch(node.Description); parts != nil && node.Kind == Switch {
			name, model, chip := parts[1], parts[2], parts[3]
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
