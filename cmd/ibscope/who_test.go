package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/who"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

type printedPath struct {
	Routing string `json:"routing"`
	Hops    []struct {
		SrcPort int    `json:"src_port"`
		DstGUID string `json:"dst_guid"`
		DstPort int    `json:"dst_port"`
	} `json:"hops"`
}

func TestPathFromFiles(t *testing.T) {
	torus := testfiles.Root(t, "enrich/topology/testdata/torus-lmc2/") + "/"
	path := func(args ...string) *teststack.Process {
		return teststack.Ibscope(t, "path", "--topology", torus+"ibnetdiscover.txt").With(args...)
	}
	// As ibtracert has it, but for the last GUID, which there is the port's.
	const want = "{tables [{1 0xb8cef60300a00050 4} {2 0xb8cef60300a00040 6} {4 0x0c42a10300100120 1}]}"
	for _, dst := range []string{"lid:22", "lid:0x16"} {
		assert.Equal(t, want, fmt.Sprint(parseJSON[printedPath](t, path("--routes", torus+"opensm-lfts.dump", "--json", "lid:36", dst).Succeeds())))
	}
	assert.Contains(t, path("cn0001", "0x0c42a10300100121").Succeeds(), "spread over all shortest paths, because no forwarding tables are loaded")
	assert.Contains(t, path("--routes", torus+"dump_fts.txt", "--routing=adaptive", "cn0001", "cn0018").Succeeds(), "because the fabric routes adaptively")
	assert.Contains(t, path("sw-x0y0", "cn0018").Fails(), "a path runs between hosts")
	assert.Contains(t, path("lid:9999", "cn0018").Fails(), "no adapter has lid:9999")
}

func TestRoutesAreKeptWithTheSnapshot(t *testing.T) {
	p, torus := teststack.New(t), testfiles.Root(t, "enrich/topology/testdata/torus-lmc2/")+"/"
	run := func(args ...string) string {
		return teststack.Ibscope(t, args...).With(p.Flags("clickhouse")...).Succeeds()
	}
	tables := testfiles.Read(t, torus+"dump_fts.txt")
	file := testfiles.Write(t, "tables.txt", tables)
	sweep := func() string {
		return run("topology", "watch", "--once", "--discover", "cat "+torus+"ibnetdiscover.txt", "--routes", file)
	}
	assert.Contains(t, sweep(), "Stored snapshot 1")
	assert.Contains(t, sweep(), "unchanged")
	assert.Contains(t, run("topology", "load", torus+"ibnetdiscover.txt"), "unchanged")
	assert.Contains(t, run("path", "lid:36", "lid:22"), "by the forwarding tables")
	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(tables, "0x0001 005", "0x0001 006", 1)), 0o600))
	assert.Contains(t, sweep(), "routes_changed")
	assert.Contains(t, run("topology", "load", "--routing=adaptive", torus+"ibnetdiscover.txt"), "Stored snapshot 3")
	assert.Contains(t, run("path", "lid:36", "lid:22"), "routes adaptively")
}

func TestJobsWatchRunsSacct(t *testing.T) {
	p, start := teststack.New(t), time.Now().Unix()-100
	sacct := testfiles.Write(t, "sacct", fmt.Sprintf(`echo 'JobID|User|Start|End|NodeList|JobName'; echo "7|o'neil|%d|Unknown|cn[1-2]|$SLURM_TIME_FORMAT $*"`, start))
	watch := func(command string) *teststack.Process {
		return teststack.Ibscope(t, "jobs", "watch", "--once", "--sacct", command).With(p.Flags("clickhouse")...)
	}
	assert.Contains(t, watch("sh "+sacct).Succeeds(), "Stored 1 new job")
	assert.Regexp(t, `^7\to'neil\t\["cn1","cn2"\]\t%s --allusers .* --starttime=now-87000 `, p.Query("SELECT job, user, hosts, name FROM jobs"))
	assert.Contains(t, watch("false").Fails(), "false: exit status 1")
	assert.Contains(t, watch("no-such-sacct").Fails(), "a host that has Slurm")
}

func TestReplayAnswersWhoAndWhyAJobWasSlow(t *testing.T) {
	tree := simulator.FatTree{Leaves: 4, Spines: 2, HostsPerLeaf: 8, Cables: 1, Rate: "4xHDR"}
	s := teststack.NewScenario(t, 12*time.Minute, func(c *simulator.Config) {
		c.Fabric, c.Contention, c.Sampling.AtHosts, c.Poller = teststack.Fabric(t, tree.Dump()), true, 1<<19, &simulator.Poller{Fabric: "default"}
		hot := simulator.New(*c).Contended()[0]
		c.Faults.Errors = []simulator.Errors{{Port: hot, Counter: schema.SymbolErrorCounter, From: c.TrafficFrom, Until: c.TrafficFrom.Add(time.Minute), PerSecond: 1}}
		// At 2xHDR a tick is 0.64 ns.
		c.Faults.Waits, c.Faults.Rates = map[topology.Port]float64{hot: 0.4e9 / 0.64}, map[topology.Port]topology.Rate{hot: {Lanes: 2, Speed: "HDR"}}
	})
	s.Dump = tree.Dump()
	f, hot := newFolder(t), s.Contended()[0]
	f.ibscope(replayArguments(t, s)...).With("--routes", testfiles.Write(t, "lfts.dump", s.Tables()), "--jobs", testfiles.Write(t, "jobs.txt", s.Sacct())).Succeeds()
	f.up()

	link := fmt.Sprintf("%s:%d", hot.Node, hot.Number)
	users := parseJSON[who.Links](t, f.ibscope("who", link, teststack.SinceScenario, "--json").Succeeds()).Directions[0]
	truth, all := map[string]float64{}, 0.0
	for user, bytes := range s.Users(hot, s.Config.Start, s.End) {
		truth[user.Job], all = truth[user.Job]+bytes, all+bytes
	}
	assert.Equal(t, s.Bytes(hot, s.Config.Start, s.End), users.Bytes)
	for i, id := range []string{"4101", "4102"} {
		job := users.Jobs[i]
		assert.Equal(t, id+" routed", job.Job+" "+job.Method)
		assert.InEpsilon(t, truth[id]/all, job.Share, 2**job.SamplingError)
	}
	assert.Regexp(t, `4101 +user1 +[\d.]+% +[\d.]+ Gb/s +routed +±`, f.ibscope("who", link, teststack.SinceScenario).Succeeds())

	slow := parseJSON[who.Job](t, f.ibscope("who", "--job=4102", "--json").Succeeds()).Fabrics[0]
	var troubles []string
	for _, trouble := range slow.Troubles {
		troubles = append(troubles, trouble.Evidence)
	}
	slices.Sort(troubles)
	// In the first and the last minute, waits may cover one interval less than bytes do.
	assert.Regexp(t, `^It ran at 100 Gb/s, not 200 Gb/s; SymbolErrorCounter rose by 60 at leaf01 \[9\]; The sender waited for about (39|40)\.\d% of the time$`, strings.Join(troubles, "; "))
	assert.Equal(t, "4101", slow.Neighbours[0].Job)
	assert.Contains(t, f.ibscope("who", "--job=1").Fails(), `no run of job "1"`)
	assert.Contains(t, f.ibscope("who", "leaf01", "leaf02").Fails(), "no cable is there")
}
