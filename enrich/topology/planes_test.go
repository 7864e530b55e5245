package topology_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

func TestEachChipHasItsSwitchsTier(t *testing.T) {
	for _, tree := range []testfiles.PlaneTree{{}, {JoinedChips: true}} {
		requireTiers(t, whole(t, tree.Dump()), `^leaf\d/U\d$`, `^spine\d/U\d$`)
		onlyFirstPlaneHasHosts := tree.Dump()
		for _, chip := range []string{"/U2", "/U3", "/U4"} {
			onlyFirstPlaneHasHosts = testfiles.WithoutLines(onlyFirstPlaneHasHosts, "gpu", chip)
		}
		requireTiers(t, whole(t, onlyFirstPlaneHasHosts), "leaf", "spine")
	}
}

func TestTheFirstChipIsNamedLikeTheRest(t *testing.T) {
	dump := testfiles.PlaneTree{}.Dump()
	for text, want := range map[string]string{
		dump: "leaf1/U1",
		strings.ReplaceAll(dump, "Q3400_RA", "X9"):                               "leaf1/U1",
		without(dump, "/U2", "/U3", "/U4"):                                       "leaf1/U1",
		strings.ReplaceAll(without(dump, "/U2", "/U3", "/U4"), "Q3400_RA", "X9"): "leaf1",
	} {
		assert.Equal(t, want, whole(t, text).Nodes[0].Name)
	}
}

func TestASwitchsNameStandsForAllItsChips(t *testing.T) {
	labels, err := topology.ReadLabels("labels", strings.NewReader("node,rack,name\nleaf1,r1,\nleaf1/U2,r2,\nleaf2,,x\n"))
	require.NoError(t, err)
	fabric, _ := topology.Update{Dump: readDump(t, testfiles.PlaneTree{}.Dump()), Labels: labels}.Build(nil)
	place, err := fabric.FindPlace("LEAF1:2")
	require.NoError(t, err)
	var racks []string
	for _, chip := range place.Nodes {
		racks = append(racks, fabric.NodeLabels[chip][topology.LabelRack])
	}
	assert.Equal(t, []string{"r1", "r2", "r1", "r1"}, racks)
	assert.EqualValues(t, 2, place.Port)
	require.Len(t, labels.Check(fabric), 1)
	assert.Contains(t, labels.Check(fabric)[0].Message, `switch "leaf2" has 4 chips, which cannot share a name`)

	place, err = fabric.FindPlace("leaf1/U1")
	require.NoError(t, err)
	assert.Len(t, place.Nodes, 1)
}

func TestAPlaneThatGoesAndReturnsKeepsItsPortsLID(t *testing.T) {
	dump := testfiles.PlaneTree{}.Dump()
	var stored *topology.Snapshot
	var changes []topology.ChangeKind
	for i, text := range []string{dump, testfiles.WithoutLines(dump, "gpu1", "/U2"), dump} {
		proposal, err := topology.Update{Dump: readDump(t, text), ValidFrom: time.UnixMilli(int64(1 + i)), KeepMissing: true}.Propose(stored)
		require.NoError(t, err)
		stored = proposal.Snapshot
		for _, change := range proposal.Changes {
			changes = append(changes, change.Kind)
		}
	}
	assert.Equal(t, []topology.ChangeKind{topology.LinkMissing, topology.LinkReturned}, changes)
}
