package topology

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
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

var agentColumns = []string{"agent", "node", "sub_agent", "ifindex_offset", "ifindex", "port"}

// ReadAgentMap reads a CSV file with the columns agent and node, and optionally sub_agent,
// ifindex_offset, ifindex and port. It ignores other columns, and any rows above the header.
func ReadAgentMap(file string, r io.Reader) (*AgentMap, error) {
	text, err := readText(file, r)
	if err != nil {
		return nil, err
	}
	table, err := findAgentTable(file, text)
	if err != nil {
		return nil, err
	}
	agents := &AgentMap{file: file, lines: map[ruleKey]int{}}
	rules := map[ruleKey]AgentRule{}
	for {
		row, line, err := table.next()
		if errors.Is(err, io.EOF) {
			break
		}
		var rule AgentRule
		if err == nil {
			rule, err = parseAgentRule(row)
		}
		if err != nil {
			return nil, Problem{File: file, Line: line, Message: err.Error()}
		}
		if first, repeated := rules[rule.key()]; !repeated {
			rules[rule.key()], agents.lines[rule.key()] = rule, line
			agents.Rules = append(agents.Rules, rule)
		} else if first != rule {
			return nil, Problem{File: file, Line: line, Message: fmt.Sprintf(
				"agent %s is mapped differently at line %d; tell the rows apart by sub_agent or ifindex", rule.Agent, agents.lines[rule.key()])}
		}
	}
	slices.SortFunc(agents.Rules, func(a, b AgentRule) int {
		return cmp.Or(a.Agent.Compare(b.Agent), cmp.Compare(a.SubAgent, b.SubAgent), cmp.Compare(a.key().ifIndex, b.key().ifIndex))
	})
	return agents, nil
}

// agentTable is the rows under an agent map's header.
type agentTable struct {
	rows       *csv.Reader
	header     []string
	headerLine int
}

// findAgentTable finds the header, and with it the separator.
func findAgentTable(file, text string) (*agentTable, error) {
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		number, offset = number+1, offset+len(line)
		for _, separator := range ",;\t|" {
			header, _ := newCSVReader(strings.TrimLeft(line, "# "), separator).Read()
			for i, title := range header {
				header[i] = columnName(title)
			}
			if !slices.Contains(header, "agent") || !slices.Contains(header, "node") {
				continue
			}
			for i, name := range header {
				if name != "" && slices.Index(header, name) != i {
					return nil, Problem{File: file, Line: number, Message: "two columns are named " + name}
				}
			}
			return &agentTable{newCSVReader(text[offset:], separator), header, number}, nil
		}
	}
	return nil, Problem{File: file, Line: 1, Message: "no header with the columns agent and node"}
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = separator, '#', -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// columnName returns the column that a title such as "Sub-Agent" means, or "".
func columnName(title string) string {
	bare := strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "")
	for _, name := range agentColumns {
		if strings.EqualFold(bare.Replace(title), bare.Replace(name)) {
			return name
		}
	}
	return ""
}

// next returns the next row that is not empty, by column name, and its line.
func (t *agentTable) next() (map[string]string, int, error) {
	for {
		cells, err := t.rows.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, t.headerLine + malformed.StartLine, malformed.Err
		}
		if err != nil {
			return nil, 0, err
		}
		line, _ := t.rows.FieldPos(0)
		row := map[string]string{}
		for i, cell := range cells {
			switch cell = strings.TrimSpace(cell); {
			case cell == "":
			case i >= len(t.header):
				return nil, t.headerLine + line, errors.New("more cells than the header has; quote a name that holds the separator")
			case t.header[i] != "":
				row[t.header[i]] = cell
			}
		}
		if len(row) > 0 && columnName(row["agent"]) != "agent" {
			return row, t.headerLine + line, nil
		}
	}
}

func parseAgentRule(row map[string]string) (AgentRule, error) {
	address, err := netip.ParseAddr(row["agent"])
	if err != nil {
		return AgentRule{}, fmt.Errorf("agent %q is not an IP address", row["agent"])
	}
	number := func(column string, absent, lowest, highest int64) int64 {
		if row[column] == "" {
			return absent
		}
		// Data frames write a column with gaps as 1000.0.
		value, parseErr := strconv.ParseInt(strings.TrimSuffix(row[column], ".0"), 10, 64)
		if parseErr != nil || value < lowest || value > highest {
			err = fmt.Errorf("%s %q is not a whole number from %d to %d", column, row[column], lowest, highest)
		}
		return value
	}
	rule := AgentRule{
		Agent:         address.Unmap().WithZone(""),
		Node:          strings.Clone(row["node"]),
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
