package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func TestVerifyNamesFourPlantedFaultsUnderIbsimAndNothingBefore(t *testing.T) {
	// ibsim trains a new link at QDR, whatever its ports had before.
	tree := simulator.FatTree{Leaves: 2, Spines: 2, HostsPerLeaf: 2, Cables: 1, Rate: "4xQDR"}
	dump := strings.ReplaceAll(tree.Dump(), "Switch\t2 ", "Switch\t8 ")
	fabric, sim := teststack.Fabric(t, dump), teststack.StartIBSim(t, testfiles.Write(t, "fabric.txt", dump))
	plan := testfiles.Write(t, "plan.csv", `Device A,Port A,Device B,Port B,Speed
cn0001,1,leaf01,1,QDR
cn0002,1,leaf01,2,QDR
cn0003,1,leaf02,1,QDR
cn0004,1,leaf02,2,QDR
leaf01,3,spine01,1,QDR
leaf01,4,spine02,1,QDR
leaf02,3,spine01,2,QDR
leaf02,4,spine02,2,QDR
`)
	run := func(args ...string) *teststack.Process {
		return sim.Attach(teststack.Ibscope(t, "topology", "verify").With(args...))
	}
	assert.Regexp(t, `^PASSED. In .*, 8 of the plan's 8 cables are in place.$`, run("--poll", plan).Succeeds())

	p := teststack.New(t)
	p.Load("default", sim.Tool("ibnetdiscover").Succeeds()+"\n", "", time.Now())

	port := func(name string, number int) string {
		node := fabric.Finder().Nodes(name)[0]
		return fmt.Sprintf(`"%s-%016x"[%d]`, map[bool]string{true: "S", false: "H"}[node.Host == ""], uint64(node.GUID), number)
	}
	for _, command := range []string{
		"Unlink " + port("leaf01", 3), "Link " + port("leaf01", 3) + " " + port("spine01", 7),
		"Unlink " + port("leaf01", 1), "Unlink " + port("leaf02", 1),
		"Link " + port("leaf01", 1) + " " + port("cn0003", 1), "Link " + port("leaf02", 1) + " " + port("cn0001", 1),
		"Unlink " + port("leaf02", 4),
		"PerformanceSet " + port("cn0004", 1) + " PortCounters.SymbolErrorCounter=40000",
	} {
		sim.Type(command)
	}
	sim.Route()
	cabling := `missing     leaf02 [4] - spine02 [2]: there is no such link. Line 9
swapped     cn0001 mlx5_0 [1] (rack r1, unit 7) leads to leaf02 [1], not to leaf01 [1]; cn0003 mlx5_0 [1] leads to leaf01 [1], not to leaf02 [1]. Lines 2, 4
moved       leaf01 [3] leads to spine01 [7], not to spine01 [1]. Line 6
`
	labels := "--labels=" + testfiles.Write(t, "labels.csv", "node,rack,unit\ncn0001,r1,7\n")
	// The stored snapshot still matches the plan.
	live := run("--poll", labels, plan).With(p.Flags("clickhouse")...)
	require.Equal(t, 1, live.Status())
	_, faults, _ := strings.Cut(live.Out.String(), "\n\n")
	assert.Equal(t, cabling+"old_errors  cn0004 mlx5_0 [1] has SymbolErrorCounter 40000, on its link to leaf02 [2]\n", faults)

	now := sim.Tool("ibnetdiscover").Succeeds()
	nowFile := testfiles.Write(t, "now.txt", now)
	assert.Contains(t, run(labels, plan, nowFile).Fails(), cabling+"\nNot checked: old errors, since a dump has no counters")

	itself := run("--poll", "--json", nowFile, nowFile)
	require.Equal(t, 1, itself.Status())
	report := parseJSON[struct {
		Faults []struct{ Counters map[string]uint64 }
	}](t, itself.Out.String())
	require.Len(t, report.Faults, 1)
	var want uint64
	for _, link := range teststack.Fabric(t, now).Links {
		if link.B.Node == fabric.Finder().Nodes("cn0004")[0].GUID {
			want = perfquery(t, sim, link.B)["SymbolErrorCounter"]
		}
	}
	assert.Equal(t, map[string]uint64{"SymbolErrorCounter": want}, report.Faults[0].Counters)
}
