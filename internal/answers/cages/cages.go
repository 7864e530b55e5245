// Package cages translates between the port numbers of NVIDIA's switches and the cages on their front panels.
// The number of ports tells the layout.
package cages

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

type layout int

const (
	unknown layout = iota
	// single has one port in a cage, up to HDR. splitHDR has 40 such cages, each split into two ports.
	single
	splitHDR
	// twin has NDR's 32 cages of two ports. In splitTwin each of those ports is split again.
	twin
	splitTwin
)

// inCages leaves out the one further port that a switch may have, which leads to its aggregation node.
func inCages(ports uint8) int { return int(ports) &^ 1 }

func layoutOf(ports uint8) layout {
	switch count := inCages(ports); {
	case count <= 40:
		return single
	case count == 80:
		return splitHDR
	case count == 64:
		return twin
	case count == 128:
		return splitTwin
	}
	return unknown
}

// ForMlxlink returns a port as mlxlink takes it, given how many ports its switch has and the speeds of that switch's links.
// It is empty for a layout that is not known, since another port's readings would blame the wrong cable.
func ForMlxlink(port, ports uint8, speeds []string) string {
	layout, number, count := layoutOf(ports), int(port), inCages(ports)
	hasNoCage := number > count && (count == 36 || count >= 40)
	fitsSpeeds := slices.Contains(speeds, "NDR") == (layout == twin || layout == splitTwin) && !slices.Contains(speeds, "XDR")
	if hasNoCage || !fitsSpeeds {
		return ""
	}
	inTwin := func(number int) string { return fmt.Sprintf("%d/%d", (number+1)/2, 2-number%2) }
	half := ""
	if number%2 == 0 {
		half = "/2"
	}
	switch layout {
	case single:
		return strconv.Itoa(number)
	case splitHDR:
		return strconv.Itoa((number+1)/2) + half
	case twin:
		return inTwin(number)
	case splitTwin:
		return inTwin((number+1)/2) + half
	}
	return ""
}

var panelLabel = regexp.MustCompile(`^(?:(1)/)?(\d{1,3})/(\d{1,3})$`)

// PortNumber reads a label such as 1/17, 9/2 or 1/9/2, on a switch with so many ports. It is false where that is in doubt.
func PortNumber(label string, ports uint8) (int, bool) {
	parts := panelLabel.FindStringSubmatch(label)
	if parts == nil {
		return 0, false
	}
	hasThreeParts := parts[1] != ""
	first, _ := strconv.Atoi(parts[2])
	last, _ := strconv.Atoi(parts[3])
	switch layout, isHalf := layoutOf(ports), last == 1 || last == 2; {
	case isHalf && (layout == twin || layout == splitHDR && (hasThreeParts || first > 1)):
		return 2*(first-1) + last, true
	case layout == single && !hasThreeParts && first == 1:
		return last, true
	}
	return 0, false
}
