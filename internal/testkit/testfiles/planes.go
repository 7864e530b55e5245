package testfiles

import (
	"fmt"
	"strings"
)

// PlaneTree is a made-up XDR fabric with four planes of 200 Gb/s. Each switch has a chip in each plane.
// The hosts gpu1 and gpu2 are at ports 1 and 2 of leaf1, gpu3 and gpu4 at those of leaf2, and host N has the LID 100+N.
// Ports 3 and 4 of a leaf lead to spine1 and spine2.
type PlaneTree struct {
	// JoinedChips cables the chips of each switch in a ring, by their ports 5 and 6.
	JoinedChips bool
}

const treePlanes = 4

var treeSwitches = []string{"leaf1", "leaf2", "spine1", "spine2"}

type treePort struct {
	kind, description string
	lid, number       int
}

func (p treePort) guid() string { return fmt.Sprintf("0x02000000000%03x00", p.lid) }

func chipPort(ofSwitch, plane, number int) treePort {
	return treePort{"SW", fmt.Sprintf("MF0;%s:Q3400_RA/U%d", treeSwitches[ofSwitch], plane), ofSwitch*treePlanes + plane, number}
}

// Dump returns what ibnetdiscover -p would print. A cable's two lines each name both of its nodes.
func (t PlaneTree) Dump() string {
	var dump strings.Builder
	cable := func(a, b treePort) {
		for _, ends := range [][2]treePort{{a, b}, {b, a}} {
			near, far := ends[0], ends[1]
			fmt.Fprintf(&dump, "%s %d %d %s 1x XDR - %s %d %d %s ( '%s' - '%s' )\n",
				near.kind, near.lid, near.number, near.guid(), far.kind, far.lid, far.number, far.guid(), near.description, far.description)
		}
	}
	for plane := 1; plane <= treePlanes; plane++ {
		for leaf := range 2 {
			for i := range 2 {
				host := 2*leaf + i + 1
				cable(chipPort(leaf, plane, 1+i), treePort{"CA", fmt.Sprintf("gpu%d mlx5_0", host), 100 + host, plane})
				cable(chipPort(leaf, plane, 3+i), chipPort(2+i, plane, 1+leaf))
			}
		}
		for ofSwitch := 0; ofSwitch < len(treeSwitches) && t.JoinedChips; ofSwitch++ {
			cable(chipPort(ofSwitch, plane, 5), chipPort(ofSwitch, plane%treePlanes+1, 6))
		}
	}
	return dump.String()
}

// Tables returns forwarding tables that reach odd hosts through spine1, and even ones through spine2.
func (PlaneTree) Tables() string {
	var tables strings.Builder
	for ofSwitch := range treeSwitches {
		for plane := 1; plane <= treePlanes; plane++ {
			fmt.Fprintf(&tables, "Unicast lids [0-104] of switch guid %s:\n", chipPort(ofSwitch, plane, 0).guid())
			for host := range 4 {
				port := 3 + host%2
				if ofSwitch >= 2 {
					port = 1 + host/2
				} else if ofSwitch == host/2 {
					port = 1 + host%2
				}
				fmt.Fprintf(&tables, "0x%04x %03d\n", 101+host, port)
			}
		}
	}
	return tables.String()
}

// WithoutLines returns text without the lines that have all of some words.
func WithoutLines(text string, words ...string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		hasAll := true
		for _, word := range words {
			hasAll = hasAll && strings.Contains(line, word)
		}
		if !hasAll {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
