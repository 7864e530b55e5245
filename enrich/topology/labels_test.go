package topology_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
)

func readLabels(tb testing.TB, text string) *topology.LabelFile {
	tb.Helper()
	labels, err := topology.ReadLabels("labels.csv", strings.NewReader(text))
	require.NoError(tb, err)
	return labels
}

func proposeLabelled(tb testing.TB, dump, labels string, earlier *topology.Snapshot) topology.Proposal {
	tb.Helper()
	update := topology.Update{Dump: readDump(tb, dump), Labels: readLabels(tb, labels), KeepMissing: true, ValidFrom: time.UnixMilli(1)}
	proposal, err := update.Propose(earlier)
	require.NoError(tb, err)
	return proposal
}

// labelled lists each node that has labels: its name, host, tier, role and rack.
func labelled(fabric *topology.Fabric) (nodes []string) {
	for _, node := range fabric.Nodes {
		if label := fabric.NodeLabels[node.GUID]; label != nil {
			nodes = append(nodes, fmt.Sprintf("%s|%s|%d|%s|%s", node.Name, node.Host, node.Tier, label[topology.LabelRole], label[topology.LabelRack]))
		}
	}
	return nodes
}

func TestLabelsOverruleNamesHostsAndTiers(t *testing.T) {
	dump := strings.ReplaceAll(readCase(t, "routes-port-guid-differs.txt"), "cn102 mlx5_0", "cn101 mlx5_1")
	proposal := proposeLabelled(t, dump, `node,name,host,tier,role,rack,Asset Tag
CN101.example.test,,,,Compute,r1,A-17
cn101 mlx5_1,,,,storage
oss1,,,0,storage,r2
0x0200000000000060,,oss1
cn202 mlx5_0,the login node
0200:0000:0000:0011,top,,3
`, nil)
	assert.Empty(t, proposal.Warnings)
	fabric := proposal.Snapshot.Fabric
	assert.Equal(t, []string{
		"top||3||", "cn101 mlx5_0|cn101|0|compute|r1", "cn101 mlx5_1|cn101|0|storage|r1", "cn201 mlx5_0|oss1|0|storage|r2", "the login node|cn202|0||",
	}, labelled(fabric))
	assert.Equal(t, "A-17", fabric.NodeLabels[0x0200000000000040]["asset tag"])
}

func TestOtherTiersFollowFromLabelledOnes(t *testing.T) {
	dump := readCase(t, "tiers-storage-on-spines.txt")
	computeOff := without(dump, `"l0n`, `"l1n`, `"l2n`, "vendid", `lmc 0 "leaf`)
	requireTiers(t, whole(t, computeOff), "spine", "leaf")
	requireTiers(t, proposeLabelled(t, computeOff, "node,tier\nspine0,2\nspine1,2\nleaf0,1", nil).Snapshot.Fabric, "leaf", "spine")
	requireTiers(t, proposeLabelled(t, dump, "node,tier\nspine0,1\nspine1,1", nil).Snapshot.Fabric, "spine|leaf")
}

func TestABadLabelRowCostsOnlyItself(t *testing.T) {
	dump := strings.NewReplacer("cn102 mlx5_0", "cn101 mlx5_1", "leaf2", "leaf1").Replace(readCase(t, "small.txt"))
	for row, want := range map[string]string{
		"gone,,,,r9":          `the fabric has no node or host "gone"`,
		"2.00E+14,,,,r9":      `the fabric has no node or host "2.00E+14"`,
		"leaf1,,,,r9":         `2 nodes are named "leaf1"; give a GUID, such as 0x0200000000000020`,
		"cn101,one,,,r9":      `host "cn101" has 2 adapters, which cannot share a name`,
		"spine1,,mgmt,,r9":    `"spine1" is no host's adapter`,
		"spine1,,,0,r9":       `"spine1" cannot be in tier 0`,
		"cn101,,,1,r9":        `"cn101" cannot be in tier 1`,
		"spine1,,,top,r9":     `tier "top" is not a whole number`,
		"cn101,,cn 1,,r9":     `host "cn 1" has a blank in it`,
		"cn101,,.example,,r9": `host ".example" has a domain and no name`,
		"CN201,,,,r9":         `an earlier row gives "CN201" the rack "r1"`,
		",,,,r9":              "node is empty",
		"spine1,,,,r9,r10":    "more cells than the header has",
		"spine1,\"open,,,r9":  `extraneous or missing "`,
		"spine1,,,,all\xe9e9": "rack \"all\ufffde9\" is not UTF-8",
	} {
		proposal := proposeLabelled(t, dump, "node,name,host,tier,rack\ncn201,,,,r1\n"+row+"\ncn202,,,,r2\n", nil)
		require.Len(t, proposal.Warnings, 1, row)
		assert.ErrorContains(t, proposal.Warnings[0], "labels.csv:3: "+want)
		assert.Equal(t, []string{"cn201 mlx5_0|cn201|0||r1", "cn202 mlx5_0|cn202|0||r2"}, labelled(proposal.Snapshot.Fabric), row)
	}
}

func TestAFileThatGivesNoLabelDoesNotClearThem(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "labels.csv:1: no header with the column node",
		"guid,rack\n0x1,r1":             "labels.csv:1: no header with the column node",
		"node,tier\nleaf1,low":          `labels.csv:2: tier "low"`,
		"node,rack\nleaf1,\n":           "labels.csv: no row gives a label",
		strings.Repeat("#   \n", 4<<20): "labels.csv: larger than the limit of 16 MiB",
	} {
		_, err := topology.ReadLabels("labels.csv", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestLabelsLastUntilNewOnesAreGiven(t *testing.T) {
	var tree cabling
	for _, leaf := range []string{"leaf-0", "leaf-1", "leaf-2"} {
		tree.join("spine-0", leaf)
		tree.addHosts(leaf, 2)
	}
	all := tree.dump(everyCable)
	leafOff := tree.dump(func(cable [2]string) bool { return cable[0] != "leaf-2" && cable[1] != "leaf-2" })
	const labels = "node,name,tier,rack\nspine-0,top,3\nleaf-2,,,r2\nhost-1,,,r0\n"
	want := []string{"top||3||", "host-1|host-1|0||r0", "leaf-2||1||r2"}

	plain := propose(t, all, nil).Snapshot
	first := proposeLabelled(t, all, labels, plain)
	assert.Contains(t, first.Changes, topology.Change{Kind: topology.LabelsChanged, Before: "0 rows", After: "3 rows"})
	assert.Equal(t, want, labelled(first.Snapshot.Fabric))
	assert.Nil(t, propose(t, all, first.Snapshot).Snapshot)
	assert.Nil(t, proposeLabelled(t, all, labels, first.Snapshot).Snapshot)

	outage := proposeLabelled(t, leafOff, labels, first.Snapshot).Snapshot
	assert.Equal(t, want, labelled(outage.Fabric))
	moved := proposeLabelled(t, leafOff, strings.Replace(labels, "leaf-2,,,r2", "leaf-2,spare,,r7", 1), outage).Snapshot
	assert.Equal(t, "spare||1||r7", labelled(moved.Fabric)[2], "a missing node takes new labels")

	accepted := outage.Accept(func(topology.Link) bool { return true }, time.UnixMilli(2)).Snapshot
	assert.Equal(t, want[:2], labelled(accepted.Fabric))
	returned := propose(t, all, accepted).Snapshot
	assert.Equal(t, want, labelled(returned.Fabric))
	assert.Equal(t, plain.Fabric, proposeLabelled(t, all, "node\n", returned).Snapshot.Fabric)
	requireBuiltTiers(t, proposeLabelled(t, leafOff, "node\n", accepted).Snapshot.Fabric, "cleared while smaller")
}

func TestARenamedNodeKeepsItsAgent(t *testing.T) {
	dump := strings.ReplaceAll(readCase(t, "small.txt"), `"leaf1"`, `"MF0;leaf1:MQM8700/U1"`)
	fabric := proposeLabelled(t, dump, "node,name\nleaf1,row 1 top\n", nil).Snapshot.Fabric
	mapped := netip.MustParseAddr("192.0.2.1")
	resolver := topology.NewResolver(fabric, []topology.AgentRule{{Agent: mapped, SubAgent: topology.AnySubAgent, Node: "leaf1"}})
	for _, agent := range []topology.Interface{{Agent: mapped, IfIndex: 1}, {HostName: "leaf1.example.test", IfIndex: 1, InfiniBand: true}} {
		node, _, _ := resolver.Resolve(agent)
		require.NotNil(t, node)
		assert.Equal(t, "row 1 top", node.Name)
	}
}

func TestARowAppliesOnceItsNameIsNoLongerShared(t *testing.T) {
	both := strings.ReplaceAll(readCase(t, "small.txt"), "cn202 mlx5_0", "cn201 mlx5_0")
	one := without(both, "200000000000070", "id=")
	shared := proposeLabelled(t, both, "node,rack\ncn201 mlx5_0,r1\n", nil).Snapshot
	assert.Empty(t, labelled(shared.Fabric))
	outage := proposeLabelled(t, one, "node,rack\ncn201 mlx5_0,r1\n", shared).Snapshot
	accepted := outage.Accept(func(topology.Link) bool { return true }, time.UnixMilli(2)).Snapshot
	next := propose(t, one, accepted).Snapshot
	require.NotNil(t, next)
	assert.Equal(t, []string{"cn201 mlx5_0|cn201|0||r1"}, labelled(next.Fabric))
}

func FuzzLabels(f *testing.F) {
	f.Add("title\nnode;name;host;tier;role;rack;unit;Owner\nleaf1;top;;2.0;NA;r1;40;\"a;b\"\n0x0200000000000030;;oss1\noss1;;;0;Storage\n")
	dump := readDump(f, readCase(f, "small.txt"))
	f.Fuzz(func(t *testing.T, text string) {
		labels, err := topology.ReadLabels("labels.csv", strings.NewReader(text))
		if err != nil {
			require.ErrorContains(t, err, "labels.csv:")
			return
		}
		first, err := topology.Update{Dump: dump, Labels: labels}.Propose(nil)
		require.NoError(t, err)
		for _, node := range first.Snapshot.Fabric.Nodes {
			require.NotEmpty(t, node.Name)
			require.True(t, node.Kind == topology.Switch && node.Host == "" || node.Tier == 0 && node.Host != "", "%+v", node)
		}
		second, err := topology.Update{Dump: dump}.Propose(first.Snapshot)
		require.NoError(t, err)
		require.Nil(t, second.Snapshot)
	})
}
