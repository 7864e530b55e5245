package verify

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/cages"
)

var (
	// Data frames write a column of whole numbers that has gaps as 17.0.
	plainPort   = regexp.MustCompile(`(?i)^(?:u1/)?(?:p|port)?[ #-]*(\d{1,3})(?:[.,]0)?$`)
	panelPrefix = regexp.MustCompile(`(?i)^(?:ib|infiniband|ext|port|p) ?`)
)

func plainNumber(text string) (int, bool) {
	parts := plainPort.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	number, _ := strconv.Atoi(parts[1])
	return number, true
}

// switchPort reads a port's number, or what the front panel calls it.
func (f *cabling) switchPort(node *topology.Node, text string) (topology.Port, error) {
	number, isPlain := plainNumber(text)
	if !isPlain {
		var err error
		if number, err = f.numberOfLabel(node, text); err != nil {
			return topology.Port{}, err
		}
	}
	if number < 1 || number > int(node.Ports) {
		return topology.Port{}, fmt.Errorf("%s has no port %s", node.Name, text)
	}
	return topology.Port{Node: node.GUID, Number: uint8(number)}, nil
}

// numberOfLabel goes by the dump's own labels, and else by how NVIDIA's switches of that size are labelled.
func (f *cabling) numberOfLabel(node *topology.Node, text string) (int, error) {
	if text == "" {
		return 0, fmt.Errorf("the row gives no port of %s", node.Name)
	}
	label := panelPrefix.ReplaceAllString(text, "")
	for number := 1; number <= int(node.Ports); number++ {
		if end, _ := f.ends(topology.Port{Node: node.GUID, Number: uint8(number)}); end.Label != "" && strings.EqualFold(end.Label, label) {
			return number, nil
		}
	}
	if number, isClear := cages.PortNumber(label, node.Ports); isClear {
		return number, nil
	}
	return 0, fmt.Errorf("cannot tell which of the %d ports of %s is %q; write its number, as ibnetdiscover gives it", node.Ports, node.Name, text)
}
