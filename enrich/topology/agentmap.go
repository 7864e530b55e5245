package topology

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"slices"
	"strconv"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// AnySubAgent is the SubAgent of a rule that holds for all of an agent's sub-agents.
const AnySubAgent = -1

// AgentRule is a row of the agent map.
type AgentRule struct {
	Agent    netip.Addr
	SubAgent int64
	// Node is a GUID, or a name that one node has.
	Node string
	// IfIndexOffset is subtracted from an ifIndex to give its port, if Port is 0.
	IfIndexOffset int64
	// IfIndex and Port pin one ifIndex to one port, if Port is not 0.
	IfIndex uint32
	Port    uint8
}

// ruleKey is what a rule applies to. No two rules share one.
type ruleKey struct {
	agent    netip.Addr
	subAgent int64
	ifIndex  int64
}

const anyIfIndex = -1

func (r AgentRule) key() ruleKey {
	if r.Port == 0 {
		return ruleKey{r.Agent, r.SubAgent, anyIfIndex}
	}
	return ruleKey{r.Agent, r.SubAgent, int64(r.IfIndex)}
}

// AgentMap is an agent map file.
type AgentMap struct {
	// Rules are sorted, so that two files that say the same compare equal.
	Rules []AgentRule
	file  string
	lines map[ruleKey]int
}

var agentColumns = textfile.Columns{Required: []string{"agent", "node"}, Optional: []string{"sub_agent", "ifindex_offset", "ifindex", "port"}}

// ReadAgentMap reads a CSV file with the columns agent and node, and optionally sub_agent,
// ifindex_offset, ifindex and port. It ignores other columns, and any rows above the header.
func ReadAgentMap(file string, r io.Reader) (*AgentMap, error) {
	agents := &AgentMap{file: file, lines: map[ruleKey]int{}}
	rules := map[ruleKey]AgentRule{}
	err := textfile.ReadTable(file, r, agentColumns, func(row map[string]string, line int) error {
		rule, err := parseAgentRule(row)
		switch first, repeated := rules[rule.key()]; {
		case err != nil:
		case !repeated:
			rules[rule.key()], agents.lines[rule.key()] = rule, line
			agents.Rules = append(agents.Rules, rule)
		case first != rule:
			err = fmt.Errorf("agent %s is mapped differently at line %d; tell the rows apart by sub_agent or ifindex", rule.Agent, agents.lines[rule.key()])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(agents.Rules, func(a, b AgentRule) int {
		return cmp.Or(a.Agent.Compare(b.Agent), cmp.Compare(a.SubAgent, b.SubAgent), cmp.Compare(a.key().ifIndex, b.key().ifIndex))
	})
	return agents, nil
}

func parseAgentRule(row map[string]string) (AgentRule, error) {
	address, err := netip.ParseAddr(row["agent"])
	if err != nil {
		return AgentRule{}, fmt.Errorf("agent %q is not an IP address", row["agent"])
	}
	number := func(column string, absent, lowest, highest int64) int64 {
		row[column] = plainNumber(row[column])
		if row[column] == "" {
			return absent
		}
		value, parseErr := strconv.ParseInt(row[column], 10, 64)
		if parseErr != nil || value < lowest || value > highest {
			err = fmt.Errorf("%s %q is not a whole number from %d to %d", column, row[column], lowest, highest)
		}
		return value
	}
	rule := AgentRule{
		Agent:         address.Unmap().WithZone(""),
		Node:          row["node"],
		SubAgent:      number("sub_agent", AnySubAgent, 0, math.MaxUint32),
		IfIndexOffset: number("ifindex_offset", 0, -math.MaxUint8, math.MaxUint32),
		IfIndex:       uint32(number("ifindex", 0, 0, math.MaxUint32)),
		Port:          uint8(number("port", 0, 1, math.MaxUint8)),
	}
	if guid, isGUID := ParseGUID(rule.Node); isGUID {
		rule.Node = guid.String()
	}
	switch {
	case err != nil:
	case rule.Node == "":
		err = errors.New("node is empty")
	case (row["ifindex"] == "") != (row["port"] == ""):
		err = errors.New("ifindex and port go together: give both or neither")
	}
	return rule, err
}

// Check returns the rules that do not fit fabric. A node that is absent is no fatal problem,
// since it may be switched off today.
func (m *AgentMap) Check(fabric *Fabric) []Problem {
	names := newNameIndex(fabric)
	var problems []Problem
	for _, rule := range m.Rules {
		problem := Problem{File: m.file, Line: m.lines[rule.key()], Fatal: true}
		switch nodes := names.find(rule.Node); {
		case len(nodes) == 0:
			problem.Message, problem.Fatal = fmt.Sprintf("the dump has no node %q, so agent %s stays unmapped", rule.Node, rule.Agent), false
		case len(nodes) > 1:
			problem.Message = fmt.Sprintf("%d nodes are named %q; give a GUID, such as %s", len(nodes), rule.Node, nodes[0].GUID)
		case rule.Port > nodes[0].Ports:
			problem.Message = fmt.Sprintf("node %q has no port %d", rule.Node, rule.Port)
		default:
			continue
		}
		problems = append(problems, problem)
	}
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return problems
}
