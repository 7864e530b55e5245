package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

func sweepOf(t *testing.T, text string) topology.Update {
	t.Helper()
	return topology.Update{FabricName: "f", Dump: readDump(t, text), ValidFrom: time.UnixMilli(1), KeepMissing: true}
}

func proposed(t *testing.T, update topology.Update, earlier *topology.Snapshot) topology.Proposal {
	t.Helper()
	proposal, err := update.Propose(earlier)
	require.NoError(t, err)
	return proposal
}

func countMissing(s *topology.Snapshot) int {
	return len(slices.DeleteFunc(slices.Clone(s.Fabric.Links), func(link topology.Link) bool { return !link.IsMissing() }))
}

func TestASweepFollowsAnOutageOfAnySize(t *testing.T) {
	text := testfiles.Read(t, fatTreePorts)
	first := proposed(t, sweepOf(t, text), nil).Snapshot
	last := first
	// A leaf has four hosts, and two cables to each of two spines.
	for _, outage := range []struct {
		off     []string
		missing int
	}{{[]string{"leaf01", "leaf02"}, 16}, {[]string{"leaf01", "leaf02", "leaf03", "spine01"}, 26}, {[]string{"leaf02"}, 8}} {
		off := outage.off
		last = proposed(t, sweepOf(t, without(text, off...)), last).Snapshot
		assert.Equal(t, outage.missing, countMissing(last), off)
		assert.Len(t, last.Fabric.Links, len(first.Fabric.Links))
		assert.Nil(t, proposed(t, sweepOf(t, without(text, off...)), last).Snapshot, "the same sweep again")
	}
	assert.Equal(t, first.Fabric, proposed(t, sweepOf(t, text), last).Snapshot.Fabric)
}

func TestASweepOfAnotherSubnetIsRefused(t *testing.T) {
	text := testfiles.Read(t, fatTree)
	otherSwitches := strings.ReplaceAll(text, "b8cef60300a0", "b8cef60300b0")
	wholeFabric := proposed(t, sweepOf(t, text), nil).Snapshot
	inOutage := proposed(t, sweepOf(t, without(testfiles.Read(t, fatTreePorts), "leaf01", "leaf02", "leaf03", "spine")), wholeFabric).Snapshot
	for name, other := range map[string]string{
		"other nodes":                     strings.ReplaceAll(otherSwitches, "c42a103001", "c42a103002"),
		"the same adapters' second ports": strings.NewReplacer(`"[1](`, `"[2](`, "\n[1](", "\n[2](", "Ca\t1 ", "Ca\t2 ").Replace(otherSwitches),
	} {
		for _, earlier := range []*topology.Snapshot{wholeFabric, inOutage} {
			_, err := sweepOf(t, other).Propose(earlier)
			require.ErrorContains(t, err, "another subnet", name)
		}
	}
}

func TestALIDThatWasGivenAwayIsNotTheDeadNodes(t *testing.T) {
	text := testfiles.Read(t, fatTree)
	first := proposed(t, sweepOf(t, text), nil).Snapshot
	lidOf := func(s *topology.Snapshot, name string) (lids []uint16) {
		for _, link := range s.Fabric.Links {
			for _, end := range []topology.End{link.A, link.B} {
				if s.Fabric.Node(end.Node).Name == name && !slices.Contains(lids, end.LID) {
					lids = append(lids, end.LID)
				}
			}
		}
		return lids
	}
	dead, moved := lidOf(first, "cn0001 mlx5_0")[0], lidOf(first, "leaf01")[0]
	ports := without(testfiles.Read(t, fatTreePorts), "cn0001", "cn0002")
	ports = strings.ReplaceAll(ports, fmt.Sprintf("SW %5d ", moved), fmt.Sprintf("SW %5d ", dead))
	second := proposed(t, sweepOf(t, ports), first).Snapshot
	assert.Equal(t, []uint16{dead}, lidOf(second, "leaf01"), "at its missing links too")
	assert.Equal(t, []uint16{0}, lidOf(second, "cn0001 mlx5_0"))
	assert.Equal(t, lidOf(first, "cn0002 mlx5_0"), lidOf(second, "cn0002 mlx5_0"), "nobody took this one")
	assert.Nil(t, proposed(t, sweepOf(t, ports), second).Snapshot)
}

func routesOf(t *testing.T, text string) *topology.Routes {
	t.Helper()
	routes := &topology.Routes{}
	require.NoError(t, routes.Read("tables", strings.NewReader(text)))
	return routes
}

func TestTablesOutlastAChangeAndNeverStopASweep(t *testing.T) {
	text := testfiles.Read(t, fatTreePorts)
	update := sweepOf(t, text)
	update.Routes = routesOf(t, testfiles.Read(t, "testdata/fat-tree-2/dump_fts.txt"))
	first := proposed(t, update, nil).Snapshot
	require.NotEmpty(t, first.Fabric.Tables)

	second := proposed(t, sweepOf(t, without(text, "cn0001")), first)
	assert.Equal(t, first.Fabric.Tables, second.Snapshot.Fabric.Tables)
	assert.Contains(t, fmt.Sprint(second.Warnings), "may be stale")

	renumbered := proposed(t, sweepOf(t, strings.ReplaceAll(testfiles.Read(t, fatTree), " lid ", " lid 10")), first)
	assert.Empty(t, renumbered.Snapshot.Fabric.Tables)
	assert.Contains(t, fmt.Sprint(renumbered.Warnings), "are dropped")

	update = sweepOf(t, without(text, "leaf01"))
	update.Routes = routesOf(t, testfiles.Read(t, "testdata/torus-lmc2/dump_fts.txt"))
	lagging := proposed(t, update, first)
	assert.Equal(t, 8, countMissing(lagging.Snapshot))
	assert.Equal(t, first.Fabric.Tables, lagging.Snapshot.Fabric.Tables)
	assert.Contains(t, fmt.Sprint(lagging.Warnings), "these files are not used")
	_, err := update.Propose(nil)
	assert.ErrorContains(t, err, "belong to other ports", "at the start, it is the wrong file")
}
