package ui

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/topology"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

func layoutOf(t *testing.T, dump string) *Layout {
	t.Helper()
	read, err := topology.ReadDump("dump", strings.NewReader(dump))
	require.NoError(t, err)
	fabric, problems := read.Build(nil, nil)
	require.NoError(t, topology.Refusal(problems))
	return newLayout(&topology.Snapshot{Fabric: fabric})
}

// groupsBy returns each switch's group by the switch's name, and requires that every switch is in exactly one.
func groupsBy(t *testing.T, l *Layout, by string) map[string]string {
	t.Helper()
	i := slices.IndexFunc(l.Groupings, func(g grouping) bool { return g.By == by })
	require.GreaterOrEqual(t, i, 0, "the fabric can be grouped by %s", by)
	groups, seen := map[string]string{}, map[int]bool{}
	for _, g := range l.Groupings[i].Groups {
		for _, place := range g.Switches {
			require.False(t, seen[place], l.Switches[place].Name)
			groups[l.Switches[place].Name], seen[place] = g.Name, true
		}
	}
	require.Len(t, seen, len(l.Switches))
	return groups
}

// The site put the pod into a spine's name, as CSPINE3-41, and the rail into both that and a leaf's, as LG15-05.
func TestSelenesGroupsAgreeWithItsNames(t *testing.T) {
	l := layoutOf(t, testfiles.Read(t, testfiles.Reference(t, "dumps/selene-compute-hdr.txt")))
	pods, rails := groupsBy(t, l, "pod"), groupsBy(t, l, "rail")
	adapters, checked := []int{0, 1, 2, 3, 6, 7, 8, 9}, 0
	for name := range pods {
		var first, second, pod, rail int
		if _, err := fmt.Sscanf(name, "CSPINE%d-%d", &first, &second); err == nil {
			pod, rail = first, (second-1)/10
		} else if _, err := fmt.Sscanf(name, "LG%d-%d", &first, &second); err == nil {
			pod, rail = (first+6)/7, second-1
		} else {
			assert.Regexp(t, `^(cores \d+|spines|other)$`, pods[name], name)
			continue
		}
		checked++
		assert.Equal(t, fmt.Sprint("pod ", pod), pods[name], name)
		assert.Equal(t, fmt.Sprint("rail mlx5_", adapters[rail]), rails[name], name)
	}
	assert.Equal(t, 320+200, checked)
}

func TestAServiceLeafAndAStorageHostJoinNoPods(t *testing.T) {
	cables := []string{"oss a:1 - p1-leaf1:30", "oss b:1 - p2-leaf1:30", "login a:1 - service:30"}
	for pod := 1; pod <= 2; pod++ {
		for i := 1; i <= 3; i++ {
			cables = append(cables, fmt.Sprintf("service:%d - p%d-spine%d:20", 3*pod+i, pod, i))
			for j := 1; j <= 3; j++ {
				cables = append(cables, fmt.Sprintf("p%d-leaf%d:%d - p%d-spine%d:%d", pod, i, j, pod, j, i), fmt.Sprintf("cn%d%d%d a:1 - p%d-leaf%d:1%d", pod, i, j, pod, i, j))
			}
		}
	}
	l := layoutOf(t, testfiles.DumpOf(cables...))
	for name, group := range groupsBy(t, l, "pod") {
		assert.Equal(t, strings.Replace(regexp.MustCompile(`^p(\d)-.*`).ReplaceAllString(name, "pod $1"), "service", "other", 1), group, name)
	}
	assert.Len(t, l.Groupings, 1, "one host with two adapters makes no rails, and there are no labels for racks")
}

// The dump has 121 hosts. Its 72 adapters with a factory name, or localhost, belong to none that is known.
func TestAnUnnamedAdapterIsNoHost(t *testing.T) {
	l := layoutOf(t, testfiles.Read(t, testfiles.Reference(t, "dumps/topograph-dgx-ndr.txt")))
	hosts, unnamed := map[string]bool{}, 0
	for _, s := range l.Switches {
		unnamed += len(s.UnnamedAdapters)
		for _, host := range s.Hosts {
			hosts[host] = true
		}
	}
	assert.Equal(t, [4]int{121, 121, 72, 40}, [4]int{l.Counts.Hosts, len(hosts), unnamed, l.Counts.Switches})
}
