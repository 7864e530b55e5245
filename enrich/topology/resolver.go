package topology

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/ibscope/ibscope/schema"
)

// nameIndex finds nodes by GUID, name, host or description, in that order and in any letter case.
// A description comes last because it may be stale, and name what is another node today.
type nameIndex struct {
	fabric                        *Fabric
	byName, byHost, byDescription map[string][]*Node
	// bySwitch has the chips of the switches that have several.
	bySwitch map[string][]*Node
}

func newNameIndex(fabric *Fabric) nameIndex {
	index := nameIndex{fabric, map[string][]*Node{}, map[string][]*Node{}, map[string][]*Node{}, map[string][]*Node{}}
	for name, chips := range fabric.chipsBySwitch() {
		index.bySwitch[strings.ToLower(name)] = chips
	}
	add := func(to map[string][]*Node, node *Node, names ...string) {
		for i := range names {
			names[i] = strings.ToLower(names[i])
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if name != "" {
				to[name] = append(to[name], node)
			}
		}
	}
	for i := range fabric.Nodes {
		node := &fabric.Nodes[i]
		add(index.byName, node, node.Name)
		add(index.byHost, node, node.Host, hostKey(node.Host))
		// The names that a label overrules count too, so that an agent map or a switch's own host name still finds the node.
		add(index.byDescription, node, node.Description, describedName(node.Description), fabric.Names[node.GUID])
	}
	return index
}

// displayName is how the views write a node whose name is not unique.
var displayName = regexp.MustCompile(`^.* \((0x[0-9a-fA-F]{16})\)$`)

func (x nameIndex) find(text string) []*Node {
	if guid, isGUID := ParseGUID(displayName.ReplaceAllString(text, "$1")); isGUID {
		if node := x.fabric.Node(guid); node != nil {
			return []*Node{node}
		}
	}
	text = strings.ToLower(text)
	if nodes := x.byName[text]; nodes != nil {
		return nodes
	}
	if nodes := x.adaptersOf(text); nodes != nil {
		return nodes
	}
	return x.byDescription[text]
}

// withDomain is a name and its domain alone. Other marks begin a device, a port, a pattern or a list's next host, which must not be cut off with the domain.
var withDomain = regexp.MustCompile(`^[^.]+\.[\pL\pN_.-]*$`)

// adaptersOf returns a host's adapters. Its name may have a domain that the fabric does not give.
func (x nameIndex) adaptersOf(host string) []*Node {
	if nodes := x.byHost[strings.ToLower(host)]; nodes != nil || !withDomain.MatchString(host) {
		return nodes
	}
	return x.byHost[hostKey(host)]
}

// chipsOf returns the chips of a switch that has several, unless its name is a host's or another node's too.
func (x nameIndex) chipsOf(name string) []*Node {
	chips := x.bySwitch[strings.ToLower(name)]
	if chips == nil || slices.ContainsFunc(x.find(name), func(node *Node) bool { return !slices.Contains(chips, node) }) {
		return nil
	}
	return chips
}

// findHost returns the nodes that an agent's host name can mean.
func (x nameIndex) findHost(host string) []*Node {
	if IsFactoryName(host) {
		return nil
	}
	whole, short := strings.ToLower(host), hostKey(host)
	for _, name := range []string{whole, short} {
		nodes := slices.Clone(x.byHost[name])
		for _, node := range x.byName[name] {
			if !slices.Contains(nodes, node) {
				nodes = append(nodes, node)
			}
		}
		if len(nodes) > 0 {
			return nodes
		}
	}
	if nodes := x.byDescription[whole]; nodes != nil {
		return nodes
	}
	return x.byDescription[short]
}

// Resolver follows an agent's ifIndex to a port. It is safe for concurrent use.
type Resolver struct {
	names nameIndex
	rules map[ruleKey]resolvedRule
	// Few maps have these, and each doubles the look-ups.
	hasSubAgents, hasIfIndexes bool
}

type resolvedRule struct {
	AgentRule
	// node is nil if the rule names no single node.
	node *Node
}

// NewResolver applies an agent map to a fabric.
func NewResolver(fabric *Fabric, rules []AgentRule) *Resolver {
	r := &Resolver{names: newNameIndex(fabric), rules: make(map[ruleKey]resolvedRule, len(rules))}
	for _, rule := range rules {
		resolved := resolvedRule{AgentRule: rule}
		if nodes := r.names.find(rule.Node); len(nodes) == 1 {
			resolved.node = nodes[0]
		}
		key := rule.key()
		r.rules[key] = resolved
		r.hasSubAgents, r.hasIfIndexes = r.hasSubAgents || key.subAgent != AnySubAgent, r.hasIfIndexes || key.ifIndex != anyIfIndex
	}
	return r
}

// Interface is a port as an agent knows it.
type Interface struct {
	Agent    netip.Addr
	SubAgent uint32
	HostName string
	IfIndex  uint32
	// Node is set by the poller, whose IfIndex is a port number.
	Node GUID
	// InfiniBand is false for an interface that may be of another kind, such as a host's Ethernet.
	InfiniBand bool
}

// Resolve returns the interface's port, or nil and the reason why it has none.
func (r *Resolver) Resolve(i Interface) (*Node, uint8, schema.Mapping) {
	subAgent, ifIndex := int64(i.SubAgent), int64(i.IfIndex)
	if i.Node != 0 {
		if node := r.names.fabric.Node(i.Node); node != nil {
			return portOf(node, ifIndex)
		}
		return nil, 0, schema.UnknownNode
	}
	for _, key := range []ruleKey{
		{i.Agent, subAgent, ifIndex}, {i.Agent, AnySubAgent, ifIndex},
		{i.Agent, subAgent, anyIfIndex}, {i.Agent, AnySubAgent, anyIfIndex},
	} {
		if key.subAgent != AnySubAgent && !r.hasSubAgents || key.ifIndex != anyIfIndex && !r.hasIfIndexes {
			continue
		}
		switch rule, found := r.rules[key]; {
		case !found:
		case rule.node == nil:
			return nil, 0, schema.UnknownNode
		case rule.Port != 0:
			return portOf(rule.node, int64(rule.Port))
		default:
			return portOf(rule.node, ifIndex-rule.IfIndexOffset)
		}
	}
	switch nodes := r.names.findHost(i.HostName); {
	case len(nodes) == 0:
		return nil, 0, schema.UnknownAgent
	case !i.InfiniBand:
		// Nobody vouched for this guess, and a host's eth0 has an ifIndex as low as a port's number.
		return nil, 0, schema.NoSuchPort
	case len(nodes) > 1:
		return nil, 0, schema.AmbiguousHost
	default:
		return portOf(nodes[0], ifIndex)
	}
}

// portOf reports a port that exists as NoLink: its cable is the caller's to find.
func portOf(node *Node, number int64) (*Node, uint8, schema.Mapping) {
	if number < 1 || number > int64(node.Ports) {
		return nil, 0, schema.NoSuchPort
	}
	return node, uint8(number), schema.NoLink
}
