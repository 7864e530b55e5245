package topology

import (
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// NameMap gives nodes the names that an operator chose.
type NameMap map[GUID]string

// ReadNameMap reads an ib-node-name-map file: lines of 0xGUID "name". The first entry for a GUID wins.
func ReadNameMap(file string, r io.Reader) (NameMap, error) {
	text, err := textfile.Read(file, r)
	if err != nil {
		return nil, err
	}
	const separators = " \t,;"
	names := NameMap{}
	var title *Problem
	for number, line := range textfile.NumberedLines(text) {
		line = strings.Trim(line, separators)
		if line == "" || line[0] == '#' {
			continue
		}
		first, rest := line, ""
		if end := strings.IndexAny(line[1:], separators+`"`) + 1; end > 0 {
			first, rest = line[:end], line[end:]
		}
		if first[0] == '"' {
			first, rest = first[1:], strings.TrimPrefix(rest, `"`)
		}
		guid, isGUID := ParseGUID(first)
		// A table may have further columns, such as the rack, so its separator ends a name that has no quotes.
		ends := "#\t"
		if strings.HasPrefix(rest, ",") || strings.HasPrefix(rest, ";") {
			ends += rest[:1]
		}
		name := unquoteName(strings.Trim(rest, separators), ends)
		if isGUID && name != "" {
			if _, named := names[guid]; !named {
				names[guid] = strings.Clone(name)
			}
			continue
		}
		problem := Problem{File: file, Line: number, Message: `expected 0xGUID "name"`}
		if len(names) > 0 || isGUID || hasPrefixFold(first, "0x") {
			return nil, problem
		}
		if title == nil {
			title = &problem
		}
	}
	if len(names) == 0 && title != nil {
		return nil, *title
	}
	return names, nil
}

// unquoteName returns the name within quotes, or "" if one is open. With no quotes, it stops at any of the ends.
func unquoteName(text, ends string) string {
	text = strings.NewReplacer("“", `"`, "”", `"`).Replace(text)
	inner, quoted := strings.CutPrefix(text, `"`)
	if !quoted {
		return strings.TrimSpace(text[:strings.IndexAny(text+ends, ends)])
	}
	name, _, closed := strings.Cut(strings.TrimLeft(inner, `"`), `"`)
	if !closed {
		return ""
	}
	return strings.TrimSpace(name)
}

var (
	factoryName = regexp.MustCompile(`^(?:mt\d+ +(?:connect|infini|bluefield|switch|quantum)|nvidia |qlogic infiniband hca|localhost\b|\(none\)|hca-\d+$|mlx\d_\d+$)`)
	// A managed switch's chips call themselves MF0;name:model/U1, /U2 and so on, and a director's MF0;name:model/L16/U2.
	managedSwitch = regexp.MustCompile(`^MF\d+;([^:]+):([^/]+)(?:/(.+))?$`)
)

// IsFactoryName reports whether a description is one that a device has before anybody names it.
// Many nodes can share one.
func IsFactoryName(description string) bool {
	description = strings.ToLower(description)
	return description == "" || strings.Contains(description, "mellanox technologies") || factoryName.MatchString(description)
}

func isAggregationNode(description string) bool {
	return strings.Contains(strings.ToLower(description), "aggregation node")
}

// settleDescription gives the node its last good description, and sees from it what the node is.
func settleDescription(node *Node, earlier *Fabric) {
	node.Aggregation = node.Kind == Adapter && (node.Aggregation || isAggregationNode(node.Description))
	// A host that is booting shows its adapter's factory name for a while.
	if old := earlier.Node(node.GUID); old != nil && IsFactoryName(node.Description) && !IsFactoryName(old.Description) {
		node.Description = old.Description
	}
	node.Description = strings.Clone(node.Description)
}

// describedName returns a description without the vendor's wrapping.
func describedName(description string) string {
	switch name, _, chip := readManaged(description); {
	case name == "":
		return description
	case chip == "" || chip == "U1":
		return name
	default:
		return name + "/" + chip
	}
}

// readManaged returns empty texts for a description that is not a managed switch's.
func readManaged(description string) (name, model, chip string) {
	if parts := managedSwitch.FindStringSubmatch(description); parts != nil {
		return parts[1], parts[2], parts[3]
	}
	return "", "", ""
}

// nameNode sets the name and the host that follow from the description and the name map.
func nameNode(node *Node, names NameMap) {
	node.Name = cmp.Or(names[node.GUID], describedName(node.Description))
	if node.isHostAdapter() {
		node.Host = hostOfNamed(node.Name, node.Description)
	}
}
