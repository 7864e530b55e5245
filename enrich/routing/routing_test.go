package routing_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

func propose(tb testing.TB, dump string, tables ...string) (topology.Proposal, error) {
	tb.Helper()
	update := topology.Update{}
	var err error
	update.Dump, err = topology.ReadDump("dump", strings.NewReader(dump))
	require.NoError(tb, err)
	if tables != nil {
		update.Routes = &topology.Routes{}
	}
	for _, text := range tables {
		if err := update.Routes.Read("tables", strings.NewReader(text)); err != nil {
			return topology.Proposal{}, err
		}
	}
	return update.Propose(nil)
}

func network(tb testing.TB, dump string, tables ...string) *routing.Network {
	tb.Helper()
	proposal, err := propose(tb, dump, tables...)
	require.NoError(tb, err)
	return routing.New(proposal.Snapshot.Fabric)
}

func torus(tb testing.TB, name string) string {
	tb.Helper()
	return testfiles.Read(tb, testfiles.Routed(tb, "torus-lmc2/"+name))
}

// trace gives a path as paths.tsv has ibtracert's.
func trace(n *routing.Network, slid, dlid int) (string, error) {
	src, _ := n.Owner(uint16(slid))
	dst, _ := n.Owner(uint16(dlid))
	ways, _, err := n.Path(src, dst, uint16(dlid))
	var hops []string
	for _, way := range ways {
		d := n.Directions[way]
		hops = append(hops, fmt.Sprintf("%d>%d@%s", d.From.Number, d.To.Number, d.To.PortGUID))
	}
	return strings.Join(hops, " "), err
}

// asIbroute splits dump_fts's output into a file for each switch.
func asIbroute(all string) (files []string) {
	for _, table := range strings.Split(all, "Unicast lids")[1:] {
		files = append(files, "Unicast lids"+table)
	}
	return files
}

func TestPathsEqualIbtracert(t *testing.T) {
	for _, name := range []string{"fat-tree-2", "fat-tree-3", "torus-lmc2"} {
		read := func(file string) string { return testfiles.Read(t, testfiles.Routed(t, name+"/"+file)) }
		paths := strings.Split(strings.TrimSpace(read("paths.tsv")), "\n")[1:]
		require.NotEmpty(t, paths, name)
		for format, tables := range map[string][]string{
			"dump_fts": {read("dump_fts.txt")}, "dump_fts -n": {read("dump_fts-no-dests.txt")}, "OpenSM": {read("opensm-lfts.dump")},
			"ibroute": asIbroute(read("dump_fts.txt")), "CRLF": {"\ufeff" + strings.ReplaceAll(read("dump_fts.txt"), "\n", "\r\n")},
		} {
			n := network(t, read("ibnetdiscover.txt"), tables...)
			require.False(t, n.Spreads)
			for _, row := range paths {
				var slid, dlid int
				_, err := fmt.Sscan(row, &slid, &dlid)
				require.NoError(t, err)
				hops, err := trace(n, slid, dlid)
				require.NoError(t, err)
				require.Equal(t, strings.Split(row, "\t")[2], hops, "%s from %s", name, format)
			}
		}
	}
}

func adapterWays(n *routing.Network) (ways []routing.Way) {
	for way, d := range n.Directions {
		if n.Fabric.Node(d.From.Node).Kind == topology.Adapter {
			ways = append(ways, routing.Way(way))
		}
	}
	return ways
}

func TestRealTables(t *testing.T) {
	for site, want := range map[string][2]int{"avakas": {78_680, 78_680}, "plafrim2": {7_005, 9_120}} {
		var tables []string
		names, _ := filepath.Glob(testfiles.Reference(t, "dumps/"+site) + "/ibroute-*")
		for _, name := range names {
			tables = append(tables, testfiles.Read(t, name))
		}
		n := network(t, testfiles.Read(t, testfiles.Reference(t, "dumps/"+site+"/ports.txt")), tables...)
		var got [2]int
		for _, src := range adapterWays(n) {
			for _, dst := range slices.DeleteFunc(adapterWays(n), func(dst routing.Way) bool { return dst == src }) {
				if _, _, err := n.Path(src, dst, n.Directions[dst].From.LID); err == nil {
					got[0]++
				}
				got[1]++
			}
		}
		assert.Equal(t, want, got, "%s: pairs with a path, and all pairs", site)
	}
}

// The path from LID 36 to 22 runs through the switches ...50 and ...40.
func TestBadTablesSayWhyThereIsNoPath(t *testing.T) {
	edit := func(guid, entry string) []string {
		tables := asIbroute(torus(t, "dump_fts.txt"))
		i := slices.IndexFunc(tables, func(table string) bool { return strings.Contains(table, "guid 0xb8cef60300a000"+guid+" (") })
		if tables[i] = regexp.MustCompile(`0x0016 \d+`).ReplaceAllString(tables[i], entry); entry == "no table" {
			return slices.Delete(tables, i, i+1)
		}
		return tables
	}
	for want, tables := range map[string][]string{
		"round in a loop":        edit("40", "0x0016 006"),
		"has no route to LID 22": edit("50", "0x0016 00"),
		"there is no table for":  edit("40", "no table"),
		"has no cable":           edit("50", "0x0016 099"),
		"not of this dump":       edit("50", "0x0016 004"),
	} {
		_, err := trace(network(t, torus(t, "ibnetdiscover.txt"), tables...), 36, 22)
		assert.ErrorContains(t, err, want)
	}
	proposal, err := propose(t, torus(t, "ibnetdiscover.txt"), edit("50", "0x0016 00")...)
	require.NoError(t, err)
	assert.Regexp(t, `tables:\d+: a damaged entry`, fmt.Sprint(proposal.Warnings))

	_, err = propose(t, torus(t, "../fat-tree-2/ibnetdiscover.txt"), torus(t, "dump_fts.txt"))
	assert.ErrorContains(t, err, "belong to other ports than in the dump")
	_, err = propose(t, torus(t, "ibnetdiscover.txt"), torus(t, "ibnetdiscover.txt"))
	assert.ErrorContains(t, err, "none is of a switch in the dump")
}

func TestSpreadTrafficIsWholeAtEveryHop(t *testing.T) {
	n := network(t, torus(t, "../fat-tree-3/ibnetdiscover.txt"))
	require.True(t, n.Spreads)
	ways, mostLinks := adapterWays(n), 0
	for _, dst := range ways[1:] {
		path, all, err := n.Path(ways[0], dst, 0)
		require.NoError(t, err)
		var sum float64
		for _, share := range all {
			sum += share.Part
		}
		assert.InDelta(t, float64(len(path)), sum, 1e-9)
		mostLinks = max(mostLinks, len(all))
	}
	assert.Equal(t, 1+4+16+16+4+1, mostLinks)
}

func FuzzRoutes(f *testing.F) {
	dump := torus(f, "ibnetdiscover.txt")
	f.Add(strings.Join(asIbroute(torus(f, "dump_fts-no-dests.txt"))[4:6], ""))
	f.Add(torus(f, "opensm-lfts.dump")[:3000])
	f.Fuzz(func(t *testing.T, tables string) {
		if proposal, err := propose(t, dump, tables); err == nil {
			hops, err := trace(routing.New(proposal.Snapshot.Fabric), 36, 22)
			assert.True(t, err != nil || strings.HasSuffix(hops, "@0x0c42a10300100121"), hops)
		}
	})
}
