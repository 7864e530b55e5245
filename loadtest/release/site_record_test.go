package release_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/embedded"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
	"github.com/ibscope/ibscope/schema"
)

var releasedBinary = flag.String("record-site", "", "record the stored data again, with the released ibscope at this absolute `path`")

// recorder has the released binary write everything. This code only makes its input, and reads the result.
type recorder struct {
	site
	t *testing.T
}

func recordSite(t *testing.T) {
	t.Helper()
	r := recorder{site{dir: t.TempDir(), Now: time.Now().UTC().Truncate(time.Second)}, t}
	r.write(serverScript, r.release("migrate", "--print").Succeeds())
	r.write(clusterScript, r.release("migrate", "--print", "--cluster=main", "--cluster-replicated=false").Succeeds())

	r.withReleasedStack(func(p *teststack.Pipeline) {
		keepForEver(p)
		r.storeFaults(p)
		r.storeNeglected()
		r.Truth = r.storeUntilKilled(p)
		for _, table := range tablesWhere(p, "engine LIKE '%MergeTree'") {
			p.Query("OPTIMIZE TABLE " + table + " FINAL")
			p.Query("ALTER TABLE " + table + " MODIFY SETTING old_parts_lifetime = 0, max_cleanup_delay_period = 1, cleanup_delay_period = 1")
		}
	})
	// Merged parts are deleted at a start, which keeps the archive small.
	r.withReleasedStack(func(p *teststack.Pipeline) {
		teststack.Eventually(t, "merged parts are gone", func() bool { return p.Query("SELECT count() FROM system.parts WHERE NOT active") == "0" })
	})
	r.forgetThisMachine()
	require.NoError(t, embedded.WriteJSON(r.path(factsFile), r.site))
	pack(t, r.dir, siteArchive)

	// The views are read from a copy, since stopping the clock and finishing the batch change the folder.
	copied := recorder{unpackSite(t), t}
	copied.withReleasedStack(func(p *teststack.Pipeline) {
		p.StopClock(r.Now)
		r.saveViews(t, p, storedViews)
		worker := copied.onFolder("worker", "--http=off").Launch()
		p.AwaitStored()
		worker.Stop()
		r.requireTruth(t, p)
		r.saveViews(t, p, finishedViews)
	})
	pack(t, r.dir, siteArchive)
}

func (r recorder) write(name, text string) {
	require.NoError(r.t, os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r recorder) release(args ...string) *teststack.Process {
	return teststack.Command(r.t, *releasedBinary, args...)
}

func (r recorder) onFolder(args ...string) *teststack.Process {
	return r.release(args...).With("--data", r.path(dataFolder))
}

// withReleasedStack keeps a released receiver running, so that the stack is the release's own.
func (r recorder) withReleasedStack(use func(*teststack.Pipeline)) {
	receiver := r.onFolder("ingest", "--listen=127.0.0.1:0", "--http=off").Launch()
	receiver.SFlowAddress()
	p, stop := r.open(r.t)
	use(p)
	stop()
	receiver.Stop()
}

// forgetThisMachine lets copies of the folder run side by side, each on a port of its own.
func (r recorder) forgetThisMachine() {
	identity := filepath.Join(dataFolder, "ibscope.json")
	lines := strings.Split(testfiles.Read(r.t, r.path(identity)), "\n")
	lines[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "clickhouse_port") })] = `  "clickhouse_port": 0`
	r.write(identity, strings.Join(lines, "\n"))
	require.NoError(r.t, os.Remove(r.path(dataFolder, "stack.log")))
}

func (r recorder) ago(minutes time.Duration) time.Time { return r.Now.Add(-minutes * time.Minute) }

func (r recorder) replay(fabric string, source *simulator.Simulator, until time.Time) *teststack.Process {
	capture := testfiles.NewCapture(r.t)
	require.NoError(r.t, source.Advance(until, func(d simulator.Datagram) error {
		capture.Add(d.Arrival, d.Payload)
		return nil
	}))
	return r.onFolder("replay", "--fabric", fabric, capture.Save())
}

// storeFaults stores a polled fabric with a finding of nearly every kind, some of them muted.
func (r recorder) storeFaults(p *teststack.Pipeline) {
	tree := simulator.FatTree{Leaves: 7, Spines: 3, HostsPerLeaf: 3, Cables: 2, Rate: "4xHDR"}
	dump := strings.NewReplacer("cn0001 mlx5_0", "twin a", "cn0004 mlx5_0", "twin b").Replace(tree.Dump())
	config := simulator.Config{
		Fabric: teststack.Fabric(r.t, dump), Seed: 1, Start: r.ago(22), Poll: time.Minute, SteadyUtilization: 0.25, Poller: &simulator.Poller{Fabric: "polled"},
	}
	config.Faults.Plant(config.Fabric, r.Now)
	for _, node := range config.Fabric.Nodes {
		if strings.HasPrefix(node.Name, "twin") {
			config.Faults.PowerOffs = append(config.Faults.PowerOffs, simulator.PowerOff{Node: node.GUID, From: r.ago(5)})
		}
	}
	r.replay("polled", simulator.New(config), r.Now).With("--max-users=3", "--topology", testfiles.Write(r.t, "fabric.txt", dump)).Succeeds()
	r.sweep("polled", withoutHost(dump, "cn0002")).Succeeds()
	// The simulator plants none of these, so another counter's rows are copied for them.
	p.Query(`INSERT INTO raw_errors SELECT * REPLACE (arrayJoin(['SyncHeaderErrorCounter', 'UnknownBlockCounter',
		'PortFECUncorrectableBlockCounter', 'PortXmitConstraintErrors']) AS counter) FROM (SELECT * FROM raw_errors WHERE counter = 'PortRcvConstraintErrors')`)

	const groups = "MCMemberRecord group dump:\n\t\tMGID....................ff12:401b:ffff::ffff:ffff\n\t\tMtu.....................0x84\n"
	r.onFolder("topology", "groups", "--fabric=polled", testfiles.Write(r.t, "groups.txt", groups)).Succeeds()
	r.onFolder("health", "thresholds", "VL15Dropped=500").Succeeds()
	for _, what := range []string{"leaf07", "spine03:1", "twin", "--finding=discards"} {
		r.onFolder("health", "mute", "--fabric=polled", "--until=2h", "--reason=repairs", what).Succeeds()
	}
}

// storeNeglected stores a fabric whose agents and sweeps have stopped working, and one with no snapshot.
func (r recorder) storeNeglected() {
	dump := teststack.SmallTree.Dump()
	config := simulator.Config{Fabric: teststack.Fabric(r.t, dump), Start: r.ago(13), Poll: time.Minute, SwitchesOnly: true}
	source := simulator.New(config)
	r.replay("silent", source, r.ago(10)).With("--max-users=3", "--topology", testfiles.Write(r.t, "fabric.txt", dump),
		"--agents", testfiles.Write(r.t, "agents.csv", source.AgentMap())).Succeeds()
	r.sweep("silent", dump[:len(dump)/2]).Fails()
	r.replay("unmapped", simulator.New(config), r.ago(10)).Succeeds()
}

func (r recorder) sweep(fabric, dump string) *teststack.Process {
	return r.onFolder("topology", "watch", "--once", "--fabric", fabric, "--discover", "cat "+testfiles.Write(r.t, "fabric.txt", dump))
}

// withoutHost takes away a host's block, and its switch's line about it.
func withoutHost(dump, host string) string {
	blocks := slices.DeleteFunc(strings.Split(dump, "\n\n"), func(block string) bool {
		return strings.Contains(block, host) && !strings.Contains(block, "Switch")
	})
	lines := strings.Split(strings.Join(blocks, "\n\n"), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, host) }), "\n")
}

// storeUntilKilled stores the first part of crashedFabric, with jobs and packet samples. The worker for the
// second part is killed when a batch is in the raw table and in the minutes, and not in the hours.
func (r recorder) storeUntilKilled(p *teststack.Pipeline) (truth map[string]uint64) {
	s := teststack.NewScenario(r.t, 0, func(c *simulator.Config) {
		c.Start, c.Poll, c.TrafficFrom, c.TrafficUntil, c.Contention = r.ago(16), 30*time.Second, r.ago(13), r.ago(3), true
		c.Sampling.AtHosts, c.Sampling.From = 1<<25, r.ago(11)
		port := c.Fabric.Links[0].A.Port
		c.Faults.Errors = []simulator.Errors{{Port: port, Counter: schema.PortRcvErrors, From: c.Start, Until: r.Now, PerSecond: 0.5}}
	})
	s.End = r.Now
	r.replay(crashedFabric, s.Simulator, r.ago(9)).With("--topology", testfiles.Write(r.t, "fabric.txt", s.Dump),
		"--agents", testfiles.Write(r.t, "agents.csv", s.AgentMap()), "--jobs", testfiles.Write(r.t, "jobs.txt", s.Sacct()), "--time-zone=UTC").Succeeds()

	p.Query("ALTER TABLE rollup_hours ADD CONSTRAINT refuses CHECK fabric = ''")
	worker := r.replay(crashedFabric, s.Simulator, r.Now).With("--batch-rows=40").Launch()
	worker.Await(`(?s)(cannot store a batch.*){6}`)
	worker.Kill()
	p.Query("ALTER TABLE rollup_hours DROP CONSTRAINT refuses")
	return s.Truth()
}
