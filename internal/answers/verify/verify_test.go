package verify_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/answers/verify"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/schema"
)

func fabricOf(t *testing.T, dump, labels string) *topology.Fabric {
	t.Helper()
	var update topology.Update
	var err error
	update.Dump, err = topology.ReadDump("dump", strings.NewReader(dump))
	require.NoError(t, err)
	update.Labels, err = topology.ReadLabels("labels", strings.NewReader("node,rack,unit\n"+labels))
	require.NoError(t, err)
	fabric, problems := update.Build(nil)
	require.NoError(t, topology.Refusal(problems))
	return fabric
}

func compareWith(t *testing.T, text string, in verify.Input) *verify.Report {
	t.Helper()
	plan, err := verify.ReadPlan("plan", strings.NewReader(text))
	require.NoError(t, err, text)
	report, err := verify.Compare(plan, in)
	require.NoError(t, err)
	assert.Equal(t, len(linesOf(report)) == 0, report.Passed)
	return report
}

func compare(t *testing.T, plan string, cables ...string) *verify.Report {
	t.Helper()
	return compareWith(t, plan, verify.Input{Fabric: fabricOf(t, testfiles.DumpOf(cables...), "")})
}

func linesOf(report *verify.Report) []string {
	lines := slices.Clone(report.Unreadable)
	for _, fault := range report.Faults {
		lines = append(lines, string(fault.Kind)+": "+fault.Text)
	}
	return lines
}

func guid(node string) string { return topology.GUID(testfiles.GUIDOf(node)).String() }

const header = "node,port,peer,peer_port,rate,guid,peer_guid\n"

func TestEachLayoutReadsAsTheSameCable(t *testing.T) {
	for _, plan := range []string{
		header + "cn1 mlx5_1,1,leaf1,17,4xHDR",
		header + "wrong,1,names,17,," + guid("cn1 mlx5_1") + "," + guid("leaf1"),
		header + "cn1,1,leaf1,17\nleaf1,17,cn1,1\nleaf1,18,,\nleaf1,19,spare,-",
		"Rack,U,Name,HCA/Port,Rack,U,Name,Port\nr1,3,cn1,2,r1,40,leaf1,1/17",
		"A-Rack,A-Node Name,A-Type,A-Port,Z-Rack,Z-Node Name,Z-Type,Z-Port\nr1,cn1,Host,mlx5_1,r1,leaf1,Switch,P17",
		"A-Node,A-Port,Z-Node,Z-Port,Protocol\ncn1,mlx5_1 P1,leaf1,17,ib\ncn1,eth0,tor,3,ethernet\ncn1,1,pdu,3,power\ncn1,2,tty,3,console\ncn1,3,tor,4,cat6",
		"side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,type\n" +
			"cn1.example.org,dcim.interface,ib0,leaf1.example.org,dcim.interface,IB1/17,aoc\ncn1,dcim.powerport,PSU1,pdu,dcim.poweroutlet,4,",
		"ID,Label,Device A,Termination A,Device B,Termination B,Status,Type\n7,c7,CN1,mlx5_1/1,LEAF1,Port 17,Connected,AOC\n8,,cn1,bmc,tor,1,Connected,CAT6\n9,,cn1,com1,tty,1,Connected,Console",
		"\ufeffCabling, hall 2\r\n\r\nHostname;HCA;Port;Switch;Switch port;Link speed (Gb/s)\r\ncn1;mlx5_1;1.0;leaf1;17.0;200 Gb/s\r\n;;;;;\r\n",
		"Name,Switch,Port,Host\nc7,leaf1,17,cn1",
		"SrcDevice\tSrcPort\tDstDevice\tDstPort\nleaf1/U1\tP17\tcn1.example.org mlx5_1\tP1",
		"NodeGuid1,PortNum1,NodeGuid2,PortNum2\n" + guid("leaf1") + ",17," + guid("cn1 mlx5_1") + ",1",
		"Name,Name,Port,Port\nleaf1,cn1,17,1",
		"from,to\nleaf1/U1/P17,cn1.example.org/mlx5_1/P1\nfrom,to\ncn1 mlx5_1[1],leaf1:17",
	} {
		report := compare(t, plan, "cn1 mlx5_1:1 - leaf1:17")
		assert.Empty(t, linesOf(report), plan)
		assert.Equal(t, 1, report.InPlace, plan)
		assert.Equal(t, []string{"moved: cn1 mlx5_1 [1] leads to leaf1 [16], not to leaf1 [17]"}, linesOf(compare(t, plan, "cn1 mlx5_1:1 - leaf1:16")), plan)
	}
}

func TestFrontPanelLabels(t *testing.T) {
	assert.Empty(t, linesOf(compare(t, header+"ndr1,1/9/2,ndr2,32/1\nndr1,IB1/1/1,ndr2,1/2", "ndr1:18 - ndr2:63", "ndr1:1 - ndr2:2")))
	labelled := strings.Replace(testfiles.DumpOf("a:5 - b:6"), "[5]\t\"", "[5](sw3p1)\t\"", 1)
	report := compareWith(t, header+"a,SW3P1,b,7", verify.Input{Fabric: fabricOf(t, labelled, "")})
	assert.Equal(t, []string{"moved: a [5] (panel sw3p1) leads to b [6], not to b [7]"}, linesOf(report))
}

func TestEachFaultIsOneLine(t *testing.T) {
	plan := []string{
		"a hca:1 - leaf1:1", "b hca:1 - leaf2:1", "c hca:1 - leaf1:2", "d hca:1 - leaf1:3", "e hca:1 - leaf1:4", "f hca:1 - leaf1:5", "g hca:1 - leaf1:6",
		"h hca:1 - leaf2:2", "leaf1:9 - spine:1", "leaf1:10 - spine:2", "leaf2:9 - spine:3", "leaf2:10 - spine:4",
	}
	fabric := fabricOf(t, testfiles.DumpOf(
		"a hca:1 - leaf2:1", "b hca:1 - leaf1:1", "c hca:1 - leaf1:2 2xHDR", "e hca:1 - leaf1:4", "f hca:1 - leaf1:5", "z hca:1 - leaf1:6", "h hca:1 - leaf2:2",
		"leaf1:9 - spine:7", "leaf1:10 - spine:2", "leaf2:9 - spine:3", "n hca:1 - leaf2:5", "Mellanox Technologies Aggregation Node:1 - leaf1:40",
	), "a,r1,3\nleaf2,r2,\nd,r1,9\n")
	table := header + strings.NewReplacer(":", ",", " - ", ",").Replace(strings.Join(plan, ",HDR\n"))
	assert.Equal(t, []string{
		"missing: d hca [1] (rack r1, unit 9) - leaf1 [3]: the fabric lacks the first end",
		"missing: g hca [1] - leaf1 [6]: the fabric lacks the first end, and that port leads to z hca [1]",
		"missing: leaf2 [10] (rack r2) - spine [4]: there is no such link",
		"extra: n hca [1] - leaf2 [5] (rack r2) is not in the plan",
		"swapped: a hca [1] (rack r1, unit 3) leads to leaf2 [1] (rack r2), not to leaf1 [1]; b hca [1] leads to leaf1 [1], not to leaf2 [1] (rack r2)",
		"moved: leaf1 [9] leads to spine [7], not to spine [1]",
		"slow: c hca [1] - leaf1 [2] runs at 100 Gb/s (2xHDR), and the plan has 200 Gb/s",
	}, linesOf(compareWith(t, table, verify.Input{Fabric: fabric})))

	var text strings.Builder
	require.NoError(t, compareWith(t, testfiles.DumpOf(plan...), verify.Input{Fabric: fabric, Source: "now.txt"}).Write(&text))
	assert.Contains(t, text.String(), "FAILED: 3 missing, 1 extra, 1 swap, 1 moved, 1 slow. In now.txt, 6 of the plan's 12 cables are in place.\n")
	assert.Contains(t, text.String(), "Not checked: old errors")
}

func TestARowThatCannotBeReadIsNamedAndNeverPasses(t *testing.T) {
	cables := []string{"cn1 mlx5_0:1 - leaf1:1", "twin#1:1 - leaf1:8", "twin#2:1 - leaf1:9"}
	good := header + "cn1,1,leaf1,1\n,1,leaf1,8,," + guid("twin#1") + "\ntwin,1,leaf1,9,," + guid("twin#2") + "\n"
	require.Empty(t, linesOf(compare(t, good, cables...)))
	for row, want := range map[string]string{
		"twin,2,leaf1,7":           `2 nodes can be "twin"; give a GUID`,
		"cn2,1,leaf1,41":           "leaf1 has no port 41",
		"cn2,1,leaf1,17-Jan":       `cannot tell which of the 40 ports of leaf1 is "17-Jan"`,
		"cn2,1,leaf1,1/9/2":        "cannot tell which",
		"cn2,1,leaf1,":             "the row gives no port of leaf1",
		"cn1,3,leaf1,2":            "cn1 has no port 3",
		"cn1,?,leaf1,2":            `cn1: "?" is no port`,
		"cn2,1":                    "the row does not name both ends",
		"leaf1,5,,1":               "the row does not name both ends",
		"cn1,1,leaf1,2":            "line 2 has another cable at cn1 mlx5_0 [1]",
		"leaf1,5,leaf1,5":          "both ends are the same port",
		"cn1,1,leaf1,1,fast":       `"fast" is no rate`,
		"cn2,1,leaf1,2,,2.00E+17,": `"2.00E+17" is no GUID`,
		`"cn2,1,leaf1,2`:           "extraneous or missing",
	} {
		lines := linesOf(compare(t, good+row, cables...))
		require.Len(t, lines, 1, row)
		assert.Contains(t, lines[0], "plan:5: "+want)
	}
}

func TestAFileThatIsNoPlanIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "neither a dump, nor a table",
		"node,rack\ncn1,r1":            "neither a dump, nor a table",
		header:                         "the plan has no InfiniBand cable",
		"host,switch,spine,port\na,b,": `plan:1: cannot tell which end the column "spine" is of`,
		"CA 'mlx5_0'":                  "the output of ibstat",
	} {
		_, err := verify.ReadPlan("plan", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestAHostWithSeveralAdapters(t *testing.T) {
	crossed := []string{"gpu mlx5_0:1 - leaf2:1", "gpu mlx5_1:1 - leaf1:1"}
	named := linesOf(compare(t, header+"gpu,mlx5_0,leaf1,1\ngpu,mlx5_1,leaf2,1\ngpu,mlx5_2,leaf2,2", crossed...))
	assert.Equal(t, []string{
		"missing: gpu [mlx5_2] - leaf2 [2]: the fabric lacks the first end",
		"swapped: gpu mlx5_0 [1] leads to leaf2 [1], not to leaf1 [1]; gpu mlx5_1 [1] leads to leaf1 [1], not to leaf2 [1]",
	}, named)

	vague := compare(t, header+"gpu,,leaf1,1\ngpu,ib1,leaf2,1", crossed...)
	assert.True(t, vague.Passed)
	assert.Contains(t, strings.Join(vague.NotChecked, "\n"), "which of its host's ports has each of 2 cables")
	assert.Equal(t, []string{"moved: gpu mlx5_0 [1] leads to leaf2 [1], not to leaf2 [5]"},
		linesOf(compare(t, header+"gpu,,leaf2,5\ngpu,,leaf1,1\nleaf2,5,gpu,", crossed...)))
}

func TestReplacedHardwareIsNoFault(t *testing.T) {
	const unnamed = "MT4123 ConnectX6 Mellanox Technologies"
	plan := testfiles.DumpOf("a hca:1 - leaf:1", "b hca:1 - leaf:2", unnamed+"#1:1 - leaf:3", unnamed+"#2:1 - leaf:4")
	report := compare(t, plan, "a hca#new:1 - leaf#new:1", "b hca:1 - leaf#new:2", unnamed+"#1:1 - leaf#new:3", unnamed+"#new:1 - leaf#new:4")
	assert.Empty(t, linesOf(report))
	assert.Len(t, report.Replaced, 3)

	faults := compare(t, plan, "a hca#new:1 - leaf:9", "other hca:1 - leaf:2", unnamed+"#1:1 - leaf:4", unnamed+"#2:1 - leaf:3").Faults
	require.Len(t, faults, 3)
	assert.Equal(t, []verify.Kind{verify.Missing, verify.Swapped, verify.Moved}, []verify.Kind{faults[0].Kind, faults[1].Kind, faults[2].Kind})
}

func TestRates(t *testing.T) {
	for cell, rates := range map[string][2]string{
		"4x HDR": {"4xHDR", "4xEDR"}, "ndr": {"4xNDR", "2xNDR"}, "HDR100": {"2xHDR", "1xHDR"}, "NDR200": {"2xNDR", "4xEDR"}, "400G": {"4xNDR", "4xHDR"},
		"56 Gb/s": {"4xFDR", "4xFDR10"}, "40": {"4xQDR", "4xDDR"}, "FDR10": {"4xFDR10", "4xQDR"}, "": {"2xHDR", "1xHDR"}, "?????": {"4xSDR", "1xNDR"},
	} {
		for slow, rate := range rates {
			report := compare(t, header+"a,1,b,1,"+cell, "a:1 - b:1 "+rate)
			assert.Empty(t, report.Unreadable)
			assert.Len(t, report.Faults, slow, "%s at %s", cell, rate)
		}
	}
	assert.Equal(t, []string{"slow: a [2] - b [2] runs at 100 Gb/s (4xEDR), and another cable between the two runs at 200 Gb/s"},
		linesOf(compare(t, header+"a,1,b,1\na,2,b,2", "a:1 - b:1", "a:2 - b:2 4xEDR")))
}

func TestOldErrors(t *testing.T) {
	in := verify.Input{Fabric: fabricOf(t, testfiles.DumpOf("a:1 - b:1", "a:2 - b:2"), ""), MinErrors: 20, Now: time.Unix(1e9, 0)}
	add := func(node string, port uint8, ago time.Duration, counts map[schema.ErrorCounter]uint64) {
		errors := make([]uint64, schema.StandardErrorCounters)
		for counter, count := range counts {
			errors[counter] = count
		}
		in.Counters.Add(topology.Port{Node: topology.GUID(testfiles.GUIDOf(node)), Number: port}, in.Now.Add(-ago), errors)
	}
	add("a", 1, 0, map[schema.ErrorCounter]uint64{schema.SymbolErrorCounter: 19, schema.LinkDownedCounter: 199, schema.PortRcvSwitchRelayErrors: 5000, schema.VL15Dropped: schema.Unknown})
	add("a", 1, time.Minute, map[schema.ErrorCounter]uint64{schema.SymbolErrorCounter: 500})
	add("a", 2, 0, map[schema.ErrorCounter]uint64{schema.PortRcvErrors: 20, schema.LocalLinkIntegrityErrors: 15})
	add("b", 2, 3*time.Hour, map[schema.ErrorCounter]uint64{schema.PortXmitDiscards: 200})
	report := compareWith(t, header+"a,1,b,1,HDR\na,2,b,2,HDR", in)
	assert.ElementsMatch(t, []string{
		"old_errors: a [2] has PortRcvErrors 20 and LocalLinkIntegrityErrors 15 (full), on its link to b [2]",
		"old_errors: b [2] has PortXmitDiscards 200, on its link to a [2], as read 3 h ago",
	}, linesOf(report))
	assert.Equal(t, []string{"old errors at 2 link ends whose counters were not read lately, such as b [1]"}, report.NotChecked)
}

func TestASourceThatLacksACounterHidesNoOthersReading(t *testing.T) {
	in := verify.Input{Fabric: fabricOf(t, testfiles.DumpOf("a:1 - b:1"), ""), MinErrors: 10, Now: time.Unix(1e9, 0)}
	add := func(node string, ago time.Duration, symbolErrors uint64) {
		errors := make([]uint64, schema.StandardErrorCounters)
		errors[schema.SymbolErrorCounter] = symbolErrors
		in.Counters.Add(topology.Port{Node: topology.GUID(testfiles.GUIDOf(node)), Number: 1}, in.Now.Add(-ago), errors)
	}
	add("a", time.Minute, 40000)
	add("a", 0, schema.Unknown)
	add("b", 0, schema.Unknown)
	report := compareWith(t, header+"a,1,b,1,HDR", in)
	assert.Equal(t, []string{"old_errors: a [1] has SymbolErrorCounter 40000, on its link to b [1]"}, linesOf(report))
	assert.Equal(t, []string{"old errors in some counters at 1 link end, such as SymbolErrorCounter at b [1], which was not read lately"}, report.NotChecked)
}

func TestALabelThatIsSaidNotToBeAppliedIsNotUsed(t *testing.T) {
	labels, err := topology.ReadLabels("labels", strings.NewReader("node,rack,name\noff,r1,\ngpu,r2,shared\n"))
	require.NoError(t, err)
	dump, err := topology.ReadDump("dump", strings.NewReader(testfiles.DumpOf("gpu mlx5_0:1 - leaf:1", "gpu mlx5_1:1 - leaf:2")))
	require.NoError(t, err)
	fabric, _ := topology.Update{Dump: dump, Labels: labels}.Build(nil)
	warnings := labels.Check(fabric)
	require.Len(t, warnings, 2)
	assert.NotContains(t, warnings[0].Message, "not applied")
	assert.Contains(t, warnings[1].Message, "not applied")
	assert.Equal(t, []string{
		"missing: gpu [mlx5_2] - leaf [3]: the fabric lacks the first end", "missing: off [1] (rack r1) - leaf [4]: the fabric lacks the first end",
	}, linesOf(compareWith(t, header+"gpu,mlx5_0,leaf,1\ngpu,mlx5_1,leaf,2\ngpu,mlx5_2,leaf,3\noff,1,leaf,4", verify.Input{Fabric: fabric})))
}

func TestShuffledHostsGiveOneSwapForEachRing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var plan, cables []string
		ports, rings := random.Perm(8), 0
		for host, port := range ports {
			plan = append(plan, fmt.Sprintf("h%d hca:1 - leaf%d:%d", host, host%2, host+1))
			cables = append(cables, fmt.Sprintf("h%d hca:1 - leaf%d:%d", host, port%2, port+1))
			next := port
			for next > host {
				next = ports[next]
			}
			if next == host && port != host { // The host is the lowest of its ring.
				rings++
			}
		}
		faults := compare(t, testfiles.DumpOf(plan...), cables...).Faults
		require.Len(t, faults, rings, ports)
		for _, fault := range faults {
			require.Equal(t, verify.Swapped, fault.Kind)
		}
	}
}

func TestRealFabricsMatchTheirOwnCabling(t *testing.T) {
	for _, name := range []string{"selene-compute-hdr.txt", "topograph-dgx-ndr.txt", "director-hdr-putty.txt", "made-odd-forms.txt"} {
		dump := testfiles.Read(t, testfiles.Reference(t, "dumps/"+name))
		fabric := fabricOf(t, dump, "")
		var table strings.Builder
		rows := csv.NewWriter(&table)
		for _, l := range fabric.Links {
			require.NoError(t, rows.Write([]string{
				fabric.Node(l.A.Node).Name, fmt.Sprint(l.A.Number), fabric.Node(l.B.Node).Name, fmt.Sprint(l.B.Number), l.Rate.String(), l.A.Node.String(), l.B.Node.String(),
			}))
		}
		rows.Flush()
		for _, plan := range []string{dump, header + table.String()} {
			report := compareWith(t, plan, verify.Input{Fabric: fabric})
			assert.Empty(t, linesOf(report), name)
			assert.Equal(t, len(fabric.Links), report.InPlace, name)
		}
	}
}

func TestARowOfNumbersIsNoHeader(t *testing.T) {
	_, err := verify.ReadPlan("plan.csv", strings.NewReader("cn0001,1,leaf01,1\ncn0002,1,leaf01,2\ncn0003,1,leaf01,3\n"))
	assert.ErrorContains(t, err, "header")
	_, err = verify.ReadPlan("plan.csv", strings.NewReader("Cable ID,Switch,Port,Connected To,Port,Length,Speed\n7,leaf01,1,cn0001,1,2m,HDR\n"))
	assert.NoError(t, err)
}
