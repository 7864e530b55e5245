package topology_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

const fatTreePorts = "testdata/fat-tree-2/ibnetdiscover-ports.txt"

func propose(tb testing.TB, text string, earlier *topology.Snapshot) topology.Proposal {
	tb.Helper()
	proposal, err := topology.Update{FabricName: "f", Dump: readDump(tb, text)}.Propose(earlier)
	require.NoError(tb, err)
	return proposal
}

func without(text string, words ...string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		keep := true
		for _, word := range words {
			keep = keep && !strings.Contains(line, word)
		}
		if keep {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func TestANewGUIDWithAnOldOnesNeighboursIsOneReplacement(t *testing.T) {
	text := testfiles.Read(t, fatTree)
	before := whole(t, text)
	for _, name := range []string{"leaf02", "spine01", "cn0005 mlx5_0"} {
		old := named(t, before, name).GUID
		after := whole(t, strings.ReplaceAll(text, fmt.Sprintf("%x", uint64(old)), fmt.Sprintf("%x", uint64(old)+1<<32)))
		assert.Equal(t, []topology.Change{{
			Kind: topology.NodeReplaced, GUID: old + 1<<32, Name: name, Before: old.String(), After: (old + 1<<32).String(),
		}}, topology.Diff(before, after))
	}
}

func TestDiff(t *testing.T) {
	text := testfiles.Read(t, fatTreePorts)
	edited := strings.NewReplacer("1x HDR", "4x HDR", "cn0002", "login1").Replace(without(text, "cn0001"))
	describe := func(changes []topology.Change) []string {
		var lines []string
		for _, c := range changes {
			lines = append(lines, fmt.Sprintf("%s %s>%s", c.Kind, c.Before, c.After))
		}
		return lines
	}
	assert.ElementsMatch(t, []string{"node_removed >", "node_renamed cn0002 mlx5_0>login1 mlx5_0", "link_removed 4xHDR>", "rate_changed 1xHDR>4xHDR"},
		describe(topology.Diff(whole(t, text), whole(t, edited))))
	assert.ElementsMatch(t, []string{"node_added >", "node_renamed login1 mlx5_0>cn0002 mlx5_0", "link_added >4xHDR", "rate_changed 4xHDR>1xHDR"},
		describe(topology.Diff(whole(t, edited), whole(t, text))))
}

func TestAnUnchangedDumpProposesNothing(t *testing.T) {
	text := testfiles.Read(t, fatTree)
	first := propose(t, text, nil).Snapshot
	assert.Nil(t, propose(t, "# generated later\n"+text, first).Snapshot)
	assert.Nil(t, propose(t, testfiles.Read(t, fatTreePorts), first).Snapshot)
}

func TestAFactoryNameDoesNotReplaceAGoodOne(t *testing.T) {
	text := testfiles.Read(t, fatTree)
	booting := strings.ReplaceAll(text, "cn0001 mlx5_0", "MT4123 ConnectX6   Mellanox Technologies")
	assert.Nil(t, propose(t, booting, propose(t, text, nil).Snapshot).Snapshot)
	assert.Equal(t, whole(t, text).Count().Hosts-1, whole(t, booting).Count().Hosts, "a factory name is no host")
}

func TestLosingALargePartNeedsForce(t *testing.T) {
	text := testfiles.Read(t, fatTreePorts)
	first := propose(t, text, nil).Snapshot
	assert.NotNil(t, propose(t, without(text, "cn0001"), first).Snapshot)

	update := topology.Update{FabricName: "f", Dump: readDump(t, without(text, "leaf01", "leaf02"))}
	_, err := update.Propose(first)
	require.ErrorContains(t, err, "use --force")
	update.Force = true
	proposal, err := update.Propose(first)
	require.NoError(t, err)
	assert.NotNil(t, proposal.Snapshot)
}

func TestMapsAreCarriedOver(t *testing.T) {
	text := testfiles.Read(t, fatTreePorts)
	leaf := named(t, whole(t, text), "leaf01").GUID
	first, err := topology.Update{Dump: readDump(t, text), Names: topology.NameMap{leaf: "rack1"}, Agents: readAgents(t, "agent,node\n10.0.0.1,rack1")}.Propose(nil)
	require.NoError(t, err)
	second := propose(t, without(text, "cn0001"), first.Snapshot).Snapshot
	assert.Equal(t, "rack1", second.Fabric.Node(leaf).Name)
	assert.Equal(t, first.Snapshot.Agents, second.Agents)
}

func TestAVanishedLinkIsMissingUntilAccepted(t *testing.T) {
	text := testfiles.Read(t, fatTreePorts)
	sweep := func(text string, at int64, earlier *topology.Snapshot) topology.Proposal {
		proposal, err := topology.Update{Dump: readDump(t, text), ValidFrom: time.UnixMilli(at), KeepMissing: true}.Propose(earlier)
		require.NoError(t, err)
		return proposal
	}
	missing := func(s *topology.Snapshot) (since []int64) {
		for _, link := range s.Fabric.Links {
			if link.IsMissing() {
				since = append(since, link.MissingSinceMs)
			}
		}
		return since
	}
	first := sweep(text, 1, nil).Snapshot
	second := sweep(without(text, "cn0001"), 2, first).Snapshot
	assert.Nil(t, sweep(without(text, "cn0001"), 3, second).Snapshot)
	third := sweep(without(text, "cn0001", "cn0002"), 4, second).Snapshot
	assert.Equal(t, []int64{2, 4}, missing(third))
	assert.Equal(t, first.Fabric.Nodes, third.Fabric.Nodes)
	assert.Equal(t, first.Fabric, sweep(text, 5, third).Snapshot.Fabric)
	assert.Empty(t, missing(sweep(strings.ReplaceAll(text, named(t, first.Fabric, "cn0001 mlx5_0").GUID.String(), "0x99"), 5, third).Snapshot), "its port has another cable")

	place, err := third.Fabric.FindPlace("CN0001:1")
	require.NoError(t, err)
	accepted := third.Accept(func(l topology.Link) bool { return place.Has(l.A.Port) || place.Has(l.B.Port) }, time.UnixMilli(6)).Snapshot
	assert.Equal(t, []int64{4}, missing(accepted))
	assert.Nil(t, sweep(without(text, "cn0001", "cn0002"), 7, accepted).Snapshot)
}
