package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

const siteLabels = `node,name,host,tier,role,rack,unit,Owner
spine1,top,,3,,r1,40,
0x0200000000000030,,oss1,,,,,
oss1,,,,Storage,r2,12,O'Neill's group
gone,,,,,r3,,
`

func TestLabelsAreStoredWithTheSnapshot(t *testing.T) {
	dump, labels := caseFile(t, "small.txt"), testfiles.Write(t, "labels.csv", siteLabels)
	p := teststack.New(t)
	ibscope := func(args ...string) string {
		return teststack.Ibscope(t, args...).With(p.Flags("clickhouse")...).Succeeds()
	}
	labelled := func() string {
		return p.Query("SELECT guid, kind, name, host, tier, role, rack, unit, length(labels), labels['owner'] = 'O''Neill''s group' FROM node_labels WHERE rack != '' ORDER BY guid")
	}
	const want = "0x0200000000000010\tswitch\ttop\t\t3\t\tr1\t40\t0\t0\n0x0200000000000030\tadapter\tcn101 mlx5_0\toss1\t0\tstorage\tr2\t12\t1\t1"

	ibscope("topology", "load", dump)
	ibscope("topology", "load", "--fabric", "other", dump)
	assert.Contains(t, ibscope("topology", "diff", "--labels", labels, dump), "labels_changed")
	assert.Contains(t, ibscope("topology", "load", "--labels", labels, "--json", dump), `labels.csv:5: the fabric has no node or host \"gone\"`)
	assert.Equal(t, want, strings.TrimSpace(labelled()))
	assert.Equal(t, map[string]uint64{"default": 7, "other": 7}, teststack.Numbers[uint64](t, p.Query("SELECT fabric, count() FROM node_labels GROUP BY fabric")))

	assert.Contains(t, ibscope("topology", "load", dump), "unchanged")
	assert.Contains(t, ibscope("topology", "diff", dump), "No changes")
	renamed := testfiles.Write(t, "renamed.txt", strings.ReplaceAll(testfiles.Read(t, dump), "cn202", "cn203"))
	assert.Contains(t, ibscope("topology", "watch", "--once", "--http=off", "--discover", "cat "+renamed), "Stored snapshot")
	assert.Equal(t, want, strings.TrimSpace(labelled()))

	// This is the row that a binary from before the labels inserts.
	p.Query("INSERT INTO snapshots (id, fabric, valid_from, `nodes.guid`, `nodes.kind`, `nodes.description`, `nodes.ports`, `nodes.name`, `nodes.host`, `nodes.tier`, `nodes.aggregation`) " +
		"SELECT 5, 'other', now64(), [1], ['switch'], ['old'], [40], ['old'], [''], [1], [false]")
	assert.Equal(t, "old\t1", strings.TrimSpace(p.Query("SELECT name, tier FROM node_labels WHERE fabric = 'other' AND empty(labels)")))

	ibscope("topology", "watch", "--once", "--http=off", "--discover", "cat "+renamed, "--labels", testfiles.Write(t, "none.csv", "node\n"))
	assert.Empty(t, strings.TrimSpace(labelled()))
	assert.Equal(t, "2", strings.TrimSpace(p.Query("SELECT tier FROM node_labels WHERE name = 'spine1'")))
}

func TestLabelsNeedNoServer(t *testing.T) {
	dump, labels := caseFile(t, "small.txt"), testfiles.Write(t, "labels.csv", siteLabels)
	assert.Contains(t, teststack.Ibscope(t, "topology", "check", "--labels", labels, dump).Succeeds(), "The labels cover 2 nodes.")
	path := teststack.Ibscope(t, "path", "--topology", dump, "--routes", caseFile(t, "ibdiagnet2.fdbs"), "--labels", labels, "oss1", "cn201")
	assert.Contains(t, path.Succeeds(), "top [2]")
}

func TestWatchFollowsItsFiles(t *testing.T) {
	p := teststack.New(t)
	small := testfiles.Read(t, caseFile(t, "small.txt"))
	dump, labels := testfiles.Write(t, "fabric.txt", small), testfiles.Write(t, "labels.csv", "node,rack\ncn202,r1\n")
	names, agents := testfiles.Write(t, "names", "# none yet\n"), testfiles.Write(t, "agents.csv", "agent,node\n192.0.2.1,leaf1\n")
	save := func(path, text string) {
		require.NoError(t, os.WriteFile(path+".new", []byte(text), 0o600))
		require.NoError(t, os.Rename(path+".new", path))
	}
	start := func(args ...string) *teststack.Process {
		return teststack.Ibscope(t, "topology", "watch", "--http=off", "--discover-every=100ms", "--discover", "cat "+dump).With(args...).With(p.Flags("clickhouse")...).Launch()
	}
	await := func(query, want string) {
		t.Helper()
		teststack.Eventually(t, query+" gives "+want, func() bool { return p.Query(query) == want })
	}
	const racked = "SELECT host, rack FROM node_labels WHERE rack != ''"

	watch := start("--labels", labels, "--names", names, "--agents", agents)
	await(racked, "cn202\tr1")
	save(labels, "node,rack\ncn202,r2\n")
	await(racked, "cn202\tr2")
	save(names, `0x0200000000000010 "top"`)
	await("SELECT name FROM node_labels WHERE tier = 2", "top")

	// Files with mistakes keep neither the stored labels from standing nor a vanished host from being seen.
	save(labels, "nod,rack\ncn202,r3\n")
	save(agents, "agent,node,ifindex,port\n192.0.2.1,leaf1,1,99\n")
	save(names, "")
	watch.Await("it is empty")
	watch.Await("no header with the column node")
	watch.Await("has no port 99, so the stored agent map stands")
	save(dump, regexp.MustCompile(`(?m)^.*(200000000000070|id=).*$`).ReplaceAllString(small, ""))
	await("SELECT count() FROM topology_changes WHERE change = 'link_missing'", "1")
	assert.Equal(t, "cn202\tr2", p.Query(racked))
	assert.Equal(t, "top", p.Query("SELECT name FROM node_labels WHERE tier = 2"))
	assert.Equal(t, "leaf1\t0", p.Query("SELECT DISTINCT `agents.node`[1], `agents.port`[1] FROM snapshots"))
	watch.Stop()

	teststack.Ibscope(t, "topology", "accept").With(p.Flags("clickhouse")...).Succeeds()
	assert.Empty(t, p.Query(racked))
	save(dump, small)
	watch = start()
	await(racked, "cn202\tr2")
	watch.Stop()

	path := teststack.Ibscope(t, "path", "--labels", testfiles.Write(t, "other.csv", siteLabels), "cn101", "cn102").With(p.Flags("clickhouse")...).Launch()
	path.Await("other.csv is not used without --topology")
	path.Status()
}
