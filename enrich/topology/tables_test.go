package topology_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
)

const none = topology.NoRoute

// smallTables route cases/small.txt: a spine, and two leaves with two hosts each.
var smallTables = topology.Tables{
	0x0200000000000010: {none, 0, 1, 1, 1, 2, 2, 2},
	0x0200000000000020: {none, 1, 0, 2, 3, 1, 1, 1},
	0x0200000000000050: {none, 1, 1, 1, 1, 0, 2, 3},
}

func readRoutes(tb testing.TB, text string) *topology.Routes {
	tb.Helper()
	routes := &topology.Routes{}
	require.NoError(tb, routes.Read("tables", strings.NewReader(text)))
	return routes
}

func TestEveryFormOfTableGivesTheSameRoutes(t *testing.T) {
	twoGUIDs, fdbs := readCase(t, "routes-port-guid-differs.dump"), readCase(t, "ibdiagnet2.fdbs")
	byPortGUID := strings.NewReplacer("10 ('", "11 ('", "20 ('", "21 ('", "50 ('", "51 ('").Replace(twoGUIDs)
	for name, c := range map[string]struct{ dump, tables string }{
		"node GUID in the header": {"routes-port-guid-differs.txt", twoGUIDs},
		"port GUID in the header": {"routes-port-guid-differs.txt", byPortGUID},
		"CR":                      {"small.txt", readCase(t, "routes-cr.dump")},
		"ibdiagnet":               {"small.txt", strings.ReplaceAll(fdbs, "Optimal\n", "Optimal\n0x0000 : UNREACHABLE\n")},
		"OpenSM's fdbs":           {"small.txt", strings.ReplaceAll(fdbs, "osm_ucast_mgr_", "")},
	} {
		tables, problems := readRoutes(t, c.tables).Match(whole(t, readCase(t, c.dump)))
		assert.Empty(t, problems, name)
		assert.Equal(t, smallTables, tables, name)
	}
}

func TestATableFindsASwitchThatIsKnownByItsPortGUIDAlone(t *testing.T) {
	const line = "%s 0x%016x 4x HDR - %s 0x%016x ( 'a' - 'b' )\n"
	dump := fmt.Sprintf(line+line, "SW 2 2", 0x0200000000000021, "CA 3 1", 0x0200000000000030, "CA 3 1", 0x0200000000000030, "SW 2 2", 0x0200000000000021)
	tables, _ := readRoutes(t, readCase(t, "routes-port-guid-differs.dump")).Match(whole(t, dump))
	assert.Equal(t, topology.Tables{0x0200000000000021: smallTables[0x0200000000000020]}, tables)
}

func TestTheLIDOfAMissingPortMayBeReused(t *testing.T) {
	fabric := whole(t, readCase(t, "small.txt"))
	last := &fabric.Links[len(fabric.Links)-1]
	last.MissingSinceMs, last.B.LID = 1, 3
	tables, problems := readRoutes(t, readCase(t, "routes-cr.dump")).Match(fabric)
	assert.Empty(t, problems)
	assert.Equal(t, smallTables, tables)
}

func TestBadTablesNameTheFileAndLine(t *testing.T) {
	fabric := whole(t, readCase(t, "small.txt"))
	_, problems := readRoutes(t, readCase(t, "small.txt")).Match(fabric)
	assert.ErrorContains(t, topology.Refusal(problems), "tables: no forwarding table in it; expected the output of ibroute")

	fdbs := readCase(t, "ibdiagnet2.fdbs")
	cut := fdbs[:strings.LastIndex(fdbs, "3  : 00")]
	for _, lineEnd := range []string{"\n", "\r\n", "\r\r\n", "\r"} {
		tables, problems := readRoutes(t, strings.ReplaceAll(cut, "\n", lineEnd)).Match(fabric)
		require.Len(t, problems, 1)
		assert.EqualError(t, problems[0], "tables:29: a damaged entry, which is left out")
		assert.EqualValues(t, none, tables.Port(0x0200000000000050, 7))
	}
	assert.EqualError(t, new(topology.Routes).Read("tables", strings.NewReader("\n"+strings.Repeat("x", 1<<17))), "tables:2: line longer than the limit of 64 KiB")
}
