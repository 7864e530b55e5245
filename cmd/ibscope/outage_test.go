package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/answers/path"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

func lidsOf(t *testing.T, dump string) map[string]uint16 {
	t.Helper()
	fabric, lids := teststack.Fabric(t, dump), map[string]uint16{}
	for _, link := range fabric.Links {
		lids[fabric.Node(link.A.Node).Name], lids[fabric.Node(link.B.Node).Name] = link.A.LID, link.B.LID
	}
	return lids
}

// heirOfALID returns a live host among cn0010 to cn0016 whose LID was that of a node that is gone.
func heirOfALID(t *testing.T, was, is map[string]uint16) string {
	t.Helper()
	for _, live := range slices.Sorted(maps.Keys(is)) {
		for name, lid := range was {
			if is[name] == 0 && is[live] == lid && strings.HasPrefix(live, "cn001") {
				return live
			}
		}
	}
	require.FailNow(t, "no live host has a dead node's LID")
	return ""
}

// renumber has OpenSM give out LIDs afresh, as one does that starts without its cache.
func renumber(t *testing.T, sim *teststack.IBSim, poller *teststack.Process) {
	t.Helper()
	poller.Signal(syscall.SIGSTOP) // As in RouteBeside.
	defer poller.Signal(syscall.SIGCONT)
	sim.Tool("opensm", "--once", "--reassign_lids", "--log_file", testfiles.Write(t, "opensm.log", "")).Succeeds()
}

func TestTwoDeadLeavesAreFollowedAndStayFindingsUntilAccepted(t *testing.T) {
	t.Parallel()
	sim, before := simulateFatTree(t)
	f := newFolder(t)
	start := func() *teststack.Process {
		up := sim.Attach(f.ibscope("up", "--poll", "--http=127.0.0.1:0", "--batch-wait=200ms", "--poll-every=500ms", "--poll-slow-every=1s", "--discover-every=1s")).Launch()
		up.Await(`"polling"`)
		return up
	}
	up := start()
	const degraded = "degraded leaf04:7" // The dump has a 1x link, as its script says.
	f.awaitFindings(health.StatusWarning, degraded)

	sim.Type("Unlink " + leaf01)
	sim.Type("Unlink " + leaf02)
	renumber(t, sim, up)
	was, is := lidsOf(t, before), lidsOf(t, sim.Tool("ibnetdiscover").Succeeds()+"\n")
	require.NotEqual(t, was["spine01"], is["spine01"], "a live switch's LID must move")
	require.True(t, slices.ContainsFunc([]string{"leaf03", "leaf04", "spine01", "spine02"}, func(live string) bool { return is[live] == was["leaf01"] }),
		"and a live switch must get a dead one's")
	f.awaitFindings(health.StatusCritical, degraded, "switch_down leaf01:1", "switch_down leaf02:1")
	up.Await(`lacks 16 of the fabric's 32 links`)

	up.Stop()
	up = start()
	restarted := "toDateTime64('" + f.query("SELECT toString(now64(3, 'UTC'))") + "', 3, 'UTC')"
	teststack.Eventually(t, "every live node is read, and no other", func() bool {
		return f.query("SELECT uniqExact(name), countIf(name IN ('leaf01', 'leaf02') OR name BETWEEN 'cn0001' AND 'cn0009') FROM port_samples WHERE time > "+restarted) == "12\t0"
	})
	f.awaitFindings(health.StatusCritical, degraded, "switch_down leaf01:1", "switch_down leaf02:1")
	assert.Contains(t, f.ibscope("path", "cn0009", "cn0001").Fails(), "the last sweep found no link at cn0001")
	tables := testfiles.Write(t, "tables.txt", sim.Tool("dump_fts").Succeeds()+"\n")
	assert.Contains(t, f.ibscope("path", "--routes", tables, "cn0009", heirOfALID(t, was, is)).Succeeds(), "by the forwarding tables")

	sim.Type("ReLink " + leaf01)
	renumber(t, sim, up)
	f.awaitFindings(health.StatusCritical, degraded, "switch_down leaf02:1")
	partial := testfiles.Write(t, "fabric.txt", sim.Tool("ibnetdiscover").Succeeds()+"\n")
	f.ibscope("topology", "load", "--force", partial).Succeeds()
	f.ibscope("topology", "load", partial).Succeeds()
	assert.Equal(t, "0", f.query("SELECT count() FROM topology_changes WHERE change = 'link_removed'"))

	advice := regexp.MustCompile(`run "ibscope (.*)"`).FindStringSubmatch(f.query("SELECT next_step FROM link_health WHERE finding = 'switch_down'"))
	require.NotNil(t, advice)
	f.ibscope(strings.Fields(advice[1])...).Succeeds()
	f.awaitFindings(health.StatusWarning, degraded)
	assert.Equal(t, "24", f.query("SELECT count() FROM links"))
	up.Stop()
}

func TestNoLoadEndsAnOutage(t *testing.T) {
	p, smaller := teststack.New(t), teststack.SmallTree
	load := func(leaves int, flags ...string) *teststack.Process {
		smaller.Leaves = leaves
		return ask(t, p, "topology", "load", testfiles.Write(t, "fabric.txt", smaller.Dump())).With(flags...)
	}
	const deadSQL = "SELECT name FROM link_health WHERE finding = 'switch_down' ORDER BY name"
	load(4).Succeeds()
	assert.Contains(t, load(2).Fails(), "lacks 16 of the 32 links")
	forced := load(2, "--force")
	forced.Succeeds()
	assert.Contains(t, forced.Err.String(), "stay as missing")
	assert.Equal(t, "leaf03\nleaf04", p.Query(deadSQL))
	load(3).Succeeds()
	assert.Equal(t, "leaf04", p.Query(deadSQL))
	assert.Equal(t, health.StatusCritical, ask(t, p, "health").Status())

	other := testfiles.Write(t, "other.txt", strings.ReplaceAll(smaller.Dump(), "20000fffe", "20001fffe"))
	assert.Contains(t, ask(t, p, "topology", "load", other).Fails(), "another subnet")
	ask(t, p, "topology", "load", "--force", other).Succeeds()
	assert.Equal(t, "24\t0", p.Query("SELECT count(), count(missing_since) FROM links"))
}

func TestPathSaysWhatBecameOfTheTables(t *testing.T) {
	p, dir := teststack.New(t), testfiles.Root(t, "enrich/topology/testdata/fat-tree-2/")+"/"
	whole, file := testfiles.Read(t, dir+"ibnetdiscover.txt"), testfiles.Write(t, "fabric.txt", "")
	sweep := func(dump string, flags ...string) (warnings string) {
		require.NoError(t, os.WriteFile(file, []byte(dump), 0o600))
		command := ask(t, p, "topology", "watch", "--once", "--discover", "cat "+file).With(flags...)
		command.Succeeds()
		return command.Err.String()
	}
	trace := func(dst string, wantStatus int) (found path.Path, warnings string) {
		command := ask(t, p, "path", "--json", "cn0001", dst)
		require.Equal(t, wantStatus, command.Status(), command.Err.String())
		printed := parseJSON[struct {
			Routing  string   `json:"routing"`
			Broken   bool     `json:"broken"`
			Warnings []string `json:"warnings"`
		}](t, command.Out.String())
		return path.Path{Routing: printed.Routing, Broken: printed.Broken}, strings.Join(printed.Warnings, " ")
	}
	sweep(whole, "--routes", dir+"dump_fts.txt")
	_, warnings := trace("cn0016", 0)
	assert.NotContains(t, warnings, "stale")

	uplink := parseJSON[printedPath](t, ask(t, p, "path", "--json", "cn0001", "cn0016").Succeeds()).Hops[1]
	cable := regexp.MustCompile(fmt.Sprintf(`(?m)^.*("S-%s"\[%d\]|%s\[%d\]).*\n`, uplink.DstGUID[2:], uplink.DstPort, leaf01, uplink.SrcPort))
	assert.Contains(t, sweep(cable.ReplaceAllString(whole, "")), "may be stale")
	found, warnings := trace("cn0016", 1)
	assert.Equal(t, path.Path{Routing: path.ByTables, Broken: true}, found)
	assert.Contains(t, warnings, "Down or missing: leaf01")
	found, warnings = trace("cn0002", 0)
	assert.Equal(t, path.Path{Routing: path.ByTables}, found, "the tables still hold for this pair")
	assert.Contains(t, warnings, "may be stale")

	// cn0016 takes the LID of cn0015, and the other way round.
	sweep(strings.NewReplacer(" lid 12 ", " lid 10 ", " lid 10 ", " lid 12 ").Replace(whole))
	found, _ = trace("cn0016", 0)
	assert.Equal(t, path.Path{Routing: path.StaleTables}, found)

	assert.Contains(t, sweep(strings.ReplaceAll(whole, " lid ", " lid 10")), "are dropped")
	found, warnings = trace("cn0016", 0)
	assert.Equal(t, path.Path{Routing: path.WithoutTables}, found)
	assert.Contains(t, warnings, "tables were dropped")

	sweep(whole, "--routes", dir+"dump_fts.txt")
	_, warnings = trace("cn0016", 0)
	assert.NotContains(t, warnings, "tables")
}
