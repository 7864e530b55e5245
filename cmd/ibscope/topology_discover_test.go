package main

import (
	"bufio"
	"hash/maphash"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/discovery"
	"github.com/ibscope/ibscope/internal/testkit/standin"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// blocksOf returns a dump's blocks to the byte, without its date and their order.
func blocksOf(dump string) []string {
	undated := regexp.MustCompile(`generated on .*`).ReplaceAllString(strings.TrimSpace(dump), "")
	return slices.Sorted(strings.SplitSeq(undated, "\n\n"))
}

var tableSeed = maphash.MakeSeed()

// tablesIn returns a hash of each table's text, by its header without the route to the switch. The file may have hundreds of MB.
func tablesIn(t *testing.T, path string) map[string]uint64 {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	tables, route, lines := map[string]uint64{}, regexp.MustCompile(`dlid 0; [\d,]+`), bufio.NewScanner(file)
	for header := ""; lines.Scan(); {
		if line := lines.Bytes(); len(line) > 0 && line[0] == 'U' {
			header = route.ReplaceAllString(string(line), "")
		} else {
			tables[header] = 31*tables[header] + maphash.Bytes(tableSeed, line)
		}
	}
	require.NoError(t, lines.Err())
	return tables
}

func dumpTables(tb testing.TB, sim *teststack.IBSim, path string) *teststack.Process {
	tb.Helper()
	return sim.Tool("sh", "-c", `exec "$0" >"$1"`, testfiles.Tool(tb, "dump_fts"), path)
}

// ibsim loads none of the other dumps. The tests of internal/discovery walk those on the stand-in.
func TestDiscoveryEqualsIbnetdiscoverAndDumpFts(t *testing.T) {
	t.Parallel()
	for name, switches := range map[string]int{
		"fabrics/fat-tree-2/ibnetdiscover.txt": 6, "fabrics/fat-tree-3/ibnetdiscover.txt": 48, "fabrics/torus-lmc2/ibnetdiscover.txt": 9,
		"cases/xdr-planes.txt": 1, "dumps/topograph-lone-hca.txt": 0, "dumps/ufm-lab-mixed.txt": 2, "dumps/loginoff-qdr.txt": 8,
		"dumps/topograph-dgx-ndr.txt": 40, "dumps/director-hdr-putty.txt": 400, "dumps/selene-compute-hdr.txt": 666,
	} {
		t.Run(name, func(t *testing.T) {
			sim := teststack.StartUnroutedIBSim(t, testfiles.Reference(t, name))
			if switches > 0 { // OpenSM waits for good on a port with no link.
				sim.Route()
			}
			ours, theirs := filepath.Join(t.TempDir(), "ours"), filepath.Join(t.TempDir(), "theirs")
			discover := sim.Attach(teststack.Ibscope(t, "topology", "discover", "--save-routes", ours))
			require.Equal(t, blocksOf(sim.Tool("ibnetdiscover").Succeeds()), blocksOf(discover.Succeeds()))
			assert.NotContains(t, discover.Err.String(), "warning")
			dumpTables(t, sim, theirs).Succeeds()
			want := tablesIn(t, theirs)
			require.Len(t, want, switches)
			require.Equal(t, want, tablesIn(t, ours))
		})
	}
}

func TestDiscoveryFromAnAdapterNeedsNoSubnetManagerAndIbsimLoadsItsDump(t *testing.T) {
	t.Parallel()
	// The links between switches become FDR10 and QDR, which only NVIDIA's own attribute tells apart.
	text := testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-2/ibnetdiscover.txt"))
	text = strings.NewReplacer("4xHDR", "4xFDR10", "4xEDR", "4xQDR").Replace(text)
	const host = "SIM_HOST=H-0c42a10300100150"
	sim := teststack.StartUnroutedIBSim(t, testfiles.Write(t, "fabric.txt", text))
	ours := sim.Attach(teststack.Ibscope(t, "topology", "discover")).Setenv(host).Succeeds()
	require.Contains(t, ours, "4xFDR10")
	require.Equal(t, blocksOf(sim.Tool("ibnetdiscover").Setenv(host).Succeeds()), blocksOf(ours))

	again := teststack.StartIBSim(t, testfiles.Write(t, "ours.txt", ours+"\n"))
	fabric := teststack.Fabric(t, again.Tool("ibnetdiscover").Succeeds()+"\n")
	assert.Equal(t, teststack.Fabric(t, ours+"\n").Links, fabric.Links)

	// OpenSM's own file of neighbours, by which a walk knows whose key to send.
	keys, err := discovery.ReadKeys(0, filepath.Join(again.Cache(), "guid2mkey"))
	require.NoError(t, err)
	for _, link := range fabric.Links {
		assert.Equal(t, link.B.PortGUID, keys.Neighbours[topology.Port{Node: link.A.PortGUID, Number: link.A.Number}])
		assert.Equal(t, link.A.PortGUID, keys.Neighbours[topology.Port{Node: link.B.PortGUID, Number: link.B.Number}])
	}
}

func TestADeadOpenSMIsAFindingWithEitherDiscovery(t *testing.T) {
	t.Parallel()
	p := teststack.New(t)
	sim := teststack.StartUnroutedIBSim(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-2/ibnetdiscover.txt"))
	watch := func(args ...string) *teststack.Process {
		return sim.Attach(teststack.Ibscope(t, "topology", "watch", "--once", "--http=off", "--watch-subnet-manager")).With(args...).With(p.Flags("clickhouse")...)
	}
	startMaster := func(node, portGUID string) *teststack.Process {
		opensm := sim.StartManager(node, 5)
		teststack.Eventually(t, "OpenSM is master", func() bool {
			sminfo := sim.Tool("sminfo")
			sminfo.Status()
			return regexp.MustCompile(portGUID + ".*MASTER").MatchString(sminfo.Out.String())
		})
		return opensm
	}
	const findings = "SELECT severity, finding, evidence FROM link_health WHERE finding LIKE 'sm_%'"

	first := startMaster("H-0c42a10300100150", "c42a10300100151")
	withTool := watch()
	withTool.Succeeds()
	assert.Contains(t, withTool.Err.String(), `"port":"ibsim0 port`)
	first.Kill()
	watch().Succeeds()
	// With no ibnetdiscover on the PATH, the builtin discovery takes over.
	watch("--adapter=ibsim0").Setenv("PATH=" + t.TempDir()).Succeeds()
	report := parseJSON[health.Report](t, func() string {
		command := teststack.Ibscope(t, "health", "--json").With(p.Flags("clickhouse")...)
		assert.Equal(t, health.StatusCritical, command.Status())
		return command.Out.String()
	}())
	assert.Equal(t, "sm_missing", report.Findings[0].Kind)
	assert.Regexp(t, `^No subnet manager is master. The last, on cn0016 mlx5_0 \(LID \d+\), has stopped`, report.Findings[0].Evidence)

	startMaster("H-0c42a10300100140", "c42a10300100141")
	watch("--read-routes").Succeeds()
	assert.Equal(t, "warning\tsm_failover\tThe subnet manager on cn0015 mlx5_0 took over from that on cn0016 mlx5_0", p.Query(findings))
	assert.Equal(t, "first_seen\t0x0c42a10300100151\t5\nmissing\t\t0\nfailover\t0x0c42a10300100141\t5", p.Query("SELECT change, port_guid, priority FROM subnet_manager_changes ORDER BY time"))
	snapshot, err := p.Store.SnapshotAt(t.Context(), "default", time.Now())
	require.NoError(t, err)
	assert.Len(t, snapshot.Fabric.Tables, 6)
}

func TestAWatcherSendsIbnetdiscoverThroughThePortThatItChose(t *testing.T) {
	t.Parallel()
	p := teststack.New(t)
	planes := testfiles.Read(t, testfiles.Reference(t, "cases/xdr-planes.txt"))
	plain, xdr := standin.New(t, teststack.Fabric(t, teststack.SmallTree.Dump())), standin.New(t, teststack.Fabric(t, planes))
	environment := plain.Host(plain.Named("cn0001 mlx5_0")).Add("mlx5_1", xdr, xdr.Named("gpu1 mlx5_0")).Environment(t)
	spy := testfiles.Write(t, "ibnetdiscover", "#!/bin/sh\necho \"$@\" >&2; exit 1\n")
	require.NoError(t, os.Chmod(spy, 0o700))
	watch := func(args ...string) *teststack.Process {
		return teststack.Ibscope(t, "topology", "watch", "--once", "--http=off").With(args...).With(p.Flags("clickhouse")...).Setenv(environment...)
	}
	assert.Contains(t, watch("--discover", spy+" -f").Fails(), ": -f -C mlx5_0 -P 1")
	assert.Contains(t, watch("--discover", spy, "--adapter=mlx5_1").Fails(), ": -C smi0 -P 1")
	assert.Regexp(t, `(?s)"port":"mlx5_1 port 1.*: --Ca=mlx5_1\s*$`, watch("--discover", spy+" --Ca=mlx5_1").Fails())
	assert.Contains(t, watch("--discover", spy, "--read-routes").Fails(), "--read-routes needs --discover builtin")
	assert.Contains(t, watch("--adapter=mlx5_1", "--fabric=xdr", "--watch-subnet-manager=false").Succeeds(), "8 links", "the builtin discovery walks every plane")

	// A dump from elsewhere is stored though the local port is on another fabric, whose subnet manager does not count.
	watch("--discover", "cat "+testfiles.Write(t, "planes.txt", planes)).Succeeds()
	report, err := health.Examine(t.Context(), p.Store, "")
	require.NoError(t, err)
	assert.Contains(t, report.NotSeen, health.BlindSpot{Fabric: "default", What: "the subnet manager (the local port is not on this fabric)"})
	assert.False(t, slices.ContainsFunc(report.Findings, func(f health.Finding) bool { return strings.HasPrefix(f.Kind, "sm_") }))
}

// BenchmarkDiscoverSelene times whole commands. The CPU leaves out ibsim's own.
func BenchmarkDiscoverSelene(b *testing.B) {
	sim := teststack.StartIBSim(b, testfiles.Reference(b, "dumps/selene-compute-hdr.txt"))
	tables := filepath.Join(b.TempDir(), "tables")
	teststack.Binary(b)
	seconds := map[string]float64{}
	timed := func(name string, p *teststack.Process) {
		started := time.Now()
		p.Succeeds()
		seconds[name+"-wall-s"] += time.Since(started).Seconds()
		seconds[name+"-cpu-s"] += (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
	}
	for b.Loop() {
		timed("ibscope", sim.Attach(teststack.Ibscope(b, "topology", "discover")))
		timed("ibnetdiscover", sim.Tool("ibnetdiscover"))
		timed("ibscope+routes", sim.Attach(teststack.Ibscope(b, "topology", "discover", "--save-routes", tables)))
		require.NoError(b, os.Remove(tables))
		timed("dump_fts", dumpTables(b, sim, tables))
		require.NoError(b, os.Remove(tables))
	}
	for name, total := range seconds {
		b.ReportMetric(total/float64(b.N), name)
	}
}
