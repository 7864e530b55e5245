package topology_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// requireTiers takes the names that people gave the switches as the truth. The highest match counts.
func requireTiers(t *testing.T, fabric *topology.Fabric, tiers ...string) {
	t.Helper()
	for _, node := range fabric.Nodes {
		want := 0
		for i := len(tiers); i > 0 && want == 0 && node.Kind == topology.Switch; i-- {
			if regexp.MustCompile(tiers[i-1]).MatchString(node.Name) {
				want = i
			}
		}
		require.Equal(t, want, int(node.Tier), node.Name)
	}
}

func TestTiersAgreeWithTheSwitchesNames(t *testing.T) {
	for path, tiers := range map[string][]string{
		// One management pod has no host at all, so it is far from every host.
		"selene-compute-hdr.txt": {"LG", "SPINE", "CORE", "MSPINE4-01", "MLG01-05"},
		"director-hdr-putty.txt": {"ib", `/L\d+/U`, `/S\d+/U`},
		"topograph-dgx-ndr.txt":  {"LEAF", "SPINE"},
		"plafrim2/ports.txt":     {"ibedge|TS-", "ibcore|76a0$"},
		"avakas/ports.txt":       {` L\d+$`, ` S\d+[AB]$`},
	} {
		t.Run(path, func(t *testing.T) {
			requireTiers(t, whole(t, testfiles.Read(t, testfiles.Reference(t, "dumps/"+path))), tiers...)
		})
	}
	requireTiers(t, whole(t, testfiles.Read(t, "testdata/fat-tree-3/ibnetdiscover.txt")), "leaf", "spine", "core")
	requireTiers(t, whole(t, testfiles.Read(t, "testdata/torus-lmc2/ibnetdiscover.txt")), "sw")
}

func TestAServiceHostDoesNotMakeALeaf(t *testing.T) {
	clean := testfiles.Read(t, "testdata/fat-tree-3/ibnetdiscover-ports.txt")
	for _, name := range []string{"pod1-spine01", "core01-01"} {
		node := named(t, whole(t, clean), name)
		host := fmt.Sprintf("CA 999 1 0x99 4x HDR - SW 1 40 %[1]s ( 'ufm mlx5_0' - '%[2]s' )\nSW 1 40 %[1]s 4x HDR - CA 999 1 0x99 ( '%[2]s' - 'ufm mlx5_0' )\n", node.GUID, node.Description)
		requireTiers(t, whole(t, clean+host), "leaf", "spine", "core")
	}
}

func TestALeafWhoseHostsAreOffStaysALeaf(t *testing.T) {
	var kept strings.Builder
	for line := range strings.Lines(testfiles.Read(t, "testdata/fat-tree-2/ibnetdiscover-ports.txt")) {
		if !strings.Contains(line, "leaf01") || !strings.Contains(line, "mlx5_0") {
			kept.WriteString(line)
		}
	}
	fabric := whole(t, kept.String())
	assert.Less(t, fabric.Count().Adapters, whole(t, testfiles.Read(t, fatTree)).Count().Adapters)
	requireTiers(t, fabric, "leaf", "spine")
}
