package testfiles

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var cableLine = regexp.MustCompile(`^(.+):(\d+) - (.+):(\d+) ?(\d+x\w+)?$`)

// GUIDOf returns the GUID that DumpOf gives a node.
func GUIDOf(node string) uint64 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(node)) // A hash does not fail.
	return 0x0200_0000_0000_0000 | uint64(hash.Sum32())<<8
}

// DumpOf returns a dump of cables such as "cn1 mlx5_0:1 - leaf1:3", each with an optional rate after it.
// A node with a blank in its name is an adapter, and any other a switch of 40 ports, or of 65 if its name starts with ndr.
// What follows a # in a name is not shown, and makes it another node.
func DumpOf(cables ...string) string {
	isAdapter := func(node string) bool { return strings.Contains(node, " ") }
	shown := func(node string) string { return strings.Split(node, "#")[0] }
	id := func(node string) string {
		return fmt.Sprintf(`"%s-%016x"`, map[bool]string{true: "H", false: "S"}[isAdapter(node)], GUIDOf(node))
	}
	lines := map[string][]string{}
	for _, cable := range cables {
		parts := cableLine.FindStringSubmatch(cable)
		for _, e := range [][]string{parts[1:5], {parts[3], parts[4], parts[1], parts[2]}} {
			ownLID := map[bool]string{true: "lid 0 lmc 0 "}[isAdapter(e[0])]
			lines[e[0]] = append(lines[e[0]], fmt.Sprintf("[%s]\t%s[%s]\t# %s%q lid 0 %s\n", e[1], id(e[2]), e[3], ownLID, shown(e[2]), cmp.Or(parts[5], "4xHDR")))
		}
	}
	var dump strings.Builder
	for _, node := range slices.Sorted(maps.Keys(lines)) {
		header := "Switch\t40 %s\t# %q base port 0 lid 0 lmc 0\n%s\n"
		if isAdapter(node) {
			header = "Ca\t2 %s\t# %q\n%s\n"
		} else if strings.HasPrefix(node, "ndr") {
			header = strings.Replace(header, "40", "65", 1)
		}
		_, _ = fmt.Fprintf(&dump, header, id(node), shown(node), strings.Join(lines[node], "")) // A strings.Builder does not fail.
	}
	return dump.String()
}
