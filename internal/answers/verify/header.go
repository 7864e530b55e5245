package verify

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The columns that each end of a cable has. A plan is read with these titles after "a " or "b ".
const (
	nodeColumn    = "node"
	portColumn    = "port"
	adapterColumn = "adapter"
	guidColumn    = "guid"
	// hcaPortColumn is NVIDIA's HCA/Port, whose number counts a host's adapters.
	hcaPortColumn = "hca"
	// socketColumn is NetBox's kind of termination, such as dcim.powerport.
	socketColumn = "socket"
)

// The columns that are about the whole cable.
const (
	rateColumn     = "rate"
	protocolColumn = "protocol"
	typeColumn     = "type"
)

const noSide = -1

var (
	sides = [2]string{"a ", "b "}

	sideWords = map[string]int{
		"a": 0, "1": 0, "src": 0, "source": 0, "from": 0, "local": 0, "near": 0,
		"b": 1, "z": 1, "2": 1, "dst": 1, "dest": 1, "destination": 1, "target": 1, "to": 1, "remote": 1, "far": 1, "peer": 1, "neighbor": 1, "neighbour": 1,
	}
	nodeWords = []string{"node", "device", "host", "server", "switch", "leaf", "spine", "core", "system"}
	endTitles = map[string]string{
		"": nodeColumn, "name": nodeColumn, "desc": nodeColumn, "nodedesc": nodeColumn, "connected": nodeColumn,
		"port": portColumn, "portnumber": portColumn, "portnum": portColumn, "portno": portColumn, "portname": portColumn,
		"interface": portColumn, "termination": portColumn, "hcaport": portColumn,
		"adapter": adapterColumn, "hca": adapterColumn, "nic": adapterColumn,
		"guid": guidColumn, "portguid": guidColumn, "type": socketColumn,
	}
	cableTitles = map[string]string{
		"rate": rateColumn, "speed": rateColumn, "linkrate": rateColumn, "linkspeed": rateColumn, "datarate": rateColumn,
		"protocol": protocolColumn, "type": typeColumn, "cabletype": typeColumn,
	}

	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	rateUnit  = regexp.MustCompile(`g(bps|bs|bits?)$`)
	titleWord = regexp.MustCompile(`[a-z]+|\d+`)
)

// title is what a column's title says by itself.
type title struct {
	// column is empty for a title that means nothing here.
	column string
	side   int
	// owner is the word for a node in it, as in "switch port".
	owner string
	// isBareName marks "name" with no owner, which may be a node's, a port's or the cable's.
	isBareName bool
}

func readTitle(text string) title {
	t := title{side: noSide}
	words := titleWord.FindAllString(strings.ToLower(wordStart.ReplaceAllString(text, "$1 $2")), -1)
	if column, isOfCable := cableTitles[rateUnit.ReplaceAllString(strings.Join(words, ""), "")]; isOfCable || len(words) == 0 {
		t.column = column
		return t
	}
	// A bare number is a port in a row, and would make a plan with no header begin with one.
	if strings.Trim(text, "0123456789 ") == "" {
		return t
	}
	var rest string
	for _, word := range words {
		side, isSide := sideWords[word]
		switch {
		case isSide && t.side == noSide:
			t.side = side
		case word == "hostname" && t.owner == "":
			t.owner = "host"
		case slices.Contains(nodeWords, word) && t.owner == "":
			t.owner = word
		case word != "side" && word != "end" && word != "ib":
			rest += word
		}
	}
	t.column, t.isBareName = endTitles[rest], rest == "name" && t.owner == ""
	switch {
	case rest == "hcaport" && strings.Contains(text, "/"):
		t.column = hcaPortColumn
	case t.side == noSide && (t.column == socketColumn || t.column == nodeColumn && t.owner == "" && !t.isBareName):
		t.column = ""
	}
	return t
}

func (t title) isOfCable() bool {
	return t.column == rateColumn || t.column == protocolColumn || t.column == typeColumn
}

// header gives each of a plan's columns to one end of the cable.
type header struct {
	texts  []string
	titles []title
	// columns has each one's name for reading, or "".
	columns []string
}

var errNoHeader = errors.New("no header")

// readHeader returns a name for each column, or errNoHeader for a line that does not name two ends.
func readHeader(texts []string) ([]string, error) {
	h := header{texts: texts, columns: make([]string, len(texts))}
	for _, text := range texts {
		h.titles = append(h.titles, readTitle(text))
	}
	var firstErr error
	// The clearest titles choose first.
	for _, isDue := range []func(title) bool{
		func(t title) bool { return t.side != noSide && !t.isBareName },
		func(t title) bool { return t.side != noSide },
		func(t title) bool { return t.column == nodeColumn && !t.isBareName },
		func(t title) bool { return t.column == nodeColumn },
		func(title) bool { return true },
	} {
		hasBothNodes := h.has(0, nodeColumn) && h.has(1, nodeColumn)
		for i, t := range h.titles {
			if t.column == "" || h.columns[i] != "" || !isDue(t) {
				continue
			}
			if t.isBareName && t.side == noSide && hasBothNodes {
				h.titles[i].column = "" // It is the cable's.
			} else if err := h.assign(i); firstErr == nil {
				firstErr = err
			}
		}
	}
	for side := range sides {
		if !h.has(side, nodeColumn) && !h.has(side, guidColumn) {
			return nil, errNoHeader
		}
	}
	return h.columns, firstErr
}

func (h *header) has(side int, column string) bool {
	return slices.Contains(h.columns, sides[side]+column)
}

func (h *header) assign(i int) error {
	t := h.titles[i]
	if t.isOfCable() {
		if !slices.Contains(h.columns, t.column) {
			h.columns[i] = t.column
			return nil
		}
		return fmt.Errorf("%q is a second column for the cable's %s; rename one", h.texts[i], t.column)
	}
	candidates := []int{t.side}
	switch {
	case t.side == noSide:
		first := h.likelySide(i)
		candidates = []int{first, 1 - first}
	case t.isBareName && h.has(t.side, nodeColumn):
		t.column = portColumn // NetBox has side_a_device and side_a_name.
	}
	for _, side := range candidates {
		if !h.has(side, t.column) {
			h.columns[i] = sides[side] + t.column
			return nil
		}
	}
	return fmt.Errorf("cannot tell which end the column %q is of; use the titles node, port, peer and peer_port", h.texts[i])
}

// likelySide is for a title that names no side. It goes with the node that it names, else with the nearest to its left.
// Titles that come twice go in their order.
func (h *header) likelySide(i int) int {
	t, side := h.titles[i], 0
	if t.column == nodeColumn {
		return 0
	}
	comesAgain := slices.Contains(h.titles[i+1:], t)
	for j, isFirst := 0, true; j < len(h.columns); j++ {
		nodeSide := slices.Index(sides[:], strings.TrimSuffix(h.columns[j], nodeColumn))
		if nodeSide < 0 {
			continue
		}
		if t.owner != "" && t.owner == h.titles[j].owner && !comesAgain {
			return nodeSide
		}
		if isFirst || j < i && !comesAgain {
			side, isFirst = nodeSide, false
		}
	}
	return side
}
