package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/health"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

const (
	leaf01  = `"S-b8cef60300a00000"`
	leaf02  = `"S-b8cef60300a00010"`
	spine01 = `"S-b8cef60300a00040"`
)

func simulateFatTree(t *testing.T) (sim *teststack.IBSim, dump string) {
	t.Helper()
	sim = teststack.StartIBSim(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-2/ibnetdiscover.txt"))
	return sim, sim.Tool("ibnetdiscover").Succeeds() + "\n"
}

// pollOnce returns each port's counters, keyed as teststack.Key does.
func pollOnce(t *testing.T, sim *teststack.IBSim, dump string, args ...string) map[string]map[string]uint64 {
	t.Helper()
	ports := map[string]map[string]uint64{}
	output := sim.Attach(teststack.Ibscope(t, "poll", "--once", "--json", "--topology", testfiles.Write(t, "fabric.txt", dump)).With(args...)).Succeeds()
	for line := range strings.Lines(output) {
		fields, counters := parseJSON[map[string]json.RawMessage](t, line), map[string]uint64{}
		key := parseJSON[string](t, string(fields["guid"])) + " " + string(fields["port"])
		delete(fields, "guid")
		delete(fields, "port")
		for name, value := range fields {
			counters[name] = parseJSON[uint64](t, string(value))
		}
		require.NotContains(t, ports, key)
		ports[key] = counters
	}
	return ports
}

func perfquery(t *testing.T, sim *teststack.IBSim, end topology.End) map[string]uint64 {
	t.Helper()
	counters, place := map[string]uint64{}, []string{fmt.Sprint(end.LID), fmt.Sprint(end.Number)}
	output := sim.Tool("perfquery", place...).Succeeds() + "\n" + sim.Tool("perfquery", "-x").With(place...).Succeeds()
	for _, match := range regexp.MustCompile(`(?m)^(\w+):\.+(\d+)$`).FindAllStringSubmatch(output, -1) {
		counters[match[1]], _ = strconv.ParseUint(match[2], 10, 64)
	}
	// perfquery prints QP1Dropped even for a device that says that it has none.
	delete(counters, "PortSelect")
	delete(counters, "QP1Dropped")
	return counters
}

func TestPollAgreesWithPerfqueryOnEveryCounter(t *testing.T) {
	sim, dump := simulateFatTree(t)
	fabric, set := teststack.Fabric(t, dump), map[string]uint64{}
	link := fabric.Links[0]
	for i, name := range strings.Fields(`SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors PortRcvRemotePhysicalErrors
		PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors PortRcvConstraintErrors LocalLinkIntegrityErrors
		ExcessiveBufferOverrunErrors VL15Dropped PortXmitWait`) {
		set["PortCounters."+name] = []uint64{65001, 201, 202, 65002, 65003, 65004, 65005, 203, 204, 13, 14, 65006, 4e9}[i]
	}
	for i, name := range strings.Fields("PortXmitData PortRcvData PortXmitPkts PortRcvPkts PortUnicastXmitPkts PortUnicastRcvPkts PortMultiCastXmitPkts") {
		set["PortCountersExtended."+name] = 1<<60 + uint64(i)<<40
	}
	for name, value := range set {
		sim.Type(fmt.Sprintf(`PerformanceSet "H-%016x"[%d] %s=%d`, uint64(link.A.Node), link.A.Number, name, value))
		sim.Type(fmt.Sprintf(`PerformanceSet "S-%016x"[%d] %s=%d`, uint64(link.B.Node), link.B.Number, name, value-1))
	}
	for less, end := range []topology.End{link.A, link.B} {
		// Queries are traffic too, so the traffic counters move a little between two readings.
		before, polled, after := perfquery(t, sim, end), pollOnce(t, sim, dump), perfquery(t, sim, end)
		require.Len(t, polled, 2*len(fabric.Links))
		require.Len(t, before, len(set)+1, "the console cannot set PortMulticastRcvPkts")
		got := polled[teststack.Key(end.Port)]
		require.Len(t, got, len(before))
		for name := range before {
			assert.True(t, before[name] <= got[name] && got[name] <= after[name], "%s: %d is not from %d to %d", name, got[name], before[name], after[name])
			assert.Less(t, after[name]-before[name], uint64(10_000), name)
		}
		for name, value := range set {
			assert.GreaterOrEqual(t, got[strings.Replace(name[strings.Index(name, ".")+1:], "MultiCast", "Multicast", 1)], value-uint64(less), name)
		}
	}
}

func TestShardsSplitTheFabricAndAMovedLIDIsNotBelieved(t *testing.T) {
	sim, dump := simulateFatTree(t)
	seen := map[string]bool{}
	for _, shard := range []string{"0/3", "1/3", "2/3"} {
		ports := pollOnce(t, sim, dump, "--shard", shard)
		require.NotEmpty(t, ports)
		for port := range ports {
			require.False(t, seen[port], port)
			seen[port] = true
		}
	}
	assert.Len(t, seen, 2*len(teststack.Fabric(t, dump).Links))

	lidOf := func(name string) string {
		return regexp.MustCompile(name + `:MQM8700/U1" base port 0 lid (\d+) `).FindStringSubmatch(dump)[1]
	}
	sim.Type("PerformanceSet " + leaf02 + "[1] PortCounters.SymbolErrorCounter=77")
	stale := strings.Replace(dump, `leaf01:MQM8700/U1" base port 0 lid `+lidOf("leaf01"), `leaf01:MQM8700/U1" base port 0 lid `+lidOf("leaf02"), 1)
	ports := pollOnce(t, sim, stale)
	assert.NotContains(t, ports, "0xb8cef60300a00000 1")
	assert.EqualValues(t, 77, ports["0xb8cef60300a00010 1"]["SymbolErrorCounter"])
}

func (f folder) findings(args ...string) (kinds []string, status int) {
	command := f.ibscope("health", "--json").With(args...)
	if status = command.Status(); command.Out.String() != "" {
		for _, finding := range parseJSON[health.Report](f.t, command.Out.String()).Findings {
			kinds = append(kinds, fmt.Sprintf("%s %s:%d", finding.Kind, finding.Name, finding.Port))
		}
	}
	return kinds, status
}

func (f folder) awaitFindings(status int, want ...string) {
	f.t.Helper()
	var kinds []string
	var got int
	defer func() { require.ElementsMatch(f.t, want, kinds) }()
	teststack.Eventually(f.t, fmt.Sprint("health finds ", want), func() bool {
		kinds, got = f.findings()
		return got == status && len(kinds) == len(want) && !slices.ContainsFunc(want, func(kind string) bool { return !slices.Contains(kinds, kind) })
	})
}

func TestUpWithPollIsTheWholeInstallation(t *testing.T) {
	t.Parallel()
	sim, dump := simulateFatTree(t)
	f := newFolder(t)
	up := sim.Attach(f.ibscope("up", "--poll", "--http=127.0.0.1:0", "--batch-wait=200ms", "--poll-every=500ms", "--poll-slow-every=1s", "--discover-every=1s")).Launch()
	up.Await(`"polling"`)
	const degraded = "degraded leaf04:7" // The dump has a 1x link, as its script says.
	f.awaitFindings(health.StatusWarning, degraded)
	// ibsim's own words for this port, from smpquery.
	assert.Equal(t, "Active\tLinkUp\tPolling\t2048\t4\t[1,4]\t[1,2,4,8,12]\tHDR\t[\"SDR\",\"DDR\",\"QDR\",\"FDR\",\"EDR\",\"HDR\"]\nDown\tPolling\tPolling\t\\N\t\\N\t[4]\t[1,2,4,8,12]\t\\N\t[\"SDR\"]",
		f.query("SELECT state, physical_state, link_down_default, mtu, lanes, lanes_enabled, lanes_supported, speed, speeds_enabled FROM port_status WHERE name = 'leaf01' AND port IN (1, 30) ORDER BY port"))

	const words, link = 1_500_000_000, "src_name = 'leaf01' AND src_port = 1"
	teststack.Eventually(t, "the port has a row", func() bool { return f.query("SELECT count() FROM link_usage WHERE "+link) != "0" })
	sim.Type(fmt.Sprintf("PerformanceSet %s[1] PortCountersExtended.PortXmitData=%d", leaf01, words))
	sim.Type("PerformanceSet " + leaf01 + "[1] PortCounters.PortXmitWait=12345")
	teststack.Eventually(t, "the counters show", func() bool {
		// One sweep may see the second change and not yet the first.
		return f.query(fmt.Sprintf("SELECT sum(xmit_wait_ticks), sum(bytes) > %d FROM link_usage WHERE %s", words, link)) == "12345\t1"
	})
	assert.Equal(t, "1\t1", f.query(fmt.Sprintf("SELECT abs(sum(bytes) / %d - 4) < 1e-3, abs(sum(utilization * seconds) - %f) < 1e-4 FROM link_usage WHERE %s",
		words, words*32/200e9, link)))

	sim.Type("PerformanceSet " + leaf01 + "[1] PortCounters.PortXmitWait=4294967295")
	awaitNotSeen := func(pattern string) {
		teststack.Eventually(t, "health did not see "+pattern, func() bool {
			command := f.ibscope("health", "--json")
			command.Status()
			return regexp.MustCompile(pattern).MatchString(fmt.Sprint(parseJSON[health.Report](t, command.Out.String()).NotSeen))
		})
	}
	awaitNotSeen(`congestion at 1 link end whose PortXmitWait is full.*leaf01 \[1\]`)
	sim.Tool("perfquery", "-R", fmt.Sprint(lidsOf(t, dump)["leaf01"]), "1", "0x10000").Succeeds()
	// ibsim has no physical layer, and that is all that stays unseen.
	awaitNotSeen(`^\[Not seen in fabric default: the raw error rate[^:]*: heat and light[^:]*\]$`)

	sim.Type("Unlink " + spine01 + "[1]")
	sim.RouteBeside(up)
	f.awaitFindings(health.StatusCritical, degraded, "link_missing leaf01:5")
	assert.Equal(t, "link_missing\tleaf01\t5\tspine01\t1", f.query("SELECT change, name, port, peer_name, peer_port FROM topology_changes"))
	sim.Type("ReLink " + spine01 + "[1]")
	sim.RouteBeside(up)
	f.awaitFindings(health.StatusWarning, degraded)

	sim.Type("Unlink " + leaf01 + "[2]")
	f.awaitFindings(health.StatusWarning, degraded, "link_missing leaf01:2")
	assert.Contains(t, f.ibscope("topology", "accept", "leaf01:2").Succeeds(), "node_removed")
	f.awaitFindings(health.StatusWarning, degraded)
	requireInTheManual(t, up)
	up.Stop()
}

func TestSaqueryOutputIsRead(t *testing.T) {
	sim, _ := simulateFatTree(t)
	sim.Tool("opensm", "--log_file", testfiles.Write(t, "opensm.log", "")).Launch()
	var groups []topology.MulticastGroup
	teststack.Eventually(t, "the subnet manager answers", func() bool {
		saquery := sim.Tool("saquery", "-g")
		saquery.Status()
		groups, _ = topology.ReadMulticastGroups("saquery", strings.NewReader(saquery.Out.String()))
		return groups != nil
	})
	require.Len(t, groups, 1)
	assert.EqualValues(t, 2048, groups[0].MTU)
	assert.True(t, groups[0].IsBroadcast())
}

func TestPollWithNoDeviceGivesTheRemedy(t *testing.T) {
	dump := testfiles.Write(t, "fabric.txt", teststack.SmallTree.Dump())
	assert.Regexp(t, "modprobe ib_umad|install libibumad|ibstat|no permission",
		teststack.Ibscope(t, "poll", "--once", "--json", "--adapter=absent", "--topology", dump).Fails())
	assert.Contains(t, teststack.Ibscope(t, "poll", "--host", "--once", "--json", "--sysfs", t.TempDir()).Fails(), "that the driver is loaded")
}

// BenchmarkSweepSelene times whole commands. Ours reads more than the others: adapters and PortInfo too.
func BenchmarkSweepSelene(b *testing.B) {
	sim := teststack.StartIBSim(b, testfiles.Reference(b, "dumps/selene-compute-hdr.txt"))
	dump := sim.Tool("ibnetdiscover").Succeeds() + "\n"
	path := testfiles.Write(b, "selene.txt", dump)
	var perSwitch strings.Builder
	for _, lid := range regexp.MustCompile(`(?m)^Switch.* port 0 lid (\d+)`).FindAllStringSubmatch(dump, -1) {
		fmt.Fprintf(&perSwitch, "perfquery -l -a %[1]s && perfquery -x -l -a %[1]s || exit 1\n", lid[1])
	}
	teststack.Binary(b)
	seconds, peakMiB := map[string]float64{}, 0.0
	for b.Loop() {
		timed := func(name string, p *teststack.Process) *teststack.Process {
			started := time.Now()
			p.Status()
			seconds[name] += time.Since(started).Seconds()
			return p
		}
		ours := timed("ibscope", sim.Attach(teststack.Ibscope(b, "poll", "--once", "--json", "--topology", path)))
		require.Equal(b, 25_704, strings.Count(ours.Out.String(), "\n"))
		require.Contains(b, timed("ibqueryerrors", sim.Tool("ibqueryerrors", "--skip-sl", "--counters", "--switch")).Out.String(), "666 nodes checked")
		timed("perfquery", sim.Tool("sh", testfiles.Write(b, "sweep.sh", perSwitch.String()))).Succeeds()

		service := sim.Attach(teststack.Ibscope(b, "poll", "--topology", path, "--http=127.0.0.1:0", "--collector", teststack.FreeAddress(b))).Launch()
		teststack.Eventually(b, "three sweeps are done", func() bool { return teststack.Metric(b, service, "ibscope_poller_visits_total", "ok") > 4341+3*666 })
		peakMiB = max(peakMiB, teststack.MemoryMiB(b, service.Process.Pid, "VmHWM"))
		service.Stop()
	}
	for name, total := range seconds {
		b.ReportMetric(total/float64(b.N), name+"-s")
	}
	b.ReportMetric(peakMiB, "service-peak-MiB")
}

// BenchmarkSweepSeleneBesideTheRelease runs the two in turn, and reports medians. A sweep that is sent reads PortInfo too.
func BenchmarkSweepSeleneBesideTheRelease(b *testing.B) {
	sim := teststack.StartIBSim(b, testfiles.Reference(b, "dumps/selene-compute-hdr.txt"))
	path := testfiles.Write(b, "selene.txt", sim.Tool("ibnetdiscover").Succeeds()+"\n")
	binaries := map[string]string{"present": teststack.Binary(b), "released": testfiles.Tool(b, "ibscope-009bff8")} // "task tools:released" builds it.
	seconds := map[string][]float64{}
	for b.Loop() {
		for form, flag := range map[string]string{"printed": "--json", "sent": "--collector=" + teststack.FreeAddress(b)} {
			for build, binary := range binaries {
				started := time.Now()
				sim.Attach(teststack.Command(b, binary, "poll", "--once", "--topology", path, flag)).Succeeds()
				seconds[build+"-"+form] = append(seconds[build+"-"+form], time.Since(started).Seconds())
			}
		}
	}
	for name, times := range seconds {
		b.ReportMetric(slices.Sorted(slices.Values(times))[len(times)/2], name+"-s")
	}
}
