package path_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/routing"
	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/path"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// swept returns the fabric after a sweep of each dump. The tables, if any, come with the first.
func swept(t *testing.T, tables string, dumps ...string) *topology.Fabric {
	t.Helper()
	var snapshot *topology.Snapshot
	for i, text := range dumps {
		dump, err := topology.ReadDump("dump", strings.NewReader(text))
		require.NoError(t, err)
		update := topology.Update{Dump: dump, ValidFrom: time.Unix(int64(1+i), 0), KeepMissing: true}
		if i == 0 && tables != "" {
			update.Routes = &topology.Routes{}
			require.NoError(t, update.Routes.Read("tables", strings.NewReader(tables)))
		}
		proposal, err := update.Propose(snapshot)
		require.NoError(t, err)
		snapshot = proposal.Snapshot
	}
	return snapshot.Fabric
}

func find(t *testing.T, fabric *topology.Fabric, src, dst string) (*path.Path, string) {
	t.Helper()
	found, err := path.Find(routing.New(fabric), src, dst)
	require.NoError(t, err)
	var page strings.Builder
	require.NoError(t, found.Write(&page))
	shares := map[int]float64{}
	for _, link := range found.Links {
		shares[link.Number] += link.Share
	}
	assert.InDelta(t, 1, shares[1], 1e-9, "all the traffic leaves")
	assert.InDelta(t, 1, shares[2], 1e-9, "and goes on")
	return found, page.String()
}

func TestAPathTakesAllFourPlanes(t *testing.T) {
	fabric := swept(t, "", testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/cases/xdr-planes.txt")))
	for src, dst := range map[string]string{"gpu1": "gpu2", "lid:5": "lid:6", "0x200000000000050": "gpu2 mlx5_0"} {
		found, text := find(t, fabric, src, dst)
		assert.Equal(t, [4]int{4, 0, 2, 8}, [4]int{found.Planes, found.OtherPorts, len(found.Hops), len(found.Links)})
		assert.Contains(t, text, "From gpu1 mlx5_0 to gpu2 mlx5_0 over 4 planes")
		assert.Regexp(t, `1 +gpu1 mlx5_0 +leaf1/U1, U2, U3, U4 +800 Gb/s \(4 links\)`, text)
		assert.Contains(t, text, "gpu1 mlx5_0 [1] → leaf1/U1 [1], with room for at most 800 Gb/s")
	}
	found, text := find(t, fabric, "gpu1:3", "gpu2")
	assert.Equal(t, 1, found.Planes)
	assert.Contains(t, text, "gpu1 mlx5_0 [3] → leaf1/U3 [1], with room for at most 200 Gb/s")
}

func TestPortsWithTheirOwnGUIDsAndLIDsAreNoPlanes(t *testing.T) {
	dump := testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/cases/xdr-planes.txt"))
	for _, plane := range []string{"2", "3", "4"} {
		dump = strings.NewReplacer(
			"["+plane+"](200000000000050)", "["+plane+"](20000000000005"+plane+")", "["+plane+"](200000000000060)", "["+plane+"](20000000000006"+plane+")",
			`lid 5 lmc 0 "MF0;leaf1:Q3400_RA/U`+plane, `lid 5`+plane+` lmc 0 "MF0;leaf1:Q3400_RA/U`+plane,
			`lid 6 lmc 0 "MF0;leaf1:Q3400_RA/U`+plane, `lid 6`+plane+` lmc 0 "MF0;leaf1:Q3400_RA/U`+plane).Replace(dump)
	}
	found, text := find(t, swept(t, "", dump), "gpu1", "gpu2")
	assert.Equal(t, [2]int{1, 6}, [2]int{found.Planes, found.OtherPorts})
	assert.Contains(t, text, "at most 200 Gb/s")
}

func TestAPathKeepsThePlanesThatAreLeft(t *testing.T) {
	for _, tree := range []testfiles.PlaneTree{{}, {JoinedChips: true}} {
		whole, without := tree.Dump(), testfiles.WithoutLines
		crossed := without(without(whole, "gpu1", "/U1"), "gpu3", "/U2")
		for name, c := range map[string]struct {
			tables        string
			dumps         []string
			planes, links int
			says          string
		}{
			"whole":                        {"", []string{whole}, 4, 24, "800 Gb/s"},
			"whole, by tables":             {tree.Tables(), []string{whole}, 4, 16, "800 Gb/s"},
			"a plane is missing":           {"", []string{whole, without(whole, "gpu3", "/U1")}, 3, 18, "left out: leaf2/U1 [1] → gpu3 mlx5_0 [1]"},
			"the same, by tables":          {tree.Tables(), []string{whole, without(whole, "gpu3", "/U1")}, 3, 12, "600 Gb/s"},
			"a chip is missing":            {"", []string{whole, without(whole, "leaf1:Q3400_RA/U4")}, 3, 18, "Only 3 of 4 planes"},
			"an uplink is missing":         {"", []string{whole, without(whole, "leaf1:Q3400_RA/U2", "spine1")}, 4, 22, "800 Gb/s"},
			"tables lead into that uplink": {tree.Tables(), []string{whole, without(whole, "leaf1:Q3400_RA/U2", "spine1")}, 3, 12, "may have routed around"},
			"each end lacks another plane": {"", []string{whole, crossed}, 2, 12, "400 Gb/s"},
			"and never had it":             {"", []string{crossed}, 2, 12, "400 Gb/s"},
			"a plane has no LID":           {"", []string{strings.ReplaceAll(whole, "CA 103 1 ", "CA 0 1 ")}, 3, 18, "Only 3 of 4 planes"},
			"a chip has no route": {
				strings.Replace(tree.Tables(), "0x0067 003\n", "", 1), []string{whole}, 3, 12, "The plane at gpu1 mlx5_0 [1] is left out: the table of leaf1/U1",
			},
		} {
			t.Run(name, func(t *testing.T) {
				found, text := find(t, swept(t, c.tables, c.dumps...), "gpu1", "gpu3")
				assert.False(t, found.Broken, text)
				assert.Equal(t, [4]int{c.planes, c.links, 4, 0}, [4]int{found.Planes, len(found.Links), len(found.Hops), found.OtherPorts}, text)
				assert.Contains(t, text, c.says)
			})
		}

		noneInCommon := without(without(crossed, "gpu1", "/U3"), "gpu3", "/U4")
		found, text := find(t, swept(t, "", whole, noneInCommon), "gpu1", "gpu3")
		assert.True(t, found.Broken, text)
		_, err := path.Find(routing.New(swept(t, "", whole, without(whole, "gpu3"))), "gpu1", "gpu3")
		assert.EqualError(t, err, "no path reaches gpu3: the last sweep found no link at gpu3 mlx5_0")
	}
}

func TestAnOrdinaryPortReachesTheOnePlaneThatItIsIn(t *testing.T) {
	dump := testfiles.PlaneTree{JoinedChips: true}.Dump() + `CA 200 1 0x99 4x NDR - SW 3 7 0x0200000000000300 ( 'login mlx5_0' - 'MF0;leaf1:Q3400_RA/U3' )
SW 3 7 0x0200000000000300 4x NDR - CA 200 1 0x99 ( 'MF0;leaf1:Q3400_RA/U3' - 'login mlx5_0' )
`
	_, text := find(t, swept(t, "", dump), "gpu3", "login")
	assert.Contains(t, text, "From gpu3 mlx5_0 [3] to login mlx5_0 [1],")
	assert.NotContains(t, text, "planes")
}
