package topology

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// LabelRow is what a site says about a node, by the columns of its labels file. It has no empty values.
type LabelRow map[string]string

// The columns of a labels file that have a meaning. Any other is the site's own.
const (
	LabelNode = "node"
	LabelName = "name"
	LabelHost = "host"
	LabelTier = "tier"
	LabelRole = "role"
	LabelRack = "rack"
	LabelUnit = "unit"
)

func (l LabelRow) tier() uint8 {
	tier, _ := strconv.ParseUint(l[LabelTier], 10, 8) // An absent tier gives 0.
	return uint8(tier)
}

func (f *Fabric) labelledTier(node GUID) uint8 { return f.NodeLabels[node].tier() }

func equalLabels(a, b []LabelRow) bool { return slices.EqualFunc(a, b, maps.Equal) }

// nameNodes works out each node's name, host and labels afresh, from its description, the name map and
// f.Labels. It returns why it left out any rows of those, by their index.
func (f *Fabric) nameNodes() (faults map[int]error) {
	for i := range f.Nodes {
		nameNode(&f.Nodes[i], f.Names)
	}
	f.nameChips()
	f.NodeLabels = nil
	if len(f.Labels) > 0 {
		faults = f.applyLabels()
	}
	f.unifyHosts()
	return faults
}

var errNoSuchNode = errors.New("the fabric has no node or host")

// applyLabels goes from the most specific rows to the least. So those win, and the others can use the
// names and hosts that they give.
func (f *Fabric) applyLabels() map[int]error {
	faults, matched := map[int]error{}, map[int]bool{}
	for _, match := range []labelMatcher{f.matchByGUID(), matchByName, matchByOwner} {
		names, given := newNameIndex(f), map[GUID]LabelRow{}
		for i, row := range f.Labels {
			if matched[i] {
				continue
			}
			nodes, err := match(names, row[LabelNode])
			matched[i] = len(nodes) > 0
			if err = cmp.Or(err, row.checkAgainst(nodes, given)); err != nil {
				faults[i] = err
				continue
			}
			for _, node := range nodes {
				given[node.GUID] = given[node.GUID].filledFrom(row)
			}
		}
		for guid, label := range given {
			f.addLabel(f.Node(guid), label)
		}
	}
	for i, row := range f.Labels {
		if !matched[i] {
			faults[i] = fmt.Errorf("%w %q", errNoSuchNode, row[LabelNode])
		}
	}
	return faults
}

// labelMatcher returns the nodes that a row's node column means, and an error too if it is ambiguous.
type labelMatcher func(names nameIndex, text string) ([]*Node, error)

// matchByGUID takes a port's GUID too, since that is the one which ibstat and many inventories list.
func (f *Fabric) matchByGUID() labelMatcher {
	owners := map[GUID]GUID{}
	for _, link := range f.Links {
		owners[link.A.PortGUID], owners[link.B.PortGUID] = link.A.Node, link.B.Node
	}
	return func(_ nameIndex, text string) ([]*Node, error) {
		guid, isGUID := ParseGUID(text)
		if node := cmp.Or(f.Node(guid), f.Node(owners[guid])); isGUID && guid != 0 && node != nil {
			return []*Node{node}, nil
		}
		return nil, nil
	}
}

func matchByName(names nameIndex, text string) ([]*Node, error) {
	nodes, adapters := names.find(text), names.adaptersOf(text)
	if !slices.ContainsFunc(nodes, func(node *Node) bool { return !slices.Contains(adapters, node) }) {
		return nil, nil // It is a host, even if one adapter has the host's bare name.
	}
	if names.chipsOf(text) != nil {
		return nil, nil
	}
	if len(nodes) > 1 {
		return nodes, fmt.Errorf("%d nodes are named %q; give a GUID, such as %s", len(nodes), text, nodes[0].GUID)
	}
	return nodes, nil
}

// matchByOwner returns a switch's chips, or a host's adapters.
func matchByOwner(names nameIndex, text string) ([]*Node, error) {
	if chips := names.chipsOf(text); chips != nil {
		return chips, nil
	}
	return names.adaptersOf(text), nil
}

// checkAgainst says why a row cannot hold for these nodes, given what rows of its own kind have said.
func (l LabelRow) checkAgainst(nodes []*Node, given map[GUID]LabelRow) error {
	if len(nodes) > 1 && l[LabelName] != "" {
		if nodes[0].Kind == Switch {
			return fmt.Errorf("switch %q has %d chips, which cannot share a name; give one, such as %q", l[LabelNode], len(nodes), nodes[0].Name)
		}
		return fmt.Errorf("host %q has %d adapters, which cannot share a name; give a GUID, such as %s", l[LabelNode], len(nodes), nodes[0].GUID)
	}
	for _, node := range nodes {
		switch {
		case l[LabelHost] != "" && !node.isHostAdapter():
			return fmt.Errorf("%q is no host's adapter, so it cannot have a host", l[LabelNode])
		case l[LabelTier] != "" && (l.tier() > 0) != (node.Kind == Switch):
			return fmt.Errorf("%q cannot be in tier %s: switches are in tier 1 and above, and all other nodes in tier 0", l[LabelNode], l[LabelTier])
		}
		for _, column := range slices.Sorted(maps.Keys(l)) {
			if earlier := given[node.GUID][column]; earlier != "" && earlier != l[column] {
				return fmt.Errorf("an earlier row gives %q the %s %q", l[LabelNode], column, earlier)
			}
		}
	}
	return nil
}

// filledFrom returns l with the values of other that it lacks, and without the node column.
func (l LabelRow) filledFrom(other LabelRow) LabelRow {
	filled := maps.Clone(other)
	maps.Copy(filled, l)
	delete(filled, LabelNode)
	return filled
}

func (f *Fabric) addLabel(node *Node, label LabelRow) {
	if f.NodeLabels == nil {
		f.NodeLabels = map[GUID]LabelRow{}
	}
	label = f.NodeLabels[node.GUID].filledFrom(label)
	f.NodeLabels[node.GUID] = label
	node.Name = cmp.Or(label[LabelName], node.Name)
	if node.isHostAdapter() {
		node.Host = cmp.Or(label[LabelHost], node.Host, hostOf(node.Name))
	}
}

// relabelMissing brings the nodes that were kept from an earlier fabric under this one's name map and labels.
func (f *Fabric) relabelMissing() {
	if !slices.ContainsFunc(f.Links, Link.IsMissing) {
		return
	}
	f.nameNodes()
	assignTiers(f)
	for guid, label := range f.NodeLabels {
		node := f.Node(guid)
		node.Tier = cmp.Or(label.tier(), node.Tier)
	}
}
