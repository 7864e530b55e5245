package verify

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
)

// choices is the ports that a plan's end can mean. There is none if its node is not in the fabric, and
// there are several if it does not say which of a host's ports it is.
type choices []topology.Port

var (
	// nameAndPort is a whole end in one cell: leaf1[17], leaf1:17, leaf1/U1/P17 or leaf1 17.
	nameAndPort = regexp.MustCompile(`^(.+?)\s*(?:\[(.+)\]|:([^:]+)|[/ ]([Pp]?\d+))$`)
	// deviceAndPort is mlx5_0, mlx5_0/1 or HCA-1 P2.
	deviceAndPort = regexp.MustCompile(`(?i)^([\w.-]*\d\w*)(?:[\s/:]+(?:p|port ?)?(\d{1,3}))?$`)
)

// choicesFor reads one end of a row. Nodes says which node each of the plan's GUIDs is today.
func (f *cabling) choicesFor(end writtenEnd, nodes map[topology.GUID]*topology.Node) (choices, error) {
	if guid, hasGUID := topology.ParseGUID(end.guid); hasGUID {
		if nodes[guid] == nil {
			return nil, nil
		}
		if port, isPortGUID := f.byPortGUID[guid]; isPortGUID && end.port == "" && nodes[guid].Kind != topology.Switch {
			return choices{port}, nil
		}
		return f.portsOf([]*topology.Node{nodes[guid]}, writtenEnd{port: end.port}, false)
	}
	named := f.lookUp(end.name)
	if parts := nameAndPort.FindStringSubmatch(end.name); named == nil && end.port == "" && parts != nil {
		end.name, end.port = parts[1], cmp.Or(parts[2:]...)
		named = f.lookUp(end.name)
	}
	if cut := strings.IndexAny(end.name, " /"); named == nil && cut > 0 {
		if adapters := f.lookUp(end.name[:cut]); len(adapters) > 0 && adapters[0].Host != "" && deviceAndPort.MatchString(end.name[cut+1:]) {
			named, end.name, end.adapter = adapters, end.name[:cut], end.name[cut+1:]
		}
	}
	if named == nil {
		return nil, nil
	}
	isHost := !slices.ContainsFunc(named, func(node *topology.Node) bool { return node.Host == "" || node.Host != named[0].Host })
	if len(named) > 1 && !isHost {
		return nil, fmt.Errorf("%d nodes can be %q; give a GUID, such as %s for %s", len(named), end.name, named[0].GUID, named[0].Name)
	}
	return f.portsOf(named, end, isHost && !strings.Contains(end.name, " "))
}

// portsOf reads the port of a switch, of an adapter, or with wholeHost that of any of a host's adapters.
func (f *cabling) portsOf(nodes []*topology.Node, end writtenEnd, wholeHost bool) (choices, error) {
	name := cmp.Or(end.name, nodes[0].Name)
	if nodes[0].Kind == topology.Switch {
		port, err := f.switchPort(nodes[0], end.port)
		return choices{port}, err
	}
	device, number, err := readAdapterPort(end, wholeHost)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	nodes = withDevice(nodes, device)
	if len(nodes) == 0 {
		return nil, nil
	}
	var ports choices
	for _, node := range nodes {
		for n := 1; n <= int(node.Ports); n++ {
			if number == anyPort || number == n {
				ports = append(ports, topology.Port{Node: node.GUID, Number: uint8(n)})
			}
		}
	}
	if ports == nil {
		return nil, fmt.Errorf("%s has no port %d; to name an adapter, write it as in mlx5_1", name, number)
	}
	return ports, nil
}

const anyPort = -1

func readAdapterPort(end writtenEnd, wholeHost bool) (device string, number int, err error) {
	number, isPlain := plainNumber(end.port)
	switch parts := deviceAndPort.FindStringSubmatch(end.port); {
	case end.port == "":
		return end.adapter, anyPort, nil
	case isPlain && end.countsAdapters && wholeHost && end.adapter == "" && number > 0:
		return "mlx5_" + strconv.Itoa(number-1), 1, nil
	case isPlain:
		return end.adapter, number, nil
	case parts == nil:
		return "", 0, fmt.Errorf("%q is no port; write a number, or an adapter such as mlx5_0", end.port)
	case parts[2] == "":
		return cmp.Or(end.adapter, parts[1]), anyPort, nil
	default:
		number, _ = strconv.Atoi(parts[2])
		return cmp.Or(end.adapter, parts[1]), number, nil
	}
}

// withDevice returns those of a host's adapters that can be the device. It returns all if their names are
// of another style, as mlx5_0 is to ib0, and none if they are of the same style and the device is not among them.
func withDevice(adapters []*topology.Node, device string) []*topology.Node {
	styleOf := func(name string) string { return strings.ToLower(strings.TrimRight(name, "0123456789")) }
	var named []*topology.Node
	isSameStyle := false
	for _, node := range adapters {
		_, ofName, _ := strings.Cut(node.Name, " ")
		_, ofDescription, _ := strings.Cut(node.Description, " ")
		for _, word := range strings.Fields(ofName + " " + ofDescription) {
			isSameStyle = isSameStyle || styleOf(word) == styleOf(device)
			if strings.EqualFold(word, device) && !slices.Contains(named, node) {
				named = append(named, node)
			}
		}
	}
	if device == "" || !isSameStyle {
		return adapters
	}
	return named
}
