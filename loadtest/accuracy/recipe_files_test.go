package accuracy_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

const (
	planRecipe  = "What is the plan of the present cabling?"
	slurmRecipe = "What should Slurm's topology.conf say?"
)

func checkPlan(a answer) {
	name := func(p topology.Port) string { return strings.TrimSuffix(a.name(p), fmt.Sprintf(" (%s)", p.Node)) }
	want := []string{"node,port,peer,peer_port,rate,guid,peer_guid"}
	for _, link := range a.Config.Fabric.Links {
		near, far := link.A.Port, link.B.Port
		want = append(want, fmt.Sprintf("%s,%d,%s,%d,4xHDR,%s,%s", name(near), near.Number, name(far), far.Number, near.Node, far.Node))
	}
	plan := teststack.Ibscope(a.t, "sql", "--format=csv", "SELECT * FROM answer").With(a.Flags("clickhouse")...).Succeeds()
	assert.ElementsMatch(a.t, want, strings.Split(strings.TrimSpace(strings.ReplaceAll(plan, `"`, "")), "\n"))

	// All switches have one name here, so only the GUIDs tell them apart. The exit status also depends on the fabric's errors.
	verify := teststack.Ibscope(a.t, "topology", "verify", "--fabric=f", "--json", testfiles.Write(a.t, "plan.csv", plan)).With(a.Flags("clickhouse")...)
	verify.Status()
	assert.Regexp(a.t, `"planned": 32,\s+"in_place": 32,(?s:.*)"unreadable": \[\]`, verify.Out.String(), verify.Err.String())
}

// All of this fabric's switches have the factory's name, and its last two hosts are file servers.
func checkSlurmTopology(a answer) {
	leaf := func(host string) string { return fmt.Sprint(a.facing(host).Node, "-switch") }
	want := []string{
		"SwitchName=" + leaf("cn0001") + " Nodes=cn0001,cn0002,cn0003,cn0004", "SwitchName=" + leaf("cn0005") + " Nodes=cn0005,cn0006,cn0007,cn0008",
		"SwitchName=" + leaf("cn0009") + " Nodes=cn0009,cn0010,cn0011,gpu0012", "SwitchName=" + leaf("cn0013") + " Nodes=cn0013,cn0014",
	}
	for _, node := range a.Config.Fabric.Nodes {
		if node.Tier == 2 {
			want = append(want, fmt.Sprintf("SwitchName=%s-switch Switches=%s,%s,%s,%s", node.GUID, leaf("cn0001"), leaf("cn0005"), leaf("cn0009"), leaf("cn0013")))
		}
	}
	a.startsWith("line", want...)
	a.is("'all'", "count()", 0, figures{"all": 6})
}

func TestSlurmsTopologyOfRailsAndOfThreeTiers(t *testing.T) {
	p := teststack.New(t)
	// The second pod is the first one's second rail. A comma in a name would be two names to Slurm.
	rails := simulator.FatTree{Leaves: 2, Spines: 1, HostsPerLeaf: 2, Cables: 1, Rate: "4xHDR", MorePods: 1}.Dump()
	p.Load("rails", strings.NewReplacer(
		"cn0005 mlx5_0", "cn0001 mlx5_10", "cn0006 mlx5_0", "cn0002 mlx5_10", "cn0007 mlx5_0", "cn0003 mlx5_10", "cn0008 mlx5_0", "cn0004 mlx5_10",
		"mlx5_0", "mlx5_2", "leaf02", "leaf[2,3]").Replace(rails), "", time.Now())
	assert.Equal(t, `SwitchName=0x020000fffe100040-switch Nodes=cn0003,cn0004
SwitchName=leaf01 Nodes=cn0001,cn0002
SwitchName=spine01 Switches=0x020000fffe100040-switch,leaf01`, p.Query(readRecipes(t, "rails")[slurmRecipe]))

	p.Load("domains", testfiles.DumpOf("cn1.ib.example hca:1 - leaf:1", "cn2 hca:1 - leaf:2", "10.0.0.3 hca:1 - leaf:3", "cn4.a hca:1 - leaf:4", "cn4.b hca:1 - leaf:5"), "", time.Now())
	assert.Equal(t, "SwitchName=leaf Nodes=cn1,cn2", p.Query(readRecipes(t, "domains")[slurmRecipe]))

	dump := testfiles.Read(t, testfiles.Root(t, "enrich/topology/testdata/fat-tree-3/ibnetdiscover.txt"))
	p.Load("tall", dump, "", time.Now())
	hostsBelow := map[string]map[string]bool{}
	var last string
	for _, line := range regexp.MustCompile(`SwitchName=(\S+) (\w+)=(\S+)`).FindAllStringSubmatch(p.Query(readRecipes(t, "tall")[slurmRecipe]), -1) {
		last = line[1]
		assert.NotContains(t, hostsBelow, last)
		hostsBelow[last] = map[string]bool{}
		for child := range strings.SplitSeq(line[3], ",") {
			if line[2] == "Nodes" {
				hostsBelow[last][child] = true
				continue
			}
			assert.Contains(t, hostsBelow, child, "Slurm refuses a child that has no line")
			for host := range hostsBelow[child] {
				hostsBelow[last][host] = true
			}
		}
	}
	hosts := map[string]bool{}
	for _, node := range teststack.Fabric(t, dump).Nodes {
		if node.Host != "" {
			hosts[node.Host] = true
		}
	}
	assert.NotEmpty(t, hosts)
	assert.Equal(t, hosts, hostsBelow[last], "a top switch reaches every host")
}
